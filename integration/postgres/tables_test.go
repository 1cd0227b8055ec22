//go:build integration

package postgres

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
)

const commonColumns = "id text, user_id text, anonymous_id text, timestamp timestamptz, original_timestamp timestamptz, " +
	"sent_at timestamptz, received_at timestamptz, uuid_ts timestamptz, "

func hasSegmentsTables(w *warehouse) {
	w.send(
		`{"type":"track","messageId":"t","userId":"","anonymousId":"a1","event":"Order Completed","timestamp":"2027-01-15T09:00:00+01:00",
		  "sentAt":"2027-01-15T08:00:00.000000001Z","context":{"page":{"url":"https://example.com"},"userAgent":"curl"},
		  "properties":{"orderId":"o1","total":19.90,"gift":false,"later":null,"due":"2027-02-01T00:00:00Z","ship":{"toCity":"Oslo"},"items":[{"sku":1}]}}`,
		`{"type":"page","messageId":"p","anonymousId":"a1","name":"Home","category":"Docs","properties":{"name":"Home","category":"Docs","path":"/"}}`,
		`{"type":"screen","messageId":"s","anonymousId":"a1","name":"Feed","properties":{"name":"Other"}}`,
		`{"type":"identify","messageId":"i","userId":7,"anonymousId":"a1","traits":{"firstName":"Zoë"},"context":{"ip":"192.0.2.1"}}`,
		`{"type":"identify","messageId":"i2","anonymousId":"a2","traits":{"firstName":"Nobody"}}`,
		`{"type":"group","messageId":"g","userId":"7","groupId":"acme","traits":{"name":"Acme"}}`,
		`{"type":"alias","messageId":"a","userId":"7","previousId":"a1"}`,
	)
	const trackColumns, contextColumns = commonColumns + "event text, event_text text, _extra jsonb", ", context_page_url text, context_user_agent text"
	want := map[string]string{
		"tracks":          trackColumns + contextColumns,
		"accounts":        "id text, received_at timestamptz, uuid_ts timestamptz, _extra jsonb, _trait_times jsonb, name text",
		"order_completed": trackColumns + ", order_id text, total numeric, gift bool, due timestamptz, ship_to_city text, items text" + contextColumns,
		"pages":           commonColumns + "name text, _extra jsonb, category text, path text",
		"screens":         commonColumns + "name text, _extra jsonb",
		"identifies":      commonColumns + "_extra jsonb, first_name text, context_ip text",
		"groups":          commonColumns + "group_id text, _extra jsonb, name text",
		"aliases":         commonColumns + "previous_id text, _extra jsonb",
		"users":           "id text, received_at timestamptz, uuid_ts timestamptz, _extra jsonb, _trait_times jsonb, first_name text, context_ip text",
	}
	got := map[string]string{}
	for _, table := range w.tablesOf("web") {
		got[table] = w.columnsOf("web." + table)
	}
	require.Equal(w, want, got)

	w.expect("SELECT id, coalesce(user_id, anonymous_id), event, event_text, context_page_url, uuid_ts <= now() FROM web.tracks",
		"t|a1|order_completed|Order Completed|https://example.com|t")
	w.expect("SELECT timestamp, original_timestamp, sent_at, received_at, _extra FROM web.tracks",
		strings.Repeat("2027-01-15 08:00:00+00|", 4)+`{"sentAt": "2027-01-15T08:00:00.000000001Z", "userId": ""}`)
	w.expect("SELECT order_id, total, gift, due, ship_to_city, items FROM web.order_completed", `o1|19.90|f|2027-02-01 00:00:00+00|Oslo|[{"sku":1}]`)
	w.expect("SELECT name, category, path, _extra FROM web.pages", "Home|Docs|/|")
	w.expect("SELECT name, _extra FROM web.screens", `Feed|{"properties": {"name": "Other"}}`)
	w.expect("SELECT id, first_name, context_ip, received_at FROM web.users", "7|Zoë|192.0.2.1|2027-01-15 08:00:00+00")
	w.expect("SELECT group_id, name FROM web.groups", "acme|Acme")
	w.expect("SELECT user_id, previous_id FROM web.aliases", "7|a1")

	w.config.Layout.Schemas = map[string]string{"ios": `App "1"`}
	w.reopen()
	for _, source := range []string{"ios", "Back-End"} {
		require.Empty(w, w.sendFrom(source, track("t", "Opened", "{}")))
	}
	w.expect(`SELECT id FROM "App ""1""".opened UNION ALL SELECT id FROM back_end.opened`, "t", "t")
	assert.Len(w, w.tablesOf("back_end"), 8, "the fixed tables are there before their events")
}

