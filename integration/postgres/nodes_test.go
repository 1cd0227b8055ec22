//go:build integration

package postgres

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// driftingEvents bring new columns, in each round, to three tables of events and to users.
func driftingEvents(prefix string, round int) (events []string) {
	for i := range 30 {
		body := fmt.Sprintf(`{"p%d_%d":1}`, round, i%2)
		events = append(events,
			track(fmt.Sprint(prefix, round, "-", i), fmt.Sprint("Step ", i%3), body),
			identify(fmt.Sprint("u", i), "2021-06-01T10:00:00Z", body))
	}
	return events
}

func (w *warehouse) expectDrifted(rounds, senders int) {
	w.Helper()
	total := fmt.Sprint(30 * rounds * senders)
	w.expect("SELECT count(*) FROM web.tracks UNION ALL SELECT count(*) FROM web.identifies", total, total)
	w.expect(`SELECT count(*) FROM (SELECT to_jsonb(t) FROM web.step_0 t UNION ALL SELECT to_jsonb(t) FROM web.step_1 t UNION ALL SELECT to_jsonb(t) FROM web.step_2 t) r (r),
		jsonb_each(r) WHERE key ~ '^p\d' AND value = '1'`, total)
	w.expect(`SELECT count(*) FROM web.users u, jsonb_each(to_jsonb(u)) WHERE key ~ '^p\d' AND value = '1'`, fmt.Sprint(30*rounds))
}

// Every identify has the same time, so a user's last trait is right only if the lanes keep the user's order.
func loadsInLanes(w *warehouse) {
	const users, visits = 500, 15
	var events []string
	for visit := range visits {
		for user := range users {
			id := fmt.Sprint("u", user)
			events = append(events,
				identify(id, "2021-06-01T10:00:00Z", fmt.Sprintf(`{"visit":%d}`, visit)),
				fmt.Sprintf(`{"type":"track","messageId":"%s-%d","userId":%[1]q,"event":"Step %[3]d","properties":{"p%d":1}}`, id, visit, user%3, visit/5))
		}
	}
	lines := sinktest.Stored(w.T, "web", events...)
	var nodes sync.WaitGroup
	for range 2 {
		sink := w.open(w.URL)
		nodes.Go(func() { w.flushPastLocks(sink, lines) })
	}
	nodes.Wait()
	w.expect("SELECT count(*) FROM web.tracks UNION ALL SELECT count(*) FROM web.identifies", "7500", "7500")
	w.expect("SELECT visit, count(*) FROM web.users GROUP BY 1", "14|500")
	w.expect("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hotpath' AND datname = current_database()", "6")
}

// flushPastLocks allows for a busy machine, on which the wait for another node's lock can run out.
func (w *warehouse) flushPastLocks(sink *sinktest.Driver, lines []string) {
	batch := sinktest.Add(sink, lines...)
	err := sink.Flush(w.Context(), batch)
	for err != nil && assert.ErrorContains(w, err, "another session has a lock") {
		err = sink.Flush(w.Context(), batch)
	}
}

func racesStoreOnce(w *warehouse) { w.race(w.URL) }

// race has sinks write the same events at once, in opposite orders, where tracks has no unique index.
func (w *warehouse) race(url string) {
	const rounds = 6
	w.Query("CREATE SCHEMA web; CREATE TABLE web.tracks (id text, received_at timestamptz)")
	var batches [][]string
	for round := range rounds {
		batches = append(batches, sinktest.Stored(w.T, "web", driftingEvents("", round)...))
	}
	var all sync.WaitGroup
	for node := range 4 {
		sink := w.open(url)
		all.Go(func() {
			for _, lines := range batches {
				lines = slices.Clone(lines)
				if node%2 == 1 {
					slices.Reverse(lines)
				}
				w.flushPastLocks(sink, lines)
			}
		})
	}
	all.Wait()
	w.expectDrifted(rounds, 1)
}

// holdTable begins a query that lasts until the session that it returns is closed.
func (w *warehouse) holdTable(table string) *testbed.Database {
	analyst := w.Session()
	analyst.Query("BEGIN; SELECT count(*) FROM " + table)
	return analyst
}

