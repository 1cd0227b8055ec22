package steps_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/edit"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

const (
	head = `{"type":"track","event":"E","userId":"u","messageId":"m",`
	tail = `"timestamp":"2026-03-01T09:00:00.000Z","receivedAt":"2026-03-01T09:00:01.000Z","sourceName":"web"}`
)

func stored(members string) string { return head + members + "," + tail }

type settings struct {
	Steps   steps.List     `yaml:"steps"`
	Privacy privacy.Config `yaml:"privacy"`
	rules   *privacy.Rules
}

func check(t testing.TB, text string) (*settings, error) {
	s, doc := new(settings), config.New("file", "", func(string) (string, bool) { return "7", true })
	require.NoError(t, doc.Decode([]byte(text), s))
	s.Steps.Check(doc.Root().Key("steps"), "ingest", step.Scope{})
	s.Privacy.Check(doc.Root().Key("privacy"), &privacy.Config{HashKey: "key"})
	var err error
	s.rules, err = privacy.Compile([]*privacy.Config{&s.Privacy})
	require.NoError(t, err)
	s.Steps.CheckPrivacy("ingest", s.rules.AtIntake(), &s.Privacy)
	return s, doc.Err()
}

func load(t *testing.T, list string) steps.List {
	s, err := check(t, "steps: "+list)
	require.NoError(t, err, list)
	return s.Steps
}

// run also returns what the steps have said.
func run(chain step.Chain, line string) (e *step.Event, verdict step.Verdict, notes string) {
	e = &step.Event{Trace: func(n step.Note) { notes += fmt.Sprintf("%s %s;", n.Step.Name, n.Outcome) }}
	e.Reset([]byte(line), 0)
	verdict = chain.Run(e)
	return e, verdict, notes
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	for mistake, message := range map[string]string{
		`{name: x}`:                                    "needs an action",
		`{discard: true, remove: [a]}`:                 "make a step of each",
		`{discard: false}`:                             "must be true",
		`{set: }`:                                      "needs a value",
		`{set: [a]}`:                                   "must be a group of paths",
		`{sett: {a: 1}}`:                               `did you mean "set"`,
		`{name: first, discard: true}`:                 "used twice",
		`{set: {$.messageId: x}}`:                      "own messageId",
		`{set: {$._blocked.reason: x}}`:                "own _blocked",
		`{set: {$.type: click}}`:                       "no valid event",
		`{set: {$.timestamp: soon}}`:                   "no valid event",
		`{cast: {$..receivedAt: number}}`:              "own receivedAt",
		`{cast: {a: int}}`:                             "must be one of",
		`{move: {a: $.sourceName}}`:                    "own sourceName",
		`{move: {$.type: a}}`:                          "own type",
		`{move: {$..a: b}}`:                            "between two paths of keys",
		`{move: {a: $.a}}`:                             "where it is",
		`{remove: [$..timestamp]}`:                     "own timestamp",
		`{remove: [$]}`:                                "path of a value",
		`{remove: []}`:                                 "must list paths",
		`{if: , discard: true}`:                        "must map paths",
		`{if: {}, discard: true}`:                      "must map paths",
		`{if: {"$.a[": 1}, discard: true}`:             "must be a path",
		`{if: {a: {over: 1}}, discard: true}`:          "{above: NUMBER}",
		`{if: {a: []}, discard: true}`:                 "nothing matches",
		`{unless: {$.userId: 5}, discard: true}`:       "quote it",
		`{if: {a: {above: 2, below: 1}}, remove: [a]}`: "no number is both",
	} {
		_, err := check(t, "steps:\n  - {name: first, remove: [a]}\n  - "+mistake+"\nprivacy: {drop: [$..a]}")
		assert.ErrorContains(t, err, message, mistake)
		assert.ErrorContains(t, err, "file:3: steps[1]", mistake)
	}
}

