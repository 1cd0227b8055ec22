//go:build integration

// Package people holds the views and `hotpath user` to the rule, in every engine.
package people

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/people/peopletest"
	"hotpath/internal/testbed"
)

var sinkNames = []string{"jsonl", "parquet", "clickhouse", "postgres"}

// A rig has the same events in every kind of sink.
type rig struct {
	*testbed.Hotpath
	chdb      *testbed.ClickHouse
	database  string
	warehouse *testbed.Database
}

// newRig stores events, and their repeats through a second node. settings are more of ingest's, each with its comma.
func newRig(t *testing.T, settings string, events []peopletest.Event) *rig {
	r := &rig{chdb: testbed.StartChdb(t), warehouse: testbed.StartPostgres(t).NewDatabase(t)}
	r.database = r.chdb.NewDatabase(t)
	settings = fmt.Sprintf(`ingest: {%s
  sources: [{name: web, write_key: web}, {name: app, write_key: app}, {name: server, write_key: server}],
  sinks: [{name: jsonl, url: "file://%s/jsonl"}, {name: parquet, url: "file://%[2]s/parquet", format: parquet},
    {name: clickhouse, url: %q, timeout: 1m}, {name: postgres, url: %q, timeout: 1m, schemas: {app: phones}}]}`,
		settings, t.TempDir(), r.chdb.URL(r.database), r.warehouse.URL)
	for _, repeats := range []bool{false, true} {
		r.Hotpath = testbed.StartHotpath(t, settings)
		bySource := map[string][]string{}
		for _, e := range events {
			if e.Repeat == repeats {
				bySource[e.Source] = append(bySource[e.Source], e.Line)
			}
		}
		for source, lines := range bySource {
			for batch := range slices.Chunk(lines, 500) {
				body := fmt.Sprintf(`{"writeKey":%q,"batch":[%s]}`, source, strings.Join(batch, ","))
				require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, r.URL+"/v1/batch", body).Status)
			}
		}
		r.Stop()
		r.CLI("drain").Output(t)
	}
	return r
}

// An engine has the views over one sink. Its answers have tabs between the values.
type engine struct {
	name, sink string
	query      func(t *testing.T, sql string) string
}

// eachEngine runs a subtest for every way to read every sink.
func (r *rig) eachEngine(t *testing.T, test func(*testing.T, engine)) {
	for _, e := range []engine{
		{name: "duckdb", sink: "jsonl"}, {name: "duckdb", sink: "parquet"}, {name: "clickhouse", sink: "jsonl"},
		{name: "clickhouse", sink: "parquet"}, {name: "clickhouse", sink: "clickhouse"}, {name: "postgres", sink: "postgres"},
	} {
		t.Run(e.name+" over "+e.sink, func(t *testing.T) {
			e.query = r.connect(t, e)
			e.query(t, r.CLI("sql", "--people", "--sink", e.sink, "--for", e.name).Output(t))
			test(t, e)
		})
	}
}

// connect gives every engine a time zone that is far from UTC.
func (r *rig) connect(t *testing.T, e engine) func(*testing.T, string) string {
	switch e.name {
	case "duckdb":
		file := t.TempDir() + "/views.duckdb"
		return func(t *testing.T, sql string) string {
			args := []string{testbed.Tool(t, "duckdb"), file, "-list", "-separator", "\t", "-noheader", "-c", "SET autoinstall_known_extensions = false; " + sql}
			return strings.TrimSuffix(testbed.Command{Args: args, Env: []string{"TZ=Pacific/Auckland"}}.Output(t), "\n")
		}
	case "clickhouse":
		database := r.database
		if e.sink != "clickhouse" {
			database = r.chdb.NewDatabase(t)
		}
		return func(t *testing.T, sql string) string { return r.chdb.Text(t, "USE "+database+"; "+sql) }
	}
	r.warehouse.Query("ANALYZE; SET timezone = 'Pacific/Auckland'")
	return func(_ *testing.T, sql string) string { return strings.ReplaceAll(r.warehouse.Text(sql), "|", "\t") }
}

var (
	camelHump = regexp.MustCompile(`([a-z])([A-Z][a-z])`)
	inSeconds = regexp.MustCompile(`seconds\((\w+)\)`)
	sqlBlock  = regexp.MustCompile("(?s)```sql\n(.*?)```")
)

// rows answers a query that is written for the fixed table, in which seconds(X) is a time since the epoch.
func (e engine) rows(t *testing.T, sql string) []string {
	seconds := map[string]string{"duckdb": "epoch_ms($1) // 1000", "clickhouse": "toUnixTimestamp($1)", "postgres": "floor(extract(epoch FROM $1))"}
	sql = inSeconds.ReplaceAllString(sql, seconds[e.name])
	if e.name == "postgres" {
		sql = camelHump.ReplaceAllString(strings.ReplaceAll(sql, "messageId", "id"), "${1}_$2")
	}
	return slices.Sorted(strings.SplitSeq(e.query(t, sql), "\n"))
}

// queriesUnder returns the SQL between a heading of a page and the next.
func queriesUnder(t *testing.T, page, heading string) (queries []string) {
	text, err := os.ReadFile(testbed.Path(page))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
		queries = append(queries, block[1])
	}
	require.NotEmpty(t, queries, heading)
	return queries
}

// documented returns the engine's version of the query under a heading of docs/people.md.
func (e engine) documented(t *testing.T, heading string) string {
	queries := queriesUnder(t, "docs/people.md", heading)
	switch e.name {
	case "clickhouse":
		return queries[len(queries)-1]
	case "postgres":
		order := []string{"A funnel", "Daily users", "Retention", "Revenue by campaign"}
		return queriesUnder(t, "docs/warehouse.md", "Queries")[slices.Index(order, heading)]
	}
	return queries[0]
}