func waitsForLongQuery(w *warehouse) {
	w.send(track("1", "Paid", `{"total":1}`))
	analyst := w.holdTable("web.paid")
	w.send(track("2", "Paid", `{"total":2}`))

	batch := sinktest.Add(w.sink, sinktest.Stored(w.T, "web", track("3", "Paid", `{"coupon":"C"}`))...)
	result := make(chan error)
	go func() { result <- w.sink.Flush(w.Context(), batch) }()
	w.expect("SELECT sum(total) FROM web.paid", "3")
	err := <-result
	sinktest.RequireOutage(w.T, err)
	require.ErrorContains(w, err, `cannot add a column to "web"."paid": another session has a lock`)
	w.expect("SELECT sum(total) FROM web.paid", "3")

	analyst.Query("COMMIT")
	require.NoError(w, w.sink.Flush(w.Context(), batch))
	w.expect("SELECT coupon FROM web.paid WHERE id = '3'", "C")
}

func nodeSettings(url string) string {
	return fmt.Sprintf("ingest: {sources: [{name: web, write_key: test-key}], sinks: [{name: out, url: %q}]}", url)
}

func awaitDelivery(nodes ...*testbed.Hotpath) {
	for _, h := range nodes {
		h.WaitFor("the backlog to drain", func() bool { return h.Metric("hotpath_sink_backlog_events") == 0 })
	}
}

func TestTwoNodesAddTheSameColumnsThroughAKillARestartAndALongQuery(t *testing.T) {
	t.Parallel()
	w := newWarehouse(t, testbed.StartPostgres18(t))
	a, b := testbed.StartHotpath(t, nodeSettings(w.URL)), testbed.StartHotpath(t, nodeSettings(w.URL))
	rounds := 0
	sendRound := func() {
		fromA, fromB := driftingEvents("a", rounds), driftingEvents("b", rounds)
		a.Send(fromA...)
		b.Send(fromB...)
		b.Send(fromA...) // as an SDK does whose first answer was lost
		rounds++
	}
	awaitBothWaiting := func() {
		testbed.WaitFor(t, "both nodes to wait for a lock", func() bool {
			return w.Text("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'hotpath' AND wait_event_type = 'Lock'") == "2"
		})
	}
	sendRound()
	awaitDelivery(a, b)

	w.holdTable("web.step_1")
	sendRound()
	awaitBothWaiting()
	a.Kill()
	a.Start()
	sendRound()
	b.WaitFor("the lock to be reported", func() bool { return b.Metric("hotpath_sink_up") == 0 })
	require.NotContains(t, w.server.Output(), "deadlock")

	w.server.Crash()
	w.Close()
	sendRound()
	w.server.Start()
	awaitDelivery(a, b)
	w.expectDrifted(rounds, 2)
	require.NotContains(t, w.server.Output(), "deadlock")
	require.Zero(t, a.Metric("hotpath_sink_set_aside_events_total")+b.Metric("hotpath_sink_set_aside_events_total"))
}

func servesEndToEnd(w *warehouse) {
	h := testbed.StartHotpath(w.T, fmt.Sprintf(`
ingest:
  ack: sinks
  sources: [{name: web, write_key: test-key}]
  sinks:
    - {name: out, url: %q, schemas: {web: site}, filter: {types: [track]}}`, "postgresql"+w.URL[len("postgres"):]))
	h.Send(track("1", "Paid", `{"total":1,"coupon":"C"}`), track("2", "Paid", `{"total":"free"}`), identify("u1", "2021-06-01T10:00:00Z", "{}"))
	w.expect("SELECT count(*) FROM site.paid UNION ALL SELECT count(*) FROM site.identifies", "2", "0")
	assert.EqualValues(w, 2, h.Metric(`hotpath_sink_columns_added_total{sink="out"`))
	assert.EqualValues(w, 1, h.Metric(`hotpath_sink_extra_values_total{sink="out"`))

	w.Query("ALTER TABLE site.paid ADD CHECK (total > 0); DELETE FROM site.paid WHERE id = '1'")
	h.Send(track("3", "Paid", `{"total":-1}`))
	assert.EqualValues(w, 1, h.Metric("hotpath_sink_set_aside_events_total"))

	h.CLI("replay", "--sink", "out", "--since", "1h").Output(w.T)
	h.WaitFor("the replay to restore the row", func() bool { return w.Text("SELECT count(*) FROM site.paid") == "2" })
	w.expect("SELECT count(*) FROM site.tracks", "2")
	assert.EqualValues(w, 1, h.Metric("hotpath_sink_extra_values_total"), "a repeat adds no value")
	assert.NotContains(w, h.Output()+testbed.Do(w.T, http.MethodGet, h.AdminURL+"/metrics", "").Body, testbed.PostgresPassword)
}
