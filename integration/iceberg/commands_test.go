//go:build integration

package iceberg

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/people/peopletest"
	"hotpath/internal/testbed"
)

func (s *servers) commands(t *testing.T) {
	h := testbed.NewHotpath(t, settings(s.catalog.URL("commands"), ", filter: {types: [track]}"))
	history := []string{past("a", "ann", "01T10:00"), past("c", "cat", "03T10:00"), past("b", "bob", "02T10:00"), past("d", "dan", "03T11:00")}
	importEvents(t, h, history[:3]...)
	assert.Contains(t, importEvents(t, h, history...), "3 duplicates")
	_, files := s.pyiceberg(t, "commands", "receivedAt >= '2024-03-03T00:00:00+00:00'", "receivedAt > '2024-03-03T10:30:00+00:00'", "userId = 'bob'", "groupId IS NOT NULL")
	assert.Equal(t, []int{2, 1, 1, 0}, files, "the files that a reader does not skip")

	deliver(t, h.Start(), track("e", "eve"), `{"type":"page","messageId":"filtered","userId":"eve"}`, strings.Replace(track("f", "eve"), "Read", "Bad", 1))
	assert.Equal(t, "a b c d e f", s.ids(t, h))
	h.CLI("prune", "--sink", "lake", "--event", "Bad", "--yes").Output(t)
	h.CLI("prune", "--sink", "lake", "--until", "2024-03-02", "--yes").Output(t)
	h.CLI("prune", "--sink", "lake", "--source", "web").Output(t)
	assert.Equal(t, "b c d e", s.ids(t, h))

	before := h.Metric("hotpath_sink_delivered_events_total")
	h.CLI("replay", "--sink", "lake", "--since", "1h").Output(t)
	h.WaitFor("the replay", func() bool { return h.Metric("hotpath_sink_delivered_events_total") >= before+2 })
	assert.Equal(t, "b c d e f", s.ids(t, h))
}

func (s *servers) erase(t *testing.T) {
	both := settings(s.catalog.URL("erase"), s.onS3("erase"))
	h, other := testbed.StartHotpath(t, both), testbed.StartHotpath(t, both)
	deliver(t, h, track("a", "bob"))
	deliver(t, other, `{"type":"page","messageId":"b","anonymousId":"phone"}`, track("c", "bob"))
	deliver(t, other, `{"type":"identify","messageId":"d","userId":"ann","anonymousId":"phone"}`)
	h.CLI("compact", "--sink", "lake").Output(t)
	assert.EqualValues(t, 2, gjson.Get(h.CLI("user", "ann", "--json").Output(t), "events").Int())

	h.CLI("erase", "--user", "ann").Output(t)
	deliver(t, other, track("e", "ann"), `{"type":"page","messageId":"f","anonymousId":"phone"}`, track("g", "bob"))
	importEvents(t, testbed.NewHotpath(t, both), past("h", "ann", "01T10:00"))
	assert.Equal(t, "a c g", s.ids(t, h))
	objects := s.minio.Objects("erase/")
	assert.Contains(t, objects, "erase/.rewrite/erased.list")
	type row struct {
		ID string `parquet:"messageId,optional"`
	}
	for _, key := range keysEndingIn(objects, ".parquet") {
		rows, err := parquet.Read[row](bytes.NewReader(objects[key]), int64(len(objects[key])))
		require.NoError(t, err)
		assert.Subset(t, []row{{"a"}, {"c"}, {"g"}}, rows, key)
	}
}

var sqlBlock = regexp.MustCompile("(?s)```sql\n(.*?)```")

// documented returns the queries under a heading of docs/people.md: DuckDB's first, and ClickHouse's last.
func documented(t *testing.T, heading string) (queries []string) {
	text, err := os.ReadFile(testbed.Path("docs/people.md"))
	require.NoError(t, err)
	_, section, _ := strings.Cut(string(text), "# "+heading+"\n")
	section, _, _ = strings.Cut(section, "\n#")
	for _, block := range sqlBlock.FindAllStringSubmatch(section, -1) {
		queries = append(queries, block[1])
	}
	require.NotEmpty(t, queries, heading)
	return queries
}

func duckDB(t *testing.T, sql string) string {
	prelude := []string{"SET autoinstall_known_extensions = false"}
	for _, name := range []string{"avro", "iceberg"} {
		found, err := filepath.Glob(testbed.Path(".tools/duckdb-extensions/*/extensions/*/" + name + ".duckdb_extension"))
		require.NoError(t, err)
		require.NotEmpty(t, found, "scripts/tools installs DuckDB's extensions")
		prelude = append(prelude, "LOAD '"+found[0]+"'")
	}
	args := []string{testbed.Tool(t, "duckdb"), "-list", "-separator", "\t", "-noheader", "-c", strings.Join(append(prelude, sql), "; ")}
	return strings.TrimSuffix(testbed.Command{Args: args, Env: []string{"TZ=Pacific/Auckland"}}.Output(t), "\n")
}

func (s *servers) month(t *testing.T) {
	bySource := map[bool]map[string][]string{false: {}, true: {}}
	month := peopletest.NewMonth(1, 40, func(e peopletest.Event) { bySource[e.Repeat][e.Source] = append(bySource[e.Repeat][e.Source], e.Line) })
	var h *testbed.Hotpath
	for _, isRepeat := range []bool{false, true} { // The repeats reach a second node.
		h = testbed.StartHotpath(t, settings(s.catalog.URL("month"), ", warehouse: 'arn:aws:s3tables'")) // which has its columns in lower case
		for source, lines := range bySource[isRepeat] {
			post(t, h, source, lines...)
		}
		h.Stop()
		h.CLI("drain").Output(t)
	}
	inClickHouse, views := s.clickHouse(t, h, "--people"), h.CLI("sql", "--people").Output(t)
	for heading, want := range month.Answers() {
		queries := documented(t, heading)
		assert.Equal(t, want, duckDB(t, views+queries[0]), heading)
		assert.Equal(t, want, inClickHouse(queries[len(queries)-1]), heading)
	}

	counts := month.EventCounts()
	delete(counts, "kiosk")
	person := slices.Sorted(maps.Keys(counts))[0]
	assert.EqualValues(t, counts[person], gjson.Get(h.CLI("user", person, "--aliases", "--json").Output(t), "events").Int())

	h.CLI("compact", "--sink", "lake").Output(t)
	assert.Equal(t, "0", s.clickHouse(t, h)("SELECT count() - uniqExact(sourceName, messageId) FROM events"))
	assert.Equal(t, month.Funnel(), duckDB(t, h.CLI("sql", "--people").Output(t)+documented(t, "A funnel")[0]))
}
