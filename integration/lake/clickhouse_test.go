//go:build integration

package lake

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
	"hotpath/internal/testbed"
)

func TestClickHouse(t *testing.T) {
	t.Parallel()
	chdb := testbed.StartChdb(t)
	for name, test := range map[string]func(*testing.T, engine){
		"conformance":                                  conforms,
		"the table is the documented one":              makesTheDocumentedTable,
		"a table that was dropped comes back":          remakesTheTable,
		"a table of the user's own is used":            usesTheUsersTable,
		"an import that is run again adds no row":      importsOnce,
		"hotpath import fills the table once":          importsByCommand,
		"FINAL collapses the repeats of two nodes":     collapsesRepeats,
		"kills and a replay add no row":                survivesKills,
		"erasure removes a user's rows, and no others": erases,
		"pruning drops whole months":                   prunesMonths,
		"erasure removes rows that were only masked":   erasesMaskedRows,
	} {
		t.Run(name, func(t *testing.T) { test(t, engine{chdb, chdb.NewDatabase(t)}) })
	}
}

// An engine is chdb with one test's database.
type engine struct {
	*testbed.ClickHouse
	database string
}

func (e engine) url() string { return e.URL(e.database) }

func (e engine) query(t *testing.T, sql string) string {
	t.Helper()
	return onTable(e.ClickHouse, e.database).query(t, sql)
}

// makeTable makes the table, and stops the merges that would hide a repeat.
func (e engine) makeTable(t *testing.T) {
	insert(t, openClickHouse(t, e.url(), false))
	e.query(t, "SYSTEM STOP MERGES events")
}

func tracks(t *testing.T, source string, n int) []string {
	events := make([]string, n)
	for i := range events {
		events[i] = testbed.Track("u", fmt.Sprintf("it's \\ %d", i))
	}
	return sinktest.Stored(t, source, events...)
}

func conforms(t *testing.T, shared engine) {
	sinktest.Run(t, sinktest.Kind{Once: true, Columns: true, New: func(t *testing.T, _ bool) sinktest.Destination {
		e := engine{shared.ClickHouse, shared.NewDatabase(t)}
		e.makeTable(t)
		gate := sinktest.NewGate(t).To(e.Address)
		url := strings.Replace(e.url(), e.Address, gate.Addr().String(), 1)
		return sinktest.Destination{
			Open:     func() (sink.Sink, error) { return openClickHouse(t, url, false).Sink, nil },
			Received: func() []string { return eventsOf(onTable(e.ClickHouse, e.database).rows(t, table.Width)) },
			Outage:   gate,
			Pruner:   merging{openClickHouse(t, url, false).Sink.(sink.Pruner), func() { e.query(t, "SYSTEM START MERGES events") }},
		}
	}})
}

// merging starts the merges before it prunes, since a mutation waits for them.
type merging struct {
	sink.Pruner
	start func()
}

func (m merging) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	m.start()
	return m.Pruner.Prune(ctx, c)
}

func documentedTable(t *testing.T) string {
	blocks := sqlBlock.FindAllStringSubmatch(readFile(t, testbed.Path("docs/lake.md")), -1)
	i := slices.IndexFunc(blocks, func(block []string) bool { return strings.HasPrefix(block[1], "CREATE TABLE") })
	return blocks[i][1]
}

func makesTheDocumentedTable(t *testing.T, e engine) {
	sink := openClickHouse(t, e.url(), false)
	require.NoError(t, sink.Check(t.Context()))
	require.Empty(t, e.query(t, "SHOW TABLES"), "a check makes nothing")
	require.ErrorContains(t, openClickHouse(t, e.URL("absent"), false).Check(t.Context()), "Database absent does not exist")

	insert(t, sink, tracks(t, "web", 1)...)
	made := e.query(t, "SHOW CREATE TABLE events")
	e.query(t, "DROP TABLE events")
	e.query(t, documentedTable(t))
	assert.Equal(t, e.query(t, "SHOW CREATE TABLE events"), made)
}

func remakesTheTable(t *testing.T, e engine) {
	const database = "it's `odd`"
	e.Text(t, `CREATE DATABASE "`+database+`"`)
	sink := openClickHouse(t, e.URL(database), false)
	insert(t, sink, tracks(t, "web", 1)...)
	e.Text(t, `DROP TABLE "`+database+`".events`)
	require.Empty(t, sinktest.Deliver(t, sink, sinktest.Add(sink, tracks(t, "web", 2)...)))
	assert.Equal(t, "2", e.Text(t, `SELECT count() FROM "`+database+`".events`))
}

