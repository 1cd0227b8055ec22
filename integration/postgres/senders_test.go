//go:build integration

package postgres

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// crowdedNames have 63 letters, and share their first 61.
func crowdedNames(n int) (names []string) {
	for i := range n {
		names = append(names, strings.Repeat("x", 61)+string(rune('a'+i/26))+string(rune('a'+i%26)))
	}
	return names
}

func survivesCrowdedNames(w *warehouse) {
	var events []string
	for _, name := range crowdedNames(70) {
		events = append(events, track(name, name, `{"n":1}`))
	}
	events = append(events, track("honest", "Paid", `{"n":1}`))
	w.send(events...)
	w.expect("SELECT n FROM web.paid", "1")
	// PostgreSQL 16 has learned to name the types of them all.
	without := len(events) + 7 - len(w.tablesOf("web"))
	w.expect(`SELECT count(*) FROM web.tracks WHERE _extra = '{"properties":{"n":1}}'`, fmt.Sprint(without))
	assert.Equal(w, without > 0, strings.Contains(w.findings()["WarehouseTableUnusable"], "could not form array type name"))
}

func survivesVeto(w *warehouse) {
	w.Query(`CREATE FUNCTION veto() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN
		IF current_query() LIKE '%secret%' THEN RAISE 'no secrets'; END IF; END $$;
		CREATE EVENT TRIGGER veto ON ddl_command_start EXECUTE FUNCTION veto()`)
	for _, id := range []string{"1", "2"} {
		w.send(track("a"+id, "Secret", `{"n":1}`), track("b"+id, "Paid", `{"secret":1}`), track("c"+id, "Left", `{"n":1}`))
	}
	w.expect("SELECT count(_extra) FROM web.tracks UNION ALL SELECT count(_extra) FROM web.paid UNION ALL SELECT count(n) FROM web.left", "2", "2", "2")
	assert.Contains(w, w.findings()["WarehouseTableUnusable"], "no secrets")
}

// noise is text that does not compress.
func noise(rng *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte('a' + rng.IntN(26))
	}
	return string(text)
}

func hashesLongIDs(w *warehouse) {
	long := noise(rand.New(rand.NewPCG(1, 0)), 4000)
	for range 2 {
		w.send(track(long, "Paid", "{}"), track(long+"2", "Paid", "{}"), identify(long, "2021-06-01T10:00:00Z", `{"plan":"pro"}`))
	}
	const isHashOf = "id = 'sha256:' || encode(sha256(convert_to(_extra ->> '%s', 'UTF8')), 'hex')"
	w.expect("SELECT length(_extra ->> 'messageId') FROM web.paid WHERE "+fmt.Sprintf(isHashOf, "messageId")+" ORDER BY 1", "4000", "4001")
	w.expect("SELECT length(_extra ->> 'userId'), plan FROM web.users WHERE "+fmt.Sprintf(isHashOf, "userId"), "4000|pro")
}

func halvesSlowGroups(w *warehouse) {
	w.send(track("first", "Paid", "{}"))
	w.Query(`CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
		PERFORM pg_sleep(60) FROM added HAVING count(*) > 30; RETURN NULL; END $$;
		CREATE TRIGGER slow AFTER INSERT ON web.paid REFERENCING NEW TABLE AS added EXECUTE FUNCTION slow()`)
	w.config.Wait.Timeout = time.Second
	w.reopen()
	var events []string
	for i := range 50 {
		events = append(events, track(fmt.Sprint(i), "Paid", "{}"))
	}
	assert.Empty(w, sinktest.Deliver(w.T, w.sink, sinktest.Add(w.sink, sinktest.Stored(w.T, "web", events...)...)))
	w.expect("SELECT count(*) FROM web.paid", "51")

	w.Session().Query("BEGIN; LOCK web.paid")
	err := w.sink.Flush(w.Context(), sinktest.Add(w.sink, sinktest.Stored(w.T, "web", events...)...))
	sinktest.RequireOutage(w.T, err)
	assert.ErrorContains(w, err, "lock timeout")
}

// A saboteur makes valid events of the shapes that cost a warehouse most.
type saboteur struct {
	*rand.Rand
	serial int
}

// members repeats a member, in which # is a number that no other has, up to about that size.
func (s *saboteur) members(member string, size int) string {
	var list []string
	for ; size > 0; size -= len(list[len(list)-1]) + 1 {
		s.serial++
		list = append(list, strings.ReplaceAll(member, "#", fmt.Sprintf("%x", s.serial)))
	}
	return strings.Join(list, ",")
}

