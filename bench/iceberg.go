package main

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"hotpath/internal/testbed"
)

var icebergBenchmarks = []benchmark{
	{"iceberg", "events a second from the spool to Iceberg, beside our Parquet archive and pyiceberg's append", icebergDrain},
}

// icebergDrain runs each writer on the same core, with Apache's catalog on the others and the tables in a
// folder. The first round only warms the catalog up.
func icebergDrain(b *B) {
	const rounds, events = 3, 600_000
	catalog := testbed.StartIcebergCatalog(b, nil)
	spooled := spoolDistinctEvents(b, testbed.Build(b, "cmd/hotpath"), events, distinctEvent)
	archiver := copyData(b, spooled, sinkSettings(`url: "file://events"`))
	archiver.CLI("drain").Output(b)
	lines := filepath.Join(b.TempDir(), "events.jsonl")
	testbed.Command{Args: append([]string{"sh", "-c", `gzip -dc "$@" >"$0"`, lines}, testbed.ArchiveFiles(filepath.Join(archiver.Command.Dir, "events"))...)}.Output(b)

	drain := func(name, sink, files string) float64 {
		return scoped(b, func(b *B) float64 {
			command := copyData(b, spooled, sinkSettings(sink)).CLI("drain")
			command.CPUs = serverCPU
			took, peak := timeToExit(b, command)
			count := duckDBCommand(b, fmt.Sprintf("SELECT count(DISTINCT messageId) FROM '%s/**/*.parquet'", files)).Output(b)
			if strings.TrimSpace(count) != strconv.Itoa(events) {
				b.Fatalf("%s has %s of %d events", name, count, events)
			}
			b.Logf("%-10s %7.0f events/s, peak %d MB", name, events/took.Seconds(), peak/1e6)
			return events / took.Seconds()
		})
	}
	toIceberg := func(table string) float64 {
		return drain("iceberg", `url: "`+catalog.URL(table)+`"`, filepath.Join(catalog.Warehouse, "analytics", table))
	}
	toIceberg("warm")

	var toParquet, toPython []float64
	for round := range rounds {
		ours, dir := toIceberg(fmt.Sprint("ours", round)), b.TempDir()
		toParquet = append(toParquet, ours/drain("parquet", `url: "file://`+dir+`", format: parquet`, dir))

		output := testbed.Command{CPUs: serverCPU, Args: []string{
			testbed.Path(".tools/venv/bin/python"), testbed.Path("bench/peers/iceberg_append.py"), "http://" + catalog.Address, fmt.Sprint("analytics.theirs", round), lines,
		}}.Output(b)
		var seconds, rows float64
		if _, err := fmt.Sscan(output, &seconds, &rows); err != nil || rows != events {
			b.Fatalf("pyiceberg printed %s", output)
		}
		b.Logf("%-10s %7.0f events/s", "pyiceberg", events/seconds)
		toPython = append(toPython, ours/(events/seconds))
	}
	b.Logf("%.2fx our Parquet archive, %.2fx pyiceberg (medians of %d rounds)", quantile(toParquet, 0.5), quantile(toPython, 0.5), rounds)
}
