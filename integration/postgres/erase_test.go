//go:build integration

package postgres

import (
	"fmt"
	"strings"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func erases(w *warehouse) {
	const user = "longer than eight\x00"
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
	byUser, err := w.sink.AnonymousIDs(w.Context(), users)
	require.NoError(w, err)
	anonymous := []string{"laptop", "phone"}
	require.Equal(w, map[string][]string{user: anonymous}, byUser)

	counted, err := w.sink.Count(w.Context(), users, anonymous)
	require.NoError(w, err)
	require.Equal(w, gone, marked("gone"))
	erased, err := w.sink.Erase(w.Context(), users, anonymous)
	require.NoError(w, err)
	assert.Equal(w, counted, erased)
	assert.EqualValues(w, 2*(5*3+2), erased.Events)
	assert.EqualValues(w, 3, erased.Rows[`"web"."paid"`])
	assert.EqualValues(w, 1, erased.Rows[`"removed"."users"`])
	assert.Equal(w, []string{`"web"."notes"`, `"web"."totals"`}, erased.Skipped)
	assert.Zero(w, marked("gone"))
	assert.Equal(w, kept, marked("kept"))

	for _, ids := range [][]string{users, nil, {""}} {
		again, err := w.sink.Erase(w.Context(), ids, ids)
		require.NoError(w, err)
		assert.Zero(w, again.Events)
	}
}

func failsToErase(w *warehouse) {
	w.Query(fmt.Sprintf("CREATE ROLE eraser LOGIN PASSWORD '%s'; CREATE SCHEMA web AUTHORIZATION eraser", testbed.PostgresPassword))
	w.sink = w.open(testbed.PostgresURL("eraser", w.server.Address, w.Name))
	w.send(track("1", "Paid", "{}"))
	w.Query("ALTER TABLE web.tracks ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")

	erased, err := w.sink.Erase(w.Context(), []string{"u1"}, nil)
	require.ErrorContains(w, err, `"web"."tracks"`)
	assert.EqualValues(w, 1, erased.Rows[`"web"."paid"`])
	assert.NotContains(w, erased.Rows, `"web"."tracks"`)
}