func nested(key string, depth int, value string) string {
	return strings.Repeat(`{"`+key+`":`, depth) + value + strings.Repeat("}", depth)
}

// objects has one of each shape, of about that size.
func (s *saboteur) objects(size int) []string {
	return []string{
		`{"é":[` + s.members("1e999", min(size, 120_000)) + `]}`,
		"{" + s.members(`"#":1`, size) + "}",
		"{" + s.members(`"#":`+nested("a", 28, "1"), size) + "}",
		"{" + s.members(`"#é":`+nested("é", 58, "1"), size) + "}",
		nested("a"+strings.Repeat("/", 250), 28, "{"+s.members(`"#":{}`, size)+"}"),
		"{" + s.members(`"\u0000#":"\u0000"`, size) + "}",
		`{"text":"` + strings.Repeat(`\\`, size/2) + `"}`,
	}
}

// events has each shape as traits, as properties and in one other place, in a random order.
func (s *saboteur) events(size int) (events []string) {
	const traits, properties = `"type":"identify","traits":%s`, `"type":"track","event":"Paid","properties":%s`
	others := []string{`"type":"identify","context":{"traits":%s}`, `"type":"group","traits":%s`, `"type":"track","event":"Paid","context":%s`}
	for _, object := range s.objects(size) {
		for _, place := range []string{traits, properties, others[s.IntN(len(others))]} {
			events = append(events, s.event(fmt.Sprintf(place, object), 1+s.IntN(2)*3000))
		}
	}
	s.Shuffle(len(events), func(i, j int) { events[i], events[j] = events[j], events[i] })
	return events
}

// event is for a new user and group, whose id has at least that size.
func (s *saboteur) event(members string, idSize int) string {
	s.serial++
	return fmt.Sprintf(`{"messageId":"%d%s","userId":"%[1]d%[2]s","groupId":"%[1]d%[2]s",%s}`, s.serial, noise(s.Rand, idSize), members)
}

func TestNoEventsStopTheSinkOrFillMemory(t *testing.T) {
	t.Parallel()
	const seed, memoryCap = 1, 256 << 20
	w := newWarehouse(t, testbed.StartPostgres(t))
	gate := sinktest.NewGate(t).To(w.server.Address)
	gate.Cut() // A backlog makes the largest batches.
	h := testbed.StartHotpath(t, nodeSettings(testbed.PostgresURL("postgres", gate.Addr().String(), w.Name)))
	sent := 0
	send := func(events ...string) {
		h.Send(events...)
		sent += len(events)
	}

	s := &saboteur{Rand: rand.New(rand.NewPCG(seed, 0))}
	large := s.events(700_000)
	for _, event := range large {
		send(event)
	}
	for range 20 {
		large = append(large, s.event(`"type":"identify","traits":`+s.objects(120_000)[0], 1))
		send(large[len(large)-1])
	}
	send(sinktest.Hostile(seed, 100)...)
	var small []string
	for _, name := range crowdedNames(70) {
		small = append(small, track(name, name, "{}"))
	}
	send(small...)
	gate.Mend()
	awaitDelivery(h)

	// Now the profiles are read back.
	small = nil
	for _, event := range large {
		ids := gjson.GetMany(event, "type", "userId")
		if ids[0].Str != "track" {
			small = append(small, fmt.Sprintf(`{"type":%s,"userId":%s,"groupId":%[2]s,"traits":{"é":1}}`, ids[0].Raw, ids[1].Raw))
		}
	}
	send(small...)
	send(track("honest", "Order Completed", `{"revenue":19.99}`), identify("honest", "2021-06-01T10:00:00Z", `{"email":"ann@example.com"}`))
	awaitDelivery(h)

	w.expect("SELECT o.revenue, u.email FROM web.order_completed o JOIN web.users u USING (id) WHERE id = 'honest'", "19.99|ann@example.com")
	w.expect(`SELECT count(*) FROM (SELECT FROM web.tracks UNION ALL SELECT FROM web.pages UNION ALL SELECT FROM web.screens
		UNION ALL SELECT FROM web.identifies UNION ALL SELECT FROM web.groups UNION ALL SELECT FROM web.aliases) events`, fmt.Sprint(sent))
	require.Zero(t, h.Metric("hotpath_sink_set_aside_events_total"))
	_, peak := h.Memory()
	t.Logf("the peak was %d MB", peak>>20)
	require.Less(t, peak, int64(memoryCap))
}