func TestWhatStepsMakeOfAnEvent(t *testing.T) {
	deep := strings.Repeat("[", event.MaxDepth-1) + strings.Repeat("]", event.MaxDepth-1)
	for _, c := range []struct{ list, before, after, notes string }{
		{`[{set: {p.a: 0123, p.b: 1.50, p.c: "2", p.d: "${N}", p.e: {z: [~], y: True}}}]`, `"p":{}`,
			stored(`"p":{"a":"0123","b":1.50,"c":"2","d":"7","e":{"z":[null],"y":true}}`), "set-1 changed;"},
		{`[{set: {p: 1}}]`, `"p":1`, stored(`"p":1`), ""},
		{`[{set: {p.a: 1, q: 2}}]`, `"p":"text"`, stored(`"p":"text","q":2`), "set-1 changed;set-1 failed;"},
		{`[{name: n, cast: {p: number}}]`, `"p":" 1"`, stored(`"p":" 1"`), "n failed;"},
		{`[{cast: {p: string}}]`, `"p":{"email":"e"}`, stored(`"p":{"email":"e"}`), "cast-1 failed;"},
		{`[{if: {p: 9007199254740993}, discard: true}]`, `"p":9007199254740992`, stored(`"p":9007199254740992`), ""},
		{`[{if: {p: 'a\*'}, remove: [p]}]`, `"p":"ab"`, stored(`"p":"ab"`), ""},
		{`[{move: {id: userId}}]`, `"id":42`, `{"type":"track","event":"E","messageId":"m","userId":"42",` + tail, "move-1 changed;"},
		{`[{remove: [userId]}]`, `"p":1`, `{"type":"track","event":"E","messageId":"m","p":1,"anonymousId":"anonymous",` + tail, "remove-1 changed;"},
		// A change that leaves no valid event is taken back, and that step's alone.
		{`[{set: {q: 1}}, {move: {q: r, p: type}}]`, `"p":"secret"`, stored(`"p":"secret","q":1`), "set-1 changed;move-2 failed;"},
		{`[{move: {p: q.r}}]`, `"q":{},"p":` + deep, stored(`"q":{},"p":` + deep), "move-1 failed;"},
		{`[{set: {"p[*]": ` + strings.Repeat("x", 1000) + `}}]`, `"p":[0` + strings.Repeat(",0", 1000) + `]`, stored(`"p":[0` + strings.Repeat(",0", 1000) + `]`), "set-1 failed;"},
	} {
		e, verdict, notes := run(load(t, c.list).Chain(), stored(c.before))
		assert.Equal(t, step.Pass, verdict, c.list)
		assert.Equal(t, c.after, string(e.Line), c.list)
		assert.Equal(t, c.notes, notes, c.list)
	}
}

func TestAMoveOutOfTheReachOfPrivacyIsRefused(t *testing.T) {
	for _, c := range []struct {
		rules, move string
		isRefused   bool
	}{
		{`{hash: [$.traits.email]}`, `$.traits.email: $.traits.contact`, true},
		{`{hash: [$.traits.email]}`, `$.traits: $.properties.user`, true},
		{`{drop: [$.traits]}`, `$.traits.a.b: $.properties.b`, true},
		{`{drop: [$..email]}`, `$.traits.email: $.traits.contact`, true},
		{`{drop: ["$.p[2].email"]}`, `"$.p[*].email": "$.p[*].contact"`, true},
		{`{drop: [$..token]}`, `$.context.page.url: $.properties.link`, true},
		{`{drop: [$.traits.first_name]}`, `$.context.traits.firstName: $.context.traits.given`, true},
		{`{drop: [$..first_name]}`, `$.traits.firstName: $.traits.first_name`, false},
		{`{ip: mask}`, `$.context.ip: $.properties.address`, true},
		{`{ip: drop}`, `$.context: $.properties.context`, true},
		{`{hash: [userId]}`, `$.userId: $.anonymousId`, true},
		{`{drop: [$..email]}`, `$.traits.email: $.properties.email`, false},
		{`{hash: [$.traits.email]}`, `$.properties.mail: $.traits.email`, false},
		{`{hash: [$.traits.email], ip: mask}`, `$.properties.sku: $.properties.id`, false},
	} {
		_, err := check(t, fmt.Sprintf("privacy: %s\nsteps: [{move: {%s}}]", c.rules, c.move))
		if c.isRefused {
			assert.ErrorContains(t, err, "file:2: steps[0].move.", "%v", c)
		} else {
			assert.NoError(t, err, "%v", c)
		}
	}
}

func TestAMoveOutOfTheReachOfErasureIsRefused(t *testing.T) {
	for move, isRefused := range map[string]bool{
		`$.userId: $.properties.user`:          true,
		`anonymousId: context.anonymousId`:     true,
		`$.previousId: $.was`:                  true,
		`$.userId: $.userId.id`:                true,
		`userId: previousId, previousId: was`:  true,
		`$.userId: $.anonymousId`:              false,
		`$.anonymousId: $.userId`:              false,
		`$.properties.userId: $.userId`:        false,
		`$.properties.userId: $.properties.by`: false,
		`"$.p[*].userId": "$.p[*].by"`:         false,
	} {
		_, err := check(t, "steps: [{move: {"+move+"}}]")
		if isRefused {
			assert.ErrorContains(t, err, "where erasure would not find the event; leave it in", move)
		} else {
			assert.NoError(t, err, move)
		}
	}
}

