//go:build integration

package postgres

import (
	"fmt"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink"
	"hotpath/internal/testbed"
)

func erases(w *warehouse) {
	const user = "longer than eight\x00"
	long := strings.Repeat("é", 200)
	var events []string
	add := func(eventType, ids, mark string) {
		ids = strings.ReplaceAll(ids, "USER", `longer than eight\u0000`)
		events = append(events, fmt.Sprintf(`{"type":%q,"messageId":"%s-%d","event":"Paid",%s,"context":{"mark":%[2]q}}`, eventType, mark, len(events), ids))
	}
	for _, eventType := range []string{"track", "page", "screen", "identify", "group"} {
		add(eventType, `"userId":"USER","anonymousId":"phone"`, "gone")
		add(eventType, `"anonymousId":"phone"`, "gone")
		add(eventType, `"userId":"","anonymousId":"laptop"`, "gone")
		add(eventType, `"userId":"other","anonymousId":"phone"`, "kept")
		add(eventType, `"anonymousId":"tablet"`, "kept")
	}
	add("page", `"userId":"Undefined","anonymousId":"phone"`, "gone")
	add("page", `"anonymousId":"`+long+`"`, "gone")
	add("page", `"anonymousId":"family"`, "gone")
	add("page", `"userId":"`+strings.Repeat("ab", 32)+`","anonymousId":"family"`, "kept")
	add("alias", `"userId":"USER","previousId":"laptop"`, "gone")
	add("alias", `"userId":"other","previousId":"USER"`, "gone")
	add("alias", `"userId":"other","previousId":"phone"`, "kept")
	w.Query(segmentTables + "; CREATE TABLE web.notes (user_id text); CREATE MATERIALIZED VIEW web.totals AS TABLE web.paid")
	w.send(events...)
	require.Empty(w, w.sendFrom("removed", events...))
	marked := func(mark string) (rows int) {
		for _, schema := range []string{"web", "removed"} {
			for _, table := range w.tablesOf(schema) {
				rows += len(w.Query(fmt.Sprintf("SELECT 1 FROM %s.%s t WHERE t::text LIKE '%%%s%%'", schema, table, mark)))
			}
		}
		return rows
	}
	gone, kept := marked("gone"), marked("kept")

	users := []string{user, `'); DROP TABLE web.tracks; --`}
	for i := range 5000 {
		users = append(users, fmt.Sprint("nobody-", i))
	}
	selection := sink.Selection{
		Users: users, Anonymous: []string{"laptop", "phone", erased.Shorten(long)}, Placeholders: people.DefaultPlaceholders(),
		Shared: []string{"family"}, SharedBefore: time.Unix(2_000_000_000, 0),
	}
	early, err := w.sink.Count(w.Context(), sink.Selection{Shared: selection.Shared, SharedBefore: time.Unix(0, 0)})
	require.NoError(w, err)
	require.Zero(w, early.Events)
	require.True(w, early.HasHashedUsers)

	counted, err := w.sink.Count(w.Context(), selection)
	require.NoError(w, err)
	require.Equal(w, gone, marked("gone"))
	erased, err := w.sink.Erase(w.Context(), selection)
	require.NoError(w, err)
	assert.Equal(w, counted, erased)
	assert.EqualValues(w, 2*(5*3+5), erased.Events)
	assert.EqualValues(w, 3, erased.Rows[`"web"."paid"`])
	assert.EqualValues(w, 1, erased.Rows[`"removed"."users"`])
	assert.Equal(w, []string{`"web"."notes"`, `"web"."totals"`}, erased.Skipped)
	assert.Zero(w, marked("gone"))
	assert.Equal(w, kept, marked("kept"))

	for _, ids := range [][]string{users, nil, {""}} {
		again, err := w.sink.Erase(w.Context(), sink.Selection{Users: ids, Anonymous: ids})
		require.NoError(w, err)
		assert.Zero(w, again.Events)
	}
}

func erasesFromASchemaThatItNeverLoaded(w *warehouse) {
	w.Query(`CREATE SCHEMA old; CREATE TABLE old.pages (id text, received_at timestamp, user_id text);
		INSERT INTO old.pages VALUES ('1', now(), 'u1'), ('2', now(), 'u2')`)
	_, err := w.sink.Erase(w.Context(), sink.Selection{Users: []string{"u1"}})
	require.NoError(w, err)
	assert.Equal(w, [][]string{{"u2"}}, w.Query("SELECT user_id FROM old.pages"))
}

func failsToErase(w *warehouse) {
	w.Query(fmt.Sprintf("CREATE ROLE eraser LOGIN PASSWORD '%s'; CREATE SCHEMA web AUTHORIZATION eraser", testbed.PostgresPassword))
	w.sink = w.open(testbed.PostgresURL("eraser", w.server.Address, w.Name))
	w.send(track("1", "Paid", "{}"))
	w.Query("ALTER TABLE web.tracks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")

	erased, err := w.sink.Erase(w.Context(), sink.Selection{Users: []string{"u1"}})
	require.ErrorContains(w, err, `"web"."tracks"`)
	assert.EqualValues(w, 1, erased.Rows[`"web"."paid"`])
	assert.NotContains(w, erased.Rows, `"web"."tracks"`)
}
