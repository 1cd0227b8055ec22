package sinktest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
)

var (
	hostileEvents = []string{
		"Order Completed", "order completed", "Signed Up", "Tracks", "Users", "tracks_pkey", "注文", "🎉", "select", "1st Visit",
		`x"; DROP TABLE tracks; --`, "it's", "a\x00b", strings.Repeat("Long ", 40) + "One", strings.Repeat("Long ", 40) + "Two",
	}
	hostileKeys = []string{
		"revenue", "plan", "Plan", "PLAN", "orderId", "order_id", "order", "at", "name", "category", "ok", "a", "a.b", "a_b", "b",
		"id", "user_id", "userId", "timestamp", "event", "event_text", "uuid_ts", "_extra", "extra", "context_ip", "xmin", "ctid",
		"", " ", "価格", "größe", "🎉", "plan価格", "select", "1", "$1", `"`, `'`, `\`, "tab\t", "nul\x00", `x" text); DROP TABLE tracks; --`,
		strings.Repeat("long", 30) + "1", strings.Repeat("long", 30) + "2",
	}
	// hostileValues are JSON.
	hostileValues = []string{
		`null`, `true`, `false`, `0`, `-0`, `10`, `10.0`, `19.99`, `-1.5e3`, `1E-7`, `0.1234567890123456789012345678901`,
		`9007199254740993`, `18446744073709551617`, `1e400`, `1e999999`, `-1e-999999`, strings.Repeat("9", 500),
		`""`, `"pro"`, `"5.01"`, `"007"`, `"NaN"`, `"true"`, `"null"`, `"Zürich 🎉"`, `"a\u0000b"`, `"a\\u0000b"`, `"\\N"`, `"\\."`,
		`"tab\tline\nreturn\r"`, `"'); DROP TABLE tracks; --"`, `"\"quoted\""`, `"\u2028\ud83c\udf89"`, `"` + strings.Repeat("wide ", 1000) + `"`,
		`"2021-06-01T10:00:00Z"`, `"2021-06-01T12:00:00.123456+02:00"`, `"2021-06-01T10:00:00.123456789Z"`, `"2021-06-01"`,
		`"0000-01-01T00:00:00Z"`, `"2021-02-30T10:00:00Z"`, `"infinity"`,
		`[]`, `{}`, `[1,"two",null,{"three":[3.0]}]`, `["a\u0000b",1e999999]`,
	}
	hostileTopKeys = []string{"userID", "channel", "_metadata", "extra", "", "価格", "groupId", "previousId", "name", "category", "sentAt", "integrations"}
)

// Hostile returns n valid events whose names, types and shapes drift, and are as awkward for a table as
// they can be. One seed always gives the same events. One in 200, the first included, has 2,000
// properties. [Stored] turns them into lines.
func Hostile(seed uint64, n int) []string {
	g := hostile{rand.New(rand.NewPCG(seed, 0))}
	events := make([]string, n)
	for i := range events {
		events[i] = g.event(fmt.Sprintf("hostile-%d-%d", seed, i), i%200 == 0)
	}
	return events
}

type hostile struct{ *rand.Rand }

func (g hostile) pick(from []string) string { return from[g.IntN(len(from))] }

func (g hostile) event(id string, wide bool) string {
	eventType := "track"
	if g.IntN(2) == 0 {
		eventType = g.pick(event.Types)
	}
	members := []string{
		member("type", quote(eventType)),
		member("messageId", quote(id)),
		member(g.pick([]string{"userId", "userId", "anonymousId"}), quote(g.pick([]string{"u1", "U1", "o'brien", "Zoë\t🎉", `\N`}))),
		member("timestamp", fmt.Sprintf(`"2021-06-%02dT10:00:00.%03dZ"`, 1+g.IntN(28), g.IntN(1000))),
	}
	if eventType == "track" {
		members = append(members, member("event", quote(g.pick(hostileEvents))))
	}
	for _, key := range g.keys(hostileTopKeys, 2) {
		members = append(members, member(key, g.value(1)))
	}

	body := g.object(3)
	switch {
	case wide:
		body = g.wideObject()
	case g.IntN(40) == 0:
		body = strings.Repeat(`{"deep":`, 40) + body + strings.Repeat("}", 40)
	case g.IntN(40) == 0:
		body = g.value(0)
	}
	section := "properties"
	if eventType == "identify" || eventType == "group" || g.IntN(20) == 0 {
		section = "traits"
	}
	members = append(members, member(section, body), member("context", g.object(1)))
	return object(members)
}

// keys picks up to most, all different.
func (g hostile) keys(from []string, most int) (keys []string) {
	for _, i := range g.Perm(len(from))[:g.IntN(most+1)] {
		keys = append(keys, from[i])
	}
	return keys
}

func (g hostile) value(depth int) string {
	if depth > 0 && g.IntN(12) == 0 {
		return g.object(depth - 1)
	}
	return g.pick(hostileValues)
}

func (g hostile) object(depth int) string {
	var members []string
	for _, key := range g.keys(hostileKeys, 3+3*depth) {
		members = append(members, member(key, g.value(depth)))
	}
	return object(members)
}

// wideObject has strings of the length that takes the most room in a Postgres row.
func (g hostile) wideObject() string {
	members := make([]string, 2000)
	for i := range members {
		members[i] = fmt.Sprintf(`"wide%d":"x%022d"`, i, g.Int64())
	}
	return object(members)
}

func quote(text string) string {
	quoted, _ := jsontext.AppendQuote(nil, text) // It fails only for invalid UTF-8.
	return string(quoted)
}

func member(key, value string) string { return quote(key) + ":" + value }

func object(members []string) string { return "{" + strings.Join(members, ",") + "}" }