type stepFunc func(*step.Event) step.Verdict

func (f stepFunc) Apply(e *step.Event) step.Verdict { return f(e) }

func named(f stepFunc) step.Chain { return step.Of(&step.Named{Name: "own", Action: f}) }

// blockAll blocks the events of that name.
func blockAll(name string) step.Chain {
	return named(func(e *step.Event) step.Verdict {
		if string(e.Text("event")) == name {
			return e.Block(`a "reason"`)
		}
		return step.Pass
	})
}

func TestABlockedEventIsAsItCameLessWhatWouldHaveBeenHidden(t *testing.T) {
	s, err := check(t, `
privacy: {hash: [$.traits.email], drop: [$.traits.phone], ip: mask}
steps:
  - {set: {properties.added: 1}}
  - {if: {event: never}, remove: [properties.debug, traits.note]}
  - {move: {properties.mail: properties.next}}
  - {move: {properties.next: traits.email, properties.user: traits}}`)
	require.NoError(t, err)
	chain := step.Join(s.Steps.Chain(), blockAll("E"), s.rules.AtIntake()).WhenBlocked(step.Of(edit.ForBlocked(s.Steps.Built(), s.rules)))
	e, verdict, _ := run(chain, stored(`"properties":{"debug":"SECRET","mail":"SECRET","user":{"phone":"SECRET","note":"SECRET","age":3},`+
		`"wrapped":{"traits":{"email":"SECRET"},"context":{"ip":"10.1.2.3"}}}`))
	require.Equal(t, step.Blocked, verdict)
	hash := gjson.GetBytes(e.Line, "properties.mail").Raw
	assert.Len(t, hash, 66)
	assert.Equal(t, strings.Replace(stored(`"properties":{"mail":`+hash+`,"user":{"age":3},"wrapped":{"traits":{"email":`+hash+`},"context":{"ip":"10.1.2.0"}}}`),
		`,"sourceName"`, `,"_blocked":{"reason":"a \"reason\""},"sourceName"`, 1), string(e.Line))
	assert.True(t, e.Line.IsBlocked())
	assert.False(t, event.Line(stored(`"_blocked":{"reason":"a sender's, stored by an earlier release"}`)).IsBlocked())

	e, _, _ = run(load(t, `[{set: {event: F}}]`).Chain(), string(e.Line))
	assert.True(t, e.Line.IsBlocked(), "a sink's step took the mark off")
}

func TestOneEventBecomesSeveral(t *testing.T) {
	split := named(func(e *step.Event) step.Verdict {
		for _, name := range []string{"A", "B"} {
			require.NoError(t, e.Add(fmt.Appendf(nil, `{ "event": %q, "userId": 1, "messageId": "own", "sourceName": "other" }`, name)))
		}
		require.Error(t, e.Add([]byte(`{"event":"no user"}`)))
		return step.Pass
	})
	family := func(later step.Chain) (lines []string) {
		e, verdict, _ := run(step.Join(load(t, `[{set: {early: 1}}]`).Chain(), split, later), stored(`"p":1`))
		for _, line := range append([][]byte{e.Line}, e.Extra()...) {
			lines = append(lines, gjson.GetBytes(line, `[event,early,late,sourceName,_blocked.reason]`).Raw)
			if verdict == step.Pass && !strings.Contains(string(line), `"event":"E"`) {
				assert.Regexp(t, `"messageId":"[0-9a-f-]{36}",.*"timestamp":"2026-03-01T09:00:00.000Z"`, string(line))
			}
		}
		return lines
	}
	assert.Equal(t, []string{`["E",1,2,"web"]`, `["A",2,"web"]`, `["B",2,"web"]`}, family(load(t, `[{set: {late: 2}}]`).Chain()))
	assert.Equal(t, []string{`["B","web"]`}, family(load(t, `[{unless: {event: B}, discard: true}]`).Chain()))
	assert.Equal(t, []string{`["E","web","a \"reason\""]`}, family(blockAll("B")), "only the first is kept, as it came")

	first, _, _ := run(split, stored(`"p":1`))
	again, _, _ := run(split, stored(`"p":1`))
	assert.Equal(t, first.Extra(), again.Extra())
	assert.NotEqual(t, gjson.GetBytes(first.Extra()[0], "messageId").Str, gjson.GetBytes(first.Extra()[1], "messageId").Str)
}