func usesTheUsersTable(t *testing.T, e engine) {
	e.query(t, strings.NewReplacer(
		"messageId String,", "plan String DEFAULT JSONExtractString(ifNull(properties, ''), 'plan'), messageId String,",
		"'UTC'", "'Asia/Tokyo'",
		"name Nullable(String),", "",
	).Replace(documentedTable(t)))
	sink := openClickHouse(t, e.url(), false)
	batch := sinktest.Add(sink, sinktest.Stored(t, "web", driftEvents(t)[0])...)
	require.ErrorContains(t, sink.Check(t.Context()), "lacks the columns name;")
	require.ErrorContains(t, sink.Flush(t.Context(), batch), "lacks the columns name;")

	e.query(t, "ALTER TABLE events ADD COLUMN name String")
	require.NoError(t, sink.Flush(t.Context(), batch))
	assert.Equal(t, "pro\t2021-06-01 19:00:00.000", e.query(t, "SELECT plan, timestamp FROM events"))
}

func importsOnce(t *testing.T, e engine) {
	e.makeTable(t)
	lines := tracks(t, "web", 12000)
	for i := range 108 { // Nine years are more partitions than an insert may have by default.
		lines[i] = strings.Replace(lines[i], `"receivedAt":"2027-01`, fmt.Sprintf(`"receivedAt":"%d-%02d`, 2000+i/12, 1+i%12), 1)
	}
	run := func(lines []string, batchSize int) {
		importer := openClickHouse(t, e.url(), true)
		for batch := range slices.Chunk(lines, batchSize) {
			sinktest.Add(importer, batch...)
			require.NoError(t, importer.Flush(t.Context(), sink.Batch{Name: "the same for all"}))
		}
	}
	run(lines[:5000], 3000)
	run(lines, 12000)
	run(lines[1:], 7000)
	assert.Equal(t, "12000\t12000", e.query(t, "SELECT count(), uniqExact(messageId) FROM events"))
	run(tracks(t, "app", 1), 1)
	assert.Equal(t, "12001", e.query(t, "SELECT count() FROM events"), "another source's messageId is another event")
}

func importsByCommand(t *testing.T, e engine) {
	e.makeTable(t)
	h := testbed.NewHotpath(t, withSinks(clickHouseSink(e.url())))
	events := driftEvents(t)
	summaries := []string{"delivered 2 events\n", "delivered 3 events; 7 duplicates left out", "delivered 0 events; 4 duplicates left out"}
	for i, part := range [][]string{events[:2], slices.Repeat(events, 2), events[1:]} {
		file := testbed.WriteFile(t, t.TempDir(), "export.jsonl", strings.Join(part, "\n"))
		assert.Contains(t, h.CLI("import", "--sink", "clickhouse", "--source", "web", file).Output(t), summaries[i])
	}
	assert.Equal(t, "5\t2021-06-01", e.query(t, "SELECT count(), toDate(max(receivedAt)) FROM events"))
}

func collapsesRepeats(t *testing.T, e engine) {
	e.makeTable(t)
	line := tracks(t, "web", 1)[0]
	insert(t, openClickHouse(t, e.url(), false), line)
	insert(t, openClickHouse(t, e.url(), false), strings.ReplaceAll(line, "2027-01", "2027-02"), tracks(t, "app", 1)[0])
	assert.Equal(t, "3", e.query(t, "SELECT count() FROM events"))
	assert.Equal(t, "2", e.query(t, "SELECT count() FROM events FINAL"))
}