func holdsLimits(w *warehouse) {
	w.config.Layout.MaxTables, w.config.Layout.MaxColumns = 2, 13
	w.reopen()
	w.send(track("1", "One", `{"a":1}`))
	w.send(track("2", "One", `{"b":2,"c":3,"a":4}`), track("3", "Two", `{}`), track("4", "Three", `{"a":{"b":5}}`))
	w.send(track("5", "Four", `{"a":6}`), track("6", "Two", `{"a":7}`))

	assert.Equal(w, strings.Fields("aliases groups identifies one pages screens tracks two users"), w.tablesOf("web"))
	w.expect("SELECT id, a, b, _extra FROM web.one ORDER BY id", "1|1||", `2|4|2|{"properties": {"c": 3}}`)
	w.expect("SELECT id, event, _extra FROM web.tracks WHERE _extra IS NOT NULL ORDER BY id",
		`4|three|{"properties": {"a": {"b": 5}}}`, `5|four|{"properties": {"a": 6}}`)
}

func sparesOtherRelations(w *warehouse) {
	w.send(track("0", "First", "{}"))
	w.Query(`CREATE TABLE web.customers (id text, received_at timestamptz); CREATE VIEW web.report AS TABLE web.tracks;
		CREATE TYPE web.mood AS ENUM ('good'); CREATE SEQUENCE web.counter`)
	names := []string{"Customers", "Report", "Mood", "Counter", "Tracks Pkey", "Tracks", "Users", "Accounts", "🎉", "New Pkey"}
	events := []string{track("new", "New", "{}")}
	for _, name := range names {
		events = append(events, track(name, name, `{"n":1}`))
	}
	w.send(events...)

	w.expect(`SELECT count(*) FROM web.tracks WHERE _extra = '{"properties":{"n":1}}'`, fmt.Sprint(len(names)))
	w.expect("SELECT count(*) FROM web.customers UNION ALL SELECT count(*) FROM web.users", "0", "0")
	assert.Equal(w, "id text, received_at timestamptz", w.columnsOf("web.customers"))
}

func remakesDropped(w *warehouse) {
	events := []string{track("1", "Paid", `{"total":5}`), identify("u1", "2021-06-01T10:00:00Z", `{"plan":"pro"}`)}
	w.send(events...)
	for _, drop := range []string{"TABLE web.paid", "TABLE web.tracks", "TABLE web.users", "SCHEMA web CASCADE"} {
		w.Query("DROP " + drop)
		w.send(events...)
		w.expect("SELECT total, event, plan FROM web.paid JOIN web.identifies i ON true JOIN web.tracks USING (event) JOIN web.users USING (plan)", "5|paid|pro")
	}
	w.Query("ALTER TABLE web.paid DROP total, DROP user_id")
	w.send(track("2", "Paid", `{"total":6}`))
	w.expect("SELECT total, user_id FROM web.paid WHERE id = '2'", "6|u1")
}

func refusesRows(w *warehouse) {
	w.send(track("0", "Paid", `{"total":1,"code":"taken"}`))
	w.Query("ALTER TABLE web.paid ADD CHECK (total > 0), ADD UNIQUE (code)")
	reasons := w.sendFrom("web",
		track("1", "Paid", `{"total":1}`), track("2", "Paid", `{"total":-1}`), track("3", "Paid", `{"total":3}`),
		track("4", "Paid", `{"code":"taken"}`), track("5", "Paid", `{"total":5}`),
	)
	require.Len(w, reasons, 2)
	for i, cause := range []string{"paid_total_check", "paid_code_key"} {
		assert.Contains(w, reasons[i], cause)
	}
	w.expect("SELECT id FROM web.paid FULL JOIN web.tracks USING (id) ORDER BY id", "0", "1", "3", "5")

	w.config.Layout.Schemas = map[string]string{"site": "web"}
	w.reopen()
	reasons = w.sendFrom("web", track("6", "Paid", "{}"))
	assert.Equal(w, []string{"the sources \"site\" and \"web\" would share the schema \"web\"; give one of them another in `schemas`"}, reasons)
}

func waitsForSequence(w *warehouse) {
	w.send(track("1", "Paid", "{}"))
	w.Query("ALTER TABLE web.paid ADD n smallserial; SELECT setval('web.paid_n_seq', 32767)")
	batch := sinktest.Add(w.sink, sinktest.Stored(w.T, "web", track("2", "Paid", "{}"))...)
	sinktest.RequireOutage(w.T, w.sink.Flush(w.Context(), batch))

	w.Query("ALTER TABLE web.paid ALTER n TYPE bigint; ALTER SEQUENCE web.paid_n_seq AS bigint")
	require.NoError(w, w.sink.Flush(w.Context(), batch))
	w.expect("SELECT id FROM web.paid ORDER BY id", "1", "2")
}

func waitsForPartition(w *warehouse) {
	w.send(track("1", "Paid", "{}"))
	w.Query("ALTER TABLE web.paid RENAME TO old; CREATE TABLE web.paid (LIKE web.old) PARTITION BY RANGE (received_at)")
	w.reopen()
	batch := sinktest.Add(w.sink, sinktest.Stored(w.T, "web", track("2", "Paid", "{}"))...)
	sinktest.RequireOutage(w.T, w.sink.Flush(w.Context(), batch))

	w.Query("CREATE TABLE web.paid_rest PARTITION OF web.paid DEFAULT")
	require.NoError(w, w.sink.Flush(w.Context(), batch))
	w.expect("SELECT id FROM web.paid", "2")
}
