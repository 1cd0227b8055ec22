//go:build integration

package bigquery

import (
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func event(eventType, id, members string) string {
	return fmt.Sprintf(`{"type":%q,"messageId":%q,%s}`, eventType, id, members)
}

func erases(p *project) {
	const ann = `"userId":"o'ann"`
	longDevice := strings.Repeat("d", 500)
	h := p.node("")
	p.load(h, map[string][]string{"web": {
		event("page", "visit", `"anonymousId":"`+longDevice+`","userId":"NULL"`),
		event("identify", "in", ann+`,"anonymousId":"`+longDevice+`","traits":{"plan":"pro","city":"Oslo"},"timestamp":"2021-06-01T10:00:00Z"`),
		event("identify", "moved", ann+`,"traits":{"city":null},"timestamp":"2021-06-02T10:00:00Z"`),
		event("track", "paid", ann+`,"event":"Paid","properties":{"total":2,"id":7}`),
		event("group", "own", ann+`,"groupId":"solo"`), event("group", "joined", ann+`,"groupId":"acme"`),
		event("group", "bobs", `"userId":"bob","groupId":"acme"`), event("identify", "bob-in", `"userId":"bob"`),
		event("track", "bob-paid", `"userId":"bob","event":"Paid"`),
	}})
	summary := h.CLI("user", "o'ann", "--sink", "out", "--json").Output(p.T)
	assert.JSONEq(p, `[6,{"plan":"pro"}]`, gjson.Get(summary, "[events,traits]").Raw)
	assert.Contains(p, h.CLI("user", "o'ann", "--sink", "out", "--events").Output(p.T), `"properties":{"id":7,"total":2`)

	// The dataset is found though the settings no longer lead to it.
	receipt := p.node(", schemas: {web: elsewhere}").CLI("erase", "--user", "o'ann").Output(p.T)
	assert.Contains(p, receipt, "time travel")
	for table, left := range map[string]string{"pages": "", "paid": "bob-paid", "tracks": "bob-paid", "identifies": "bob-in", "users": "bob", "groups": "bobs", "accounts": "acme"} {
		p.expect("SELECT id FROM `web."+table+"`", left)
	}

	// The first node has never heard of the erasure.
	p.load(h, map[string][]string{"web": {event("track", "again", ann+`,"event":"Paid"`), event("track", "bob-again", `"userId":"bob","event":"Paid"`)}})
	p.expect("SELECT id FROM web.paid_view ORDER BY id", "bob-again", "bob-paid")
}

func takesOver(p *project) {
	p.query("CREATE SCHEMA web")
	const columns = "id STRING, received_at TIMESTAMP, loaded_at TIMESTAMP"
	p.query("CREATE TABLE web.paid (" + columns + ", event STRING, event_text STRING, total INT64)")
	p.query("CREATE TABLE web.users (" + columns + ", plan STRING, city STRING)")
	p.query("CREATE TABLE web.budget (id INT64)")
	const then = "TIMESTAMP '2021-06-01 10:00:00', TIMESTAMP '2021-06-01 11:00:00'"
	p.query("INSERT INTO web.paid VALUES ('segments', " + then + ", 'paid', 'Paid', 5)")
	p.query("INSERT INTO web.users VALUES ('ann', " + then + ", 'free', 'Oslo')")

	h := p.node(", filter: {unless: {$.event: Debug}}")
	assert.Contains(p, h.CLI("check", "--connect").Output(p.T), "out")
	const ann = `"userId":"ann","receivedAt":"2021-06-01T12:00:00.000Z","timestamp":"2021-06-01T12:00:00.000Z",`
	history := testbed.WriteFile(p.T, p.TempDir(), "history.jsonl", strings.Join([]string{
		event("track", "segments", ann+`"event":"Paid","properties":{"total":5}`),
		event("track", "cents", ann+`"event":"Paid","properties":{"total":19.99,"sku":"a"}`),
		event("track", "filtered", ann+`"event":"Debug"`),
		event("track", "opted-out", ann+`"event":"Paid","integrations":{"Warehouses":{"all":false}}`),
		event("identify", "upgraded", ann+`"traits":{"plan":"pro"}`),
	}, "\n"))
	assert.Contains(p, h.CLI("import", "--sink", "out", "--source", "web", history).Output(p.T), "delivered 3 events")
	assert.Contains(p, h.CLI("import", "--sink", "out", "--source", "web", history).Output(p.T), "3 duplicates")
	p.expect("SELECT id, total, sku, _extra FROM web.paid ORDER BY id", `cents||a|{"properties":{"total":19.99}}`, "segments|5||")
	p.expect("SELECT id, plan, city FROM web.users_view", "ann|pro|Oslo")
	p.expect("SELECT COUNT(*) FROM web.users", "2")

	// A replay refills what is gone, and only that.
	h = p.node(", roll_age: 10ms").Start()
	body := `{"writeKey":"web","batch":[` + event("track", "live", `"userId":"ann","event":"Paid"`) + "]}"
	require.Equal(p, http.StatusOK, testbed.Do(p.T, http.MethodPost, h.URL+"/v1/batch", body).Status)
	h.WaitFor("the load", func() bool { return h.Metric("hotpath_sink_delivered_events_total") == 1 })
	p.query("DELETE FROM web.paid WHERE id = 'live'")
	h.CLI("replay", "--sink", "out", "--since", "1h").Output(p.T)
	h.WaitFor("the replay", func() bool { return len(p.query("SELECT id FROM web.paid WHERE id = 'live'")) == 1 })
	p.expect("SELECT id FROM web.tracks ORDER BY id", "cents", "live", "segments")
}

func prunes(p *project) {
	s := p.open(p.emulator.address)
	d := sinktest.Drive(s)
	at := func(day int, source, members string) string {
		return fmt.Sprintf(`"userId":"ann","timestamp":"2021-06-0%dT00:00:00.000Z","receivedAt":"2021-06-0%[1]dT00:00:00.000Z",%s"sourceName":%q`, day, members, source)
	}
	require.NoError(p, d.Flush(p.Context(), sinktest.Add(d,
		event("track", "old", at(1, "web", `"event":"Paid",`)), event("identify", "in", at(1, "web", "")),
		event("track", "bad", at(2, "web", `"event":"Paid",`)), event("page", "bad-page", at(2, "web", `"name":"Paid",`)),
		event("track", "other-case", at(2, "web", `"event":"PAID",`)), event("track", "removed", at(1, "gone", `"event":"Paid",`)),
	)))
	second := time.Date(2021, time.June, 2, 0, 0, 0, 0, time.UTC)
	found, err := s.CountPrunable(p.Context(), sink.Conditions{Until: second})
	require.NoError(p, err)
	assert.EqualValues(p, 2, found.Events)
	assert.Equal(p, []string{"the dataset `gone`, unless --source or `schemas` names its source"}, found.Skipped)

	for _, c := range []struct {
		conditions sink.Conditions
		events     int64
		left       []string
	}{
		{sink.Conditions{Since: second, Events: []string{"Paid"}}, 2, []string{"old", "other-case", "removed"}},
		{sink.Conditions{Until: second}, 2, []string{"other-case", "removed"}},
		{sink.Conditions{Sources: []string{"gone"}}, 1, []string{"other-case"}},
	} {
		pruned, err := s.Prune(p.Context(), c.conditions)
		require.NoError(p, err)
		assert.Equal(p, c.events, pruned.Events)
		p.expect("SELECT id FROM web.paid UNION ALL SELECT id FROM web.pages UNION ALL SELECT id FROM gone.paid ORDER BY id", c.left...)
	}
	p.expect("SELECT id FROM web.users UNION ALL SELECT id FROM web.tracks ORDER BY id", "ann", "other-case")
}