func survivesKills(t *testing.T, e engine) {
	e.makeTable(t)
	h := testbed.StartHotpath(t, "ingest: {ack: sinks, ack_timeout: 30s, sinks: [{"+clickHouseSink(e.url())+"}]}")
	traffic := testbed.StartTraffic(t, h.URL)
	for range 3 {
		traffic.WaitForMore(80)
		h.Kill()
		h.Start()
	}
	traffic.WaitForMore(80)
	acked := traffic.Stop()
	stored := strings.Fields(e.query(t, "SELECT messageId FROM events"))
	require.Subset(t, stored, acked, "with ack: sinks, a 200 means that the rows are there")
	require.Len(t, slices.Compact(slices.Sorted(slices.Values(stored))), len(stored))

	h.WaitFor("the backlog to drain", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
	before := e.query(t, "SELECT count() FROM events")
	delivered := h.Metric("hotpath_sink_delivered_events_total")
	h.CLI("replay", "--sink", "clickhouse", "--since", "1h").Output(t)
	h.WaitFor("the replay", func() bool { return h.Metric("hotpath_sink_delivered_events_total") >= delivered+float64(len(acked)) })
	assert.Equal(t, before, e.query(t, "SELECT count() FROM events"))
}

func erases(t *testing.T, e engine) {
	users := []string{"o'brien\\\t🎉"}
	for i := range 9000 {
		users = append(users, "user-"+strconv.Itoa(i))
	}
	long := strings.Repeat("é", 200)
	selection := sink.Selection{
		Users: users, Anonymous: []string{"laptop", erased.Shorten(long)}, Placeholders: people.DefaultPlaceholders(),
		Shared: []string{"family"}, SharedBefore: time.Unix(2_000_000_000, 0),
	}
	tooEarly := sink.Selection{Shared: selection.Shared, SharedBefore: time.Unix(0, 0)}
	sink := openClickHouse(t, e.url(), false)
	erased, err := sink.Erase(t.Context(), selection)
	require.NoError(t, err, "there is no table yet")
	require.Zero(t, erased.Events)
	_, err = openClickHouse(t, e.URL("absent"), false).Erase(t.Context(), selection)
	require.Error(t, err)

	insert(t, sink, sinktest.Stored(t, "web",
		`{"type":"page","messageId":"signed-in","userId":"o'brien\\\t🎉","anonymousId":"laptop"}`,
		`{"type":"page","messageId":"from-a-server","userId":"user-8999"}`,
		`{"type":"page","messageId":"before-sign-in","userId":null,"anonymousId":"laptop"}`,
		`{"type":"page","messageId":"empty-user","userId":"","anonymousId":"laptop"}`,
		`{"type":"page","messageId":"placeholder","userId":"Undefined","anonymousId":"laptop"}`,
		`{"type":"page","messageId":"long","anonymousId":"`+long+`"}`,
		`{"type":"page","messageId":"shared","anonymousId":"family"}`,
		`{"type":"page","messageId":"kept-same-device","userId":"USER-1","anonymousId":"laptop"}`,
		`{"type":"page","messageId":"kept-stranger","anonymousId":"phone"}`,
		`{"type":"page","messageId":"kept-no-device","userId":"laptop"}`,
	)...)
	count, err := sink.Count(t.Context(), selection)
	require.NoError(t, err)
	assert.EqualValues(t, 7, count.Events)
	count, err = sink.Count(t.Context(), tooEarly)
	require.NoError(t, err)
	assert.Zero(t, count.Events)

	for _, want := range []int{7, 0} {
		erased, err := sink.Erase(t.Context(), selection)
		require.NoError(t, err)
		assert.EqualValues(t, want, erased.Events)
	}
	assert.Equal(t, "kept-no-device\nkept-same-device\nkept-stranger", e.query(t, "SELECT messageId FROM events ORDER BY messageId"))
	assert.Equal(t, "3", e.query(t, "SELECT sum(rows) FROM system.parts WHERE active AND database = currentDatabase()"), "the rows are gone, not hidden")
	assert.Equal(t, "1\t0", e.query(t, "SELECT is_done, command LIKE '%laptop%' FROM system.mutations WHERE database = currentDatabase()"))
}

func prunesMonths(t *testing.T, e engine) {
	opened := openClickHouse(t, e.url(), false)
	insert(t, opened, sinktest.Stored(t, "web", `{"type":"page","userId":"ann"}`)...)
	done, err := opened.Sink.(sink.Pruner).Prune(t.Context(), sink.Conditions{Until: time.Date(2027, time.February, 1, 0, 0, 0, 0, time.UTC)})
	require.NoError(t, err)
	assert.EqualValues(t, 1, done.Events)
	assert.Equal(t, "0", e.query(t, "SELECT (SELECT count() FROM events) + (SELECT count() FROM system.mutations WHERE database = currentDatabase())"))
}

func erasesMaskedRows(t *testing.T, e engine) {
	opened := openClickHouse(t, e.url(), false)
	insert(t, opened, sinktest.Stored(t, "web", `{"type":"page","userId":"ann"}`, `{"type":"page","userId":"bob"}`)...)
	e.query(t, "DELETE FROM events WHERE userId = 'ann'")
	done, err := opened.Erase(t.Context(), sink.Selection{Users: []string{"ann"}})
	require.NoError(t, err)
	assert.EqualValues(t, 1, done.Events)
	assert.Equal(t, "bob", e.query(t, "SELECT userId FROM events SETTINGS apply_deleted_mask = 0"))
}
