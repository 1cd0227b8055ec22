package script

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

var realMaxTime = maxTime

func TestMain(m *testing.M) {
	maxTime = time.Minute
	m.Run()
}

func build(t testing.TB, source string, scope step.Scope) (step.Step, error) {
	doc := config.New("hotpath.yaml", "", nil)
	built := new(File(testbed.WriteFile(t, t.TempDir(), "fix.js", source))).Build(doc.Root(), &scope)
	return built, doc.Err()
}

func chainOf(t testing.TB, source string) step.Chain {
	built, err := build(t, source, step.Scope{})
	require.NoError(t, err)
	return step.Of(&step.Named{Action: built})
}

func transform(body string) string { return "export function transformEvent(event) {\n" + body + "\n}" }

func track(name, properties string) *step.Event {
	e := new(step.Event)
	e.Reset(fmt.Appendf(nil, `{"type":"track","event":%q,"userId":"u","messageId":"m","properties":%s,`+
		`"timestamp":"2026-01-01T00:00:00.000Z","receivedAt":"2026-01-01T00:00:00.000Z","sourceName":"web"}`, name, properties), 0)
	return e
}

func TestEachStyleOfScriptChangesAndDiscards(t *testing.T) {
	for _, source := range []string{
		transform(`if (event.event === 'Debug') return; event.properties.n++; return event`),
		"\ufeffexport async function transformEvent(event, metadata) {\r\nawait 0; log(event)\r\nreturn event.event === 'Debug' ? [] : {...event, properties: {n: metadata(event).sourceId.length - 1}} } // end",
		`export const transformEvent = (e) => e.event === 'Debug' ? null : [null, {...e, properties: {n: 2}}]`,
		`async function onTrack(event, settings) { if (event.event === 'Debug') throw new DropEvent('no'); sloppy = 2; console.log(event); event.properties.n = sloppy; return event }`,
	} {
		chain, e := chainOf(t, source), track("Paid", `{"n":1}`)
		require.Equal(t, step.Pass, chain.Run(e), "%s: %s", source, e.BlockReason())
		assert.Equal(t, `{"n":2}`, string(e.Get("properties")))
		assert.Equal(t, step.Discarded, chain.Run(track("Debug", "{}")), source)
	}
}

func TestATypeWithoutAHandlerPassesAsItIs(t *testing.T) {
	e := track("Paid", `{"n":1.0}`)
	came := string(e.Line)
	assert.Equal(t, step.Pass, chainOf(t, `function onPage() {}`).Run(e))
	assert.Equal(t, came, string(e.Line))
}

func TestExtraEventsHaveTheSameIDsEachTime(t *testing.T) {
	chain := chainOf(t, transform(`return [1, 2, 3].map((n) => ({...event, messageId: 'own', sourceName: 'other', properties: {n}}))`))
	ids := func() []string {
		e := track("Paid", "{}")
		require.Equal(t, step.Pass, chain.Run(e))
		require.Len(t, e.Extra(), 2)
		assert.Equal(t, `["web",3]`, gjson.GetBytes(e.Extra()[1], "[sourceName,properties.n]").Raw)
		return testbed.MessageIDs([]string{string(e.Line), string(e.Extra()[0]), string(e.Extra()[1])})
	}
	first := ids()
	assert.Equal(t, "m", first[0])
	assert.NotEqual(t, first[1], first[2])
	assert.Equal(t, first, ids())
}

func TestNumbersThatAScriptLeavesAloneKeepTheirDigits(t *testing.T) {
	chain := chainOf(t, transform(`const p = event.properties; p.items.shift(); p.copy = p.items[0].id; p.sum = p.price * 2; p.count = 1; return event`))
	e := track("Paid", `{"price":19.90,"one":1.0,"items":[{"id":9007199254740992},{"id":9007199254740993,"kg":2.50}]}`)
	require.Equal(t, step.Pass, chain.Run(e))
	assert.Equal(t, `{"price":19.90,"one":1.0,"items":[{"id":9007199254740993,"kg":2.50}],"copy":9007199254740993,"sum":39.8,"count":1}`, string(e.Get("properties")))

	chain = chainOf(t, transform(`event.seen = true; return event`))
	number := rapid.StringMatching(`-?(0|1|900719925474099[0-9]|[1-9][0-9]{0,25})(\.0{0,8}[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?`)
	rapid.Check(t, func(t *rapid.T) {
		properties := fmt.Sprintf(`{"a\"1":%s,"text":"1.0","list":[%s]}`, number.Draw(t, "a"), strings.Join(rapid.SliceOf(number).Draw(t, "list"), ","))
		e := track("Paid", properties)
		require.Equal(t, step.Pass, chain.Run(e))
		assert.Equal(t, properties, string(e.Get("properties")))
	})
}

