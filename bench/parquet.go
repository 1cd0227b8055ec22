package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

var parquetBenchmarks = []benchmark{
	{"parquet", "events a second from the spool to Parquet, file sizes and memory, beside DuckDB on one thread", parquetDrain},
}

// parquetDrain times both programs from start to exit, on the same core. Hotpath inflates its spool, and
// syncs every file. DuckDB does not sync, and is timed both on plain JSON Lines and on the gzipped archive.
func parquetDrain(b *B) {
	const rounds, events = 5, 600_000
	spooled := spoolDistinctEvents(b, testbed.Build(b, "cmd/hotpath"), events, distinctEvent)
	archiver := copyData(b, spooled, sinkSettings(`url: "file://events"`))
	archiver.CLI("drain").Output(b)
	gzipped := testbed.ArchiveFiles(filepath.Join(archiver.Command.Dir, "events"))
	archived := filepath.Join(archiver.Command.Dir, "events/dt=*/hour=*/*.jsonl.gz")
	lines := filepath.Join(b.TempDir(), "events.jsonl")
	testbed.Command{Args: append([]string{"sh", "-c", `gzip -dc "$@" >"$0"`, lines}, gzipped...)}.Output(b)
	b.Logf("%d events: %.1f MB as JSON Lines, %.1f MB in the gzipped archive", events, megabytes(b, lines), megabytes(b, gzipped...))

	measure := func(b *B, name string, command testbed.Command, pattern string) float64 {
		command.CPUs = serverCPU
		took, peak := timeToExit(b, command)
		count := duckDBCommand(b, fmt.Sprintf("SELECT count(DISTINCT messageId) FROM '%s'", pattern)).Output(b)
		if strings.TrimSpace(count) != strconv.Itoa(events) {
			b.Fatalf("%s wrote %s of %d events", name, count, events)
		}
		files, err := filepath.Glob(pattern)
		testbed.Must(b, err)
		rate := events / took.Seconds()
		b.Logf("%-15s %7.0f events/s, %.1f MB of files, peak %d MB", name, rate, megabytes(b, files...), peak/1e6)
		return rate
	}
	ours := func(b *B) float64 {
		h := copyData(b, spooled, sinkSettings(`url: "file://events", format: parquet`))
		return measure(b, "hotpath", h.CLI("drain"), filepath.Join(h.Command.Dir, "events/dt=*/hour=*/*.parquet"))
	}
	theirs := func(b *B, name, input string) float64 {
		file := filepath.Join(b.TempDir(), "events.parquet")
		return measure(b, name, duckDBCommand(b, convertInDuckDB(input, file)), file)
	}
	var toPlain, toGzipped []float64
	for range rounds {
		rate := scoped(b, ours)
		toPlain = append(toPlain, rate/scoped(b, func(b *B) float64 { return theirs(b, "duckdb, plain", lines) }))
		toGzipped = append(toGzipped, rate/scoped(b, func(b *B) float64 { return theirs(b, "duckdb, gzipped", archived) }))
	}
	b.Logf("%.2fx DuckDB reading plain JSON Lines, %.2fx DuckDB reading the gzipped archive (medians of %d rounds)",
		quantile(toPlain, 0.5), quantile(toGzipped, 0.5), rounds)
}

func duckDBCommand(b *B, sql string) testbed.Command {
	return testbed.Command{Args: []string{testbed.Tool(b, "duckdb"), "-csv", "-noheader", "-c", "SET autoinstall_known_extensions = false; " + sql}}
}

// convertInDuckDB spares DuckDB the search for other keys: its extra is always NULL, as Hotpath's turns
// out to be.
func convertInDuckDB(lines, file string) string {
	types := map[table.Kind]string{table.Text: "VARCHAR", table.Time: "TIMESTAMP", table.JSON: "JSON"}
	var columns []string
	for _, column := range table.Columns {
		columns = append(columns, fmt.Sprintf("'%s': '%s'", column.Name, types[column.Kind]))
	}
	return fmt.Sprintf("SET threads = 1; COPY (FROM read_json('%s', format = 'newline_delimited', records = true, auto_detect = false, hive_partitioning = false, columns = {%s}))"+
		" TO '%s' (FORMAT parquet, COMPRESSION zstd, COMPRESSION_LEVEL 1)", lines, strings.Join(columns, ", "), file)
}

func megabytes(b *B, files ...string) (total float64) {
	for _, name := range files {
		info, err := os.Stat(name)
		testbed.Must(b, err)
		total += float64(info.Size()) / 1e6
	}
	return total
}

// timeToExit also returns the peak resident size in bytes. GNU time measures that, since the kernel's
// figure for a child of this process would start at this process's own size.
func timeToExit(b *B, command testbed.Command) (took time.Duration, peak int64) {
	report := filepath.Join(b.TempDir(), "peak")
	command.Args = append([]string{testbed.Tool(b, "time"), "--format", "%M", "--output", report}, command.Args...)
	started := time.Now()
	command.Output(b)
	took = time.Since(started)
	text, err := os.ReadFile(report)
	testbed.Must(b, err)
	kilobytes, err := strconv.ParseInt(strings.TrimSpace(string(text)), 10, 64)
	testbed.Must(b, err)
	return took, kilobytes << 10
}
