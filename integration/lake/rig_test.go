//go:build integration

package lake

import (
	"log/slog"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/clickhouse"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

func withSinks(sinks ...string) string {
	return "ingest: {sources: [{name: web, write_key: test-key}], sinks: [{" + strings.Join(sinks, "}, {") + "}]}"
}

const (
	jsonLinesSink = `name: jsonl, url: "file://jsonl"`
	parquetSink   = `name: parquet, url: "file://parquet", format: parquet`
)

func clickHouseSink(url string) string { return `name: clickhouse, url: "` + url + `"` }

// deliverAll sends events to a node, and stops it once every sink has them.
func deliverAll(t *testing.T, h *testbed.Hotpath, events []string) {
	t.Helper()
	h.Start()
	for len(events) > 0 {
		n := min(len(events), 1000)
		h.Send(events[:n]...)
		events = events[n:]
	}
	h.Stop()
	h.CLI("drain").Output(t)
}

func readFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(name)
	require.NoError(t, err)
	return string(text)
}

func driftEvents(t *testing.T) []string {
	return strings.Split(strings.TrimSpace(readFile(t, "testdata/drift.jsonl")), "\n")
}

// duckDBCommand prints tabs between values, and lives far from UTC.
func duckDBCommand(t *testing.T, sql string) testbed.Command {
	return testbed.Command{
		Args: []string{testbed.Tool(t, "duckdb"), "-list", "-separator", "\t", "-noheader", "-c", "SET autoinstall_known_extensions = false; " + sql},
		Env:  []string{"TZ=Pacific/Auckland"},
	}
}

func duckDB(t *testing.T, sql string) string {
	t.Helper()
	return strings.TrimSuffix(duckDBCommand(t, sql).Output(t), "\n")
}

// A reader answers queries about "events".
type reader struct {
	name string
	// dialect is 0 for DuckDB and 1 for ClickHouse, as the documentation orders its queries.
	dialect int
	query   func(t *testing.T, sql string) string
}

var warningLine = regexp.MustCompile(`(?m)^warning: there is no folder .*\n`)

// viewOf is what hotpath sql prints, without its warning of an archive that has yet to be made.
func viewOf(t *testing.T, h *testbed.Hotpath, flags ...string) string {
	output := h.CLI(append([]string{"sql"}, flags...)...).Output(t)
	return warningLine.ReplaceAllString(output, "")
}

func onDuckDB(t *testing.T, h *testbed.Hotpath, sink string) reader {
	view := viewOf(t, h, "--sink", sink)
	return reader{"DuckDB over " + sink, 0, func(t *testing.T, sql string) string { return duckDB(t, view+sql) }}
}

func onClickHouse(t *testing.T, chdb *testbed.ClickHouse, h *testbed.Hotpath, sink string) reader {
	database := chdb.NewDatabase(t)
	view := viewOf(t, h, "--sink", sink, "--for", "clickhouse")
	chdb.Text(t, "USE "+database+"; "+view)
	r := onTable(chdb, database)
	r.name = "ClickHouse over " + sink
	return r
}

func onTable(chdb *testbed.ClickHouse, database string) reader {
	return reader{"ClickHouse's table", 1, func(t *testing.T, sql string) string { return chdb.Text(t, "USE "+database+"; "+sql) }}
}

// everyReader is for a node with jsonLinesSink, parquetSink and a clickHouseSink.
func everyReader(t *testing.T, chdb *testbed.ClickHouse, h *testbed.Hotpath, database string) []reader {
	return []reader{
		onDuckDB(t, h, "jsonl"), onDuckDB(t, h, "parquet"),
		onClickHouse(t, chdb, h, "jsonl"), onClickHouse(t, chdb, h, "parquet"), onTable(chdb, database),
	}
}

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

// documented answers the query under a heading of docs/lake.md.
func (r reader) documented(t *testing.T, heading string) string {
	t.Helper()
	_, section, found := strings.Cut(readFile(t, testbed.Path("docs/lake.md")), "### "+heading+"\n")
	require.True(t, found, heading)
	return r.query(t, sqlBlock.FindAllStringSubmatch(section, 2)[r.dialect][1])
}

// rows returns every row as an object, with its times in milliseconds and its JSON as text.
func (r reader) rows(t *testing.T, width int) string {
	t.Helper()
	var cells []string
	for _, column := range table.Columns[:width] {
		cell := `"` + column.Name + `"`
		if column.Kind == table.Time {
			cell = []string{"epoch_ms", "toUnixTimestamp64Milli"}[r.dialect] + "(" + cell + ")"
		} else if r.dialect == 0 {
			cell += "::VARCHAR"
		}
		cells = append(cells, cell+` AS "`+column.Name+`"`)
	}
	sql := "SELECT " + strings.Join(cells, ", ") + " FROM events"
	return r.query(t, []string{"SELECT to_json(r) FROM (" + sql + ") r", sql + " FORMAT JSONEachRow"}[r.dialect])
}

// eventsOf turns such rows back into events.
func eventsOf(rows string) (lines []string) {
	for object := range strings.Lines(rows) {
		var row table.Row
		cells := gjson.Parse(object).Map()
		for i, column := range table.Columns {
			cell := cells[column.Name]
			row[i] = table.Cell{Valid: cell.Type != gjson.Null, Bytes: []byte(cell.Str), Millis: cell.Int()}
			if column.Kind == table.Time && strings.HasSuffix(cell.Str, "Z") { // on a server without DateTime64
				row[i].Millis = cell.Time().UnixMilli()
			}
		}
		lines = append(lines, string(row.AppendLine(nil)))
	}
	return lines
}

func requireSameEvents(t *testing.T, want, got []string) {
	t.Helper()
	require.ElementsMatch(t, testbed.MessageIDs(want), testbed.MessageIDs(got))
	byID := map[string]string{}
	for _, line := range got {
		byID[gjson.Get(line, "messageId").Str] = line
	}
	for _, line := range want {
		require.Equal(t, sinktest.Values(line), sinktest.Values(byID[gjson.Get(line, "messageId").Str]))
	}
}

func openClickHouse(t *testing.T, url string, backfill bool) *sinktest.Driver {
	t.Helper()
	settings := clickhouse.Config{Wait: sink.Timeout{Timeout: testbed.Patience}}
	sink, err := settings.Open(t.Context(), sink.OpenOptions{
		URL: config.URL(url), Backfill: backfill, Log: slog.New(slog.DiscardHandler),
		Counter: sink.Unregistered,
	})
	require.NoError(t, err)
	t.Cleanup(sink.Close)
	return sinktest.Drive(sink)
}

func insert(t *testing.T, sink *sinktest.Driver, lines ...string) {
	t.Helper()
	require.NoError(t, sink.Flush(t.Context(), sinktest.Add(sink, lines...)))
}
