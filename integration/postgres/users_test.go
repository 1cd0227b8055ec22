//go:build integration

package postgres

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/sinktest"
)

func mergesUsersInAnyOrder(w *warehouse) {
	const users = 300 // which is more than are merged at once
	rng := rand.New(rand.NewPCG(1, 2))
	latest := make([][3]string, users)
	var events []string
	for i := range 5 * users {
		user, trait := i%users, rng.IntN(3)
		value := fmt.Sprint(i)
		latest[user][trait] = value
		if rng.IntN(5) == 0 {
			value, latest[user][trait] = "null", ""
		}
		timestamp := time.UnixMilli(1_600_000_000_000 + int64(i)).UTC().Format(time.RFC3339Nano)
		events = append(events, identify(fmt.Sprint(user), timestamp, fmt.Sprintf(`{"t%d":%s}`, trait, value)))
	}
	var want []string
	for _, traits := range latest {
		want = append(want, strings.Join(traits[:], "|"))
	}

	for _, batchSize := range []int{len(events), 200} {
		rng.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
		w.Query("DROP SCHEMA IF EXISTS web CASCADE")
		for batch := range slices.Chunk(events, batchSize) {
			w.send(batch...)
		}
		w.expect("SELECT t0, t1, t2 FROM web.users ORDER BY id::int", want...)
	}
}

func mergesOddTraits(w *warehouse) {
	const sql = "SELECT age, plan, _extra FROM web.users"
	first := identify("u1", "2021-01-02T00:00:00Z", `{"age":30,"plan":"free","é":"a"}`)
	w.send(first, identify("u1", "2021-01-02T00:00:00Z", `{"plan":"pro"}`))
	w.expect(sql, `30|pro|{"traits": {"é": "a"}}`)
	w.send(first)
	w.expect(sql, `30|pro|{"traits": {"é": "a"}}`)

	w.send(identify("u1", "2021-01-04T00:00:00Z", `{"age":"unknown","é":null}`))
	w.send(identify("u1", "2021-01-03T00:00:00Z", `{"age":31,"é":"b"}`))
	w.expect(sql, `|pro|{"traits": {"age": "unknown"}}`)
	w.send(identify("u1", "2021-01-05T00:00:00Z", `{"age":"32","plan":null}`))
	w.expect(sql, `32||`)

	w.send(identify("u1", "2021-01-05T01:00:00Z", `{"address":{"city":"Oslo"}}`))
	w.send(identify("u1", "2021-01-05T02:00:00Z", `{"address":null}`))
	w.expect("SELECT address_city FROM web.users", "Oslo")
	w.send(identify("u1", "2021-01-05T03:00:00Z", `{"address":{"city":null}}`))
	w.expect("SELECT address_city IS NULL FROM web.users", "t")

	large := strings.Repeat("x", 200_000)
	w.send(identify("u1", "2021-01-06T00:00:00Z", `{"plan":"`+large+`","é":"`+large+`"}`))
	w.expect("SELECT length(plan), _extra FROM web.users", "200000|")
	w.expect("SELECT max(length(_extra -> 'traits' ->> 'é')) FROM web.identifies", "200000")
}

func readsStoredTraitTimes(w *warehouse) {
	w.send(identify("other", "2021-01-01T00:00:00Z", `{"a":"","b":""}`))
	w.Query(`INSERT INTO web.users (id, a, b, _extra, _trait_times) VALUES ('u1', 'kept', 'old', '{"traits":{"é":"kept"}}',
		'{"version":1,"times":{"a":1700000000000,"b":1500000000000,"/traits/é":1700000000000}}')`)
	event := identify("u1", "2021-01-01T00:00:00Z", `{"a":"new","b":"new","é":"new"}`)
	w.send(event)
	w.expect("SELECT a, b, _extra FROM web.users WHERE id = 'u1'", `kept|new|{"traits": {"é": "kept"}}`)

	w.Query(`UPDATE web.users SET _trait_times = '{"version":2}'`)
	err := w.sink.Flush(w.Context(), sinktest.Add(w.sink, sinktest.Stored(w.T, "web", event)...))
	sinktest.RequireOutage(w.T, err)
	require.ErrorContains(w, err, "a later release")
}

func keepsAccounts(w *warehouse) {
	group := func(id, day, traits string) string {
		return fmt.Sprintf(`{"type":"group","messageId":%q,"userId":"u1","groupId":"acme","timestamp":"2021-01-%sT00:00:00Z","traits":%s}`, id, day, traits)
	}
	w.send(group("1", "02", `{"name":"Acme","employees":10}`))
	w.send(group("2", "03", `{"employees":12}`), group("3", "01", `{"name":"Old","plan":"pro"}`))
	w.expect("SELECT id, name, employees, plan FROM web.accounts", "acme|Acme|12|pro")

	w.Query("DROP TABLE web.accounts; CREATE VIEW web.accounts AS SELECT 1")
	w.send(group("4", "04", "{}"))
	w.expect("SELECT count(*) FROM web.groups", "4")
	require.Contains(w, w.findings()["WarehouseTableUnusable"], `"web"."accounts" (it is not a table)`)
}

func mergesLargeProfiles(w *warehouse) {
	var first, second []string
	for user := range 10 {
		first = append(first, identify(fmt.Sprint(user), "2021-01-01T00:00:00Z", fmt.Sprintf(`{"é":"%0*d","ü":1}`, 1+user*10_000, 0)))
		second = append(second, identify(fmt.Sprint(user), "2021-01-02T00:00:00Z", `{"ü":2,"plan":"pro"}`))
	}
	w.send(first...)
	// The last release let a trait be this large when it is read back.
	w.Query(`UPDATE web.users SET _extra = jsonb_build_object('old', array_fill(1e999, ARRAY[2000])) WHERE id = '0'`)
	w.send(second...)
	w.expect("SELECT count(plan), sum((_extra #> '{traits,ü}')::int), sum(length(_extra #>> '{traits,é}')), sum(jsonb_array_length(_extra -> 'old')) FROM web.users",
		"10|18|450009|2000")
}

func erasesProfiles(w *warehouse) {
	long := noise(rand.New(rand.NewPCG(1, 0)), 3000)
	group := func(ids, id string) string {
		return fmt.Sprintf(`{"type":"group",%s,"groupId":%q,"traits":{"name":"x"},"context":{"ip":"192.0.2.1"}}`, ids, id)
	}
	user := `"userId":"` + long + `","anonymousId":"phone"`
	w.send(
		identify(long, "2021-01-01T00:00:00Z", "{}"), identify("other", "2021-01-01T00:00:00Z", "{}"), strings.Replace(track(long, "Paid", "{}"), "u1", long, 1),
		group(user, "own"), group(`"anonymousId":"phone"`, "own"), group(user, long),
		group(`"userId":"other"`, "shared"), group(user, "shared"), group(`"userId":"other"`, "others"),
	)
	erased, err := w.sink.Erase(w.Context(), sink.Selection{Users: []string{long}, Anonymous: []string{"phone"}})
	require.NoError(w, err)
	require.EqualValues(w, 6, erased.Events)
	w.expect("SELECT id FROM web.users UNION ALL SELECT id FROM web.paid", "other")
	w.expect("SELECT id, a::text LIKE '%192.0.2.1%' FROM web.accounts a ORDER BY id", "others|f", "shared|f")
}