func TestAFailureCostsOnlyItsOwnEventAndHoldsNoValue(t *testing.T) {
	for body, want := range map[string]string{
		`for (;;) try { for (;;); } catch {}`:                            "took over 50ms",
		`return (async () => { for (;;) await 0 })()`:                    "took over 50ms",
		`(function again() { Promise.resolve().then(again) })()`:         "took over 50ms",
		`for (;;) 'x'.repeat(4e6)`:                                       "took over 50ms",
		`/(a+)+$/.test('a'.repeat(50) + '!')`:                            "took over 50ms",
		`globalThis.kept = []; for (;;) kept.push(new ArrayBuffer(4e6))`: "fix.js: the script ",
		`(function down() { down() })()`:                                 "fix.js:2: InternalError: stack overflow",
		`JSON.parse('['.repeat(700000))`:                                 "stack overflow",
		`return new Promise(() => {})`:                                   "never settles",
		`event.properties.none.price`:                                    "fix.js:2: TypeError: cannot read property 'price' of undefined",
		`fetch('x')`:                                                     "'fetch' is not defined",
		`return import('os')`:                                            "ReferenceError",
		`throw new ValidationError('no price')`:                          "fix.js:2: ValidationError: no price",
		`throw new Error('bad ' + secret)`:                               "fix.js:2: Error, whose message",
		`throw secret`:                                                   "fix.js: Error",
		`throw {name: secret, message: secret, stack: secret}`:           "fix.js: Error",
		`null[secret]`:                                                   "TypeError, whose message",
		`JSON.parse(secret)`:                                             "SyntaxError, whose message",
		`event.self = event; return event`:                               "circular reference",
		`return secret`:                                                  "cannot be stored",
		`return () => 1`:                                                 "cannot be stored",
		`return {...event, type: secret}`:                                "cannot be stored",
		`return [event, {}]`:                                             "cannot be stored",
		`return Array(102).fill(event)`:                                  "100 more",
		`return {...event, big: 'x'.repeat(800000)}`:                     "768 KiB",
	} {
		chain := chainOf(t, transform(`const {secret} = event.properties; if (secret) { `+body+` } return event`))
		require.Equal(t, step.Pass, chain.Run(track("Paid", "{}")), body)
		bad := track("Paid", `{"secret":"MARKER"}`)
		bad.ReceivedAt++ // It is of another request.
		if strings.HasPrefix(want, "took over") {
			maxTime = realMaxTime
		}
		assert.Equal(t, step.Blocked, chain.Run(bad), body)
		maxTime = time.Minute
		assert.Contains(t, bad.BlockReason(), want, body)
		assert.NotContains(t, bad.BlockReason(), "MARKER", body)
		assert.Empty(t, bad.Extra(), body)
		assert.Equal(t, step.Pass, chain.Run(track("Paid", "{}")), body)
	}
}

func TestMemoryThatEarlierEventsFilledCostsNoEvent(t *testing.T) {
	chain := chainOf(t, `const kept = [];`+transform(`kept.push(new ArrayBuffer(1e6)); return event`))
	for range 40 {
		assert.Equal(t, step.Pass, chain.Run(track("Paid", "{}")))
	}
}

func TestAScriptIsPausedOnlyWhereItAlwaysReachesItsLimits(t *testing.T) {
	var b breaker
	now, stuck := time.Now(), track("Stuck", "{}")
	fail := func(times int) {
		for range times {
			now = now.Add(100 * time.Millisecond)
			b.noteLimit(stuck, now.Add(-100*time.Millisecond), now)
		}
	}
	fail(29)
	b.noteEnd(stuck, now)
	fail(29)
	assert.False(t, b.isPaused(stuck, now))
	fail(1)
	assert.True(t, b.isPaused(stuck, now))
	assert.False(t, b.isPaused(track("Paid", "{}"), now))
	assert.False(t, b.isPaused(stuck, now.Add(time.Second)))
}

func TestOneSendersEventsPauseTheScriptForNoOther(t *testing.T) {
	var b breaker
	now, honest := time.Now(), track("Paid", "{}")
	exhaust := func(e *step.Event) {
		e.ReceivedAt = 1
		b.noteLimit(e, now.Add(-patience), now)
		require.True(t, b.isPaused(e, now))
	}
	honest.ReceivedAt = 2
	exhaust(track("Paid", `{"large":"`+strings.Repeat("x", usualSize)+`"}`))
	assert.False(t, b.isPaused(honest, now), "by a large event")

	for i := range 2 * maxStreaks {
		exhaust(track(fmt.Sprint("Invented ", i), "{}"))
	}
	assert.False(t, b.isPaused(honest, now), "by invented names")

	b.noteEnd(honest, now)
	exhaust(track("Paid", "{}"))
	assert.False(t, b.isPaused(honest, now), "by an event of its name")
}

func TestASourceDoesNotWaitForAnothersEngines(t *testing.T) {
	built, err := build(t, transform(`return event`), step.Scope{})
	require.NoError(t, err)
	busy := built.(*script).poolOf("app")
	for range cap(busy.engines) {
		<-busy.engines
	}
	assert.Equal(t, step.Pass, step.Of(&step.Named{Action: built}).Run(track("Paid", "{}")))
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	for source, want := range map[string]string{
		transform("let a;\nreturn event +* 1"):        "fix.js:3: SyntaxError",
		"function onTrack() {\n\nif (":                "fix.js:3: SyntaxError",
		"\nmissing();\n" + transform(""):              "fix.js:2: ReferenceError: 'missing' is not defined",
		"\nmissing();\nfunction onTrack() {}":         "fix.js:2: ReferenceError",
		"import x from './lib.js';\n" + transform(""): "could not load module",
		"export function transformBatch(events) {}":   "defines neither transformEvent",
	} {
		_, err := build(t, source, step.Scope{})
		assert.ErrorContains(t, err, want, source)
	}
	_, err := build(t, transform(""), step.Scope{AtSink: true})
	assert.ErrorContains(t, err, "not for a sink")
}

func BenchmarkSetOneProperty(b *testing.B) {
	chain, lines := chainOf(b, transform(`event.properties.seen = true; return event`)), testbed.MixedEvents(2000, "")
	var e step.Event
	var line []byte
	for i := 0; b.Loop(); i++ {
		line = append(append(line[:0], strings.TrimSuffix(lines[i%len(lines)], "}")...), `,"receivedAt":"2026-11-03T20:41:55.000Z","sourceName":"web"}`...)
		e.Reset(line, 0)
		if chain.Run(&e) != step.Pass {
			b.Fatal(e.BlockReason())
		}
	}
}
