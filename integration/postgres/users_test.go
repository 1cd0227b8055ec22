//go:build integration

package postgres

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"github.com/stretchr/testify/require"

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
	first := identify("u1", "2021-01-02T00:00:00Z", `{"age":30,"plan":"free","名":"a"}`)
	w.send(first, identify("u1", "2021-01-02T00:00:00Z", `{"plan":"pro"}`))
	w.expect(sql, `30|pro|{"traits": {"名": "a"}}`)
	w.send(first)
	w.expect(sql, `30|pro|{"traits": {"名": "a"}}`)

	w.send(identify("u1", "2021-01-04T00:00:00Z", `{"age":"unknown","名":null}`))
	w.send(identify("u1", "2021-01-03T00:00:00Z", `{"age":31,"名":"b"}`))
	w.expect(sql, `|pro|{"traits": {"age": "unknown"}}`)
	w.send(identify("u1", "2021-01-05T00:00:00Z", `{"age":"32","plan":null}`))
	w.expect(sql, `32||`)

	w.send(identify("u1", "2021-01-05T01:00:00Z", `{"address":{"city":"Oslo"}}`))
	w.send(identify("u1", "2021-01-05T02:00:00Z", `{"address":null}`))
	w.expect("SELECT address_city FROM web.users", "Oslo")
	w.send(identify("u1", "2021-01-05T03:00:00Z", `{"address":{"city":null}}`))
	w.expect("SELECT address_city IS NULL FROM web.users", "t")

	large := strings.Repeat("x", 200_000)
	w.send(identify("u1", "2021-01-06T00:00:00Z", `{"plan":"`+large+`","名":"`+large+`"}`))
	w.expect("SELECT length(plan), _extra FROM web.users", "200000|")
	w.expect("SELECT max(length(_extra -> 'traits' ->> '名')) FROM web.identifies", "200000")
}

func readsStoredTraitTimes(w *warehouse) {
	w.send(identify("other", "2021-01-01T00:00:00Z", `{"a":"","b":""}`))
	w.Query(`INSERT INTO web.users (id, a, b, _extra, _trait_times) VALUES ('u1', 'kept', 'old', '{"traits":{"名":"kept"}}',
		'{"version":1,"times":{"a":1700000000000,"b":1500000000000,"/traits/名":1700000000000}}')`)
	event := identify("u1", "2021-01-01T00:00:00Z", `{"a":"new","b":"new","名":"new"}`)
	w.send(event)
	w.expect("SELECT a, b, _extra FROM web.users WHERE id = 'u1'", `kept|new|{"traits": {"名": "kept"}}`)

	w.Query(`UPDATE web.users SET _trait_times = '{"version":2}'`)
	err := w.sink.Flush(w.Context(), sinktest.Add(w.sink, sinktest.Stored(w.T, "web", event)...))
	sinktest.RequireOutage(w.T, err)
	require.ErrorContains(w, err, "a later release")
}
