package plan_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/plan"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/health/healthtest"
	"hotpath/internal/platform/jsonpath"
)

func write(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "plan")
	require.NoError(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func load(t *testing.T, file string) *plan.Plan {
	p, _, err := plan.Load(file)
	require.NoError(t, err)
	return p
}

func eventOf(members string) *step.Event {
	e := new(step.Event)
	e.Reset([]byte(`{"userId":"u","messageId":"m",`+members+`,"timestamp":"2026-03-01T09:00:00.000Z","receivedAt":"2026-03-01T09:00:00.000Z","sourceName":"web"}`), 0)
	return e
}

func track(name, properties string) string {
	return fmt.Sprintf(`"type":"track","event":%q,"properties":%s`, name, properties)
}

func check(p *plan.Plan, members string) (descriptions []string) {
	_, found := p.Check(eventOf(members))
	for _, v := range found {
		descriptions = append(descriptions, v.Description)
	}
	return descriptions
}

// enforce returns settings under which privacy drops properties.secret.
func enforce(t *testing.T, text, controls string) *plan.Config {
	doc, c := config.New("hotpath.yaml", "", nil), new(plan.Config)
	require.NoError(t, doc.Decode(fmt.Appendf(nil, "{file: %q, %s}", write(t, text), controls), c))
	c.Check(doc.Root(), "web", func(at jsonpath.Location) bool { return slices.Contains(at, any("secret")) })
	require.NoError(t, doc.Err())
	return c
}

func TestTheThreeFormatsMeanTheSame(t *testing.T) {
	for _, name := range []string{"segment.json", "typewriter.json", "own.yaml"} {
		text, err := os.ReadFile("testdata/" + name)
		require.NoError(t, err)
		p := load(t, write(t, "\ufeff"+strings.ReplaceAll(string(text), "\n", "\r\n")))
		assert.Empty(t, check(p, track("Paid", `{"price":1.5,"id":"a"}`)), name)
		assert.Empty(t, check(p, `"type":"page","properties":{"a":1}`), name)
		assert.Equal(t, []string{"properties.price must be number, not string"}, check(p, track("Paid", `{"price":"1"}`)), name)
		assert.Equal(t, []string{"properties.price is required", "properties.x is not in the plan"}, check(p, track("Paid", `{"x":1}`)), name)
		assert.Len(t, check(p, `"type":"track","event":"Paid"`), 1, name)
		assert.Equal(t, []string{"the event is not in the plan"}, check(p, track("paid", `{}`)), name)
	}
}

func TestSegmentsVersionsAndCommonRuleApply(t *testing.T) {
	p := load(t, "testdata/segment.json")
	assert.Empty(t, check(p, track("Paid", `{"total":1,"app":"a"}`)+`,"context":{"protocols":{"event_version":2}}`))
	assert.Empty(t, check(p, track("Paid", `{"price":1}`)+`,"context":{"protocols":{"event_version":9}}`))
	assert.Equal(t, []string{"context.locale must be string, not number"}, check(p, `"type":"page","context":{"locale":1}`))
	assert.Equal(t, []string{"traits.age must be integer, not number"}, check(p, `"type":"identify","traits":{"age":1.5}`))
}

func TestAMistakeInAPlanIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"":                                   "has no rules",
		"event: {}":                          `did you mean "events"`,
		"events:\n  A: {}\n  B: {price: {}}": ":3: events.B: price is no keyword",
		"events: {A: {properties: {p: {type: int}}}}":                    "events.A: is not a valid JSON Schema: at '/properties/p/type'",
		"events: {A: {properties: {p: {pattern: '('}}}}":                 "events.A: is not a valid JSON Schema: at '/properties/p/pattern'",
		"events: {A: {$ref: other.json}}":                                "refers to other.json",
		`{"rules":[],"pagination":{"next":"x"}}`:                         "has only some of the plan's rules",
		"{\"rules\":[\n{\"key\":1}]}":                                    ":2: not a list of Segment's rules",
		`[{"key":"A","type":"TRACK"}]`:                                   "rule 1 (A) must be a JSON Schema",
		`{"rules":[{"key":"A","type":"EVENT","jsonSchema":{"id":"a"}}]}`: `has the type "EVENT"`,
	} {
		_, _, err := plan.Load(write(t, text))
		assert.ErrorContains(t, err, want, text)
	}
}

const shop = `
events:
  Paid:
    required: [id]
    properties:
      price: {type: number, minimum: 0}
      tags: {items: {enum: [a, b]}}
      ship: {properties: {city: {type: string}}}
      free: {type: object}
      secret: {additionalProperties: {type: number}}
`

func TestTheControlsAllowOmitOrBlock(t *testing.T) {
	const sent = `{"extra":1,"price":-1,"tags":["a","c"],"ship":{"city":"x","zip":1},"free":{"a":1},"last":1}`
	for controls, want := range map[string]string{
		"violations: allow":                            `[` + sent + `]`,
		"unplanned_properties: omit":                   `[{"price":-1,"tags":["a","c"],"ship":{"city":"x"},"free":{"a":1}},["extra","ship.zip","last"]]`,
		"unplanned_properties: omit, violations: omit": `[{"ship":{"city":"x"},"free":{"a":1}},["extra","ship.zip","last"],["price","tags"]]`,
	} {
		e := eventOf(track("Paid", sent) + `,"context":{"protocols":{"event_version":1,"omitted":["forged"]}}`)
		require.Equal(t, step.Pass, enforce(t, shop, controls).Chain().Run(e))
		assert.Equal(t, want, gjson.GetBytes(e.Line, "[properties,context.protocols.omitted,context.protocols.omitted_on_violation]").Raw)
		assert.JSONEq(t, `["web",1,[
			{"type":"Invalid Value","field":"properties.price","description":"properties.price does not meet the plan's minimum"},
			{"type":"Invalid Value","field":"properties.tags[*]","description":"properties.tags[*] does not meet the plan's enum"},
			{"type":"Required","field":"properties.id","description":"properties.id is required"}]]`,
			gjson.GetBytes(e.Line, "context.protocols.[sourceId,event_version,violations]").Raw)
	}

	strict := enforce(t, shop, "unplanned_events: block, violations: block").Chain()
	for members, reason := range map[string]string{
		track("Paid", `{"id":1,"extra":1}`): "", `"type":"identify"`: "",
		track("Paid", `{"price":"1"}`):                    "properties.price must be number, not string; properties.id is required",
		track("Segment Consent Preference Updated", `{}`): "",
		track("Other", `{}`):                              "the event is not in the plan",
	} {
		e := eventOf(members)
		came := string(e.Line)
		assert.Equal(t, reason != "", strict.Run(e) == step.Blocked)
		assert.Equal(t, reason, gjson.GetBytes(e.Line, "_blocked.reason").Str)
		assert.Equal(t, came, string(e.Line.AppendWithout(nil, "_blocked")))
	}
}

func TestFindingsHoldNoValueAndNoHiddenKey(t *testing.T) {
	e := eventOf(track("Paid", `{"id":1,"tags":["PLANTED"],"secret":{"PLANTED":"x"},"ship":{"secret":1,"planted@example.com":1}}`))
	enforce(t, shop, "unplanned_properties: omit").Chain().Run(e)
	found := gjson.GetBytes(e.Line, "context.protocols")
	assert.Equal(t, `[["properties.tags[*]","properties.secret"],["ship.*"]]`, found.Get("[violations.#.field,omitted]").Raw)
	assert.NotContains(t, strings.ToUpper(found.Raw), "PLANTED")
}

func TestWhatPrivacyDidToABlockedEventDoesNotBlockItAgain(t *testing.T) {
	const text = "events: {Paid: {required: [secret, id], properties: {secret: {type: number}}}}"
	chain := enforce(t, text, "violations: block").Chain()
	for properties, want := range map[string]step.Verdict{`{"id":1}`: step.Pass, `{"id":1,"secret":"a hash"}`: step.Pass, `{}`: step.Blocked} {
		assert.Equal(t, step.Blocked, chain.Run(eventOf(track("Paid", properties))), properties)
		imported := eventOf(track("Paid", properties))
		imported.MayBeHashed = true
		assert.Equal(t, want, chain.Run(imported), properties)
	}
}

func TestAHugeEventIsMendedWithBoundedFindings(t *testing.T) {
	var keys strings.Builder
	for i := range 30_000 {
		fmt.Fprintf(&keys, `"k%d":1,`, i)
	}
	e := eventOf(track("Paid", `{`+keys.String()+`"id":1,"price":1e999999,"tags":[`+strings.Repeat("0,", 30_000)+`0]}`))
	enforce(t, shop, "unplanned_properties: omit, violations: omit").Chain().Run(e)
	assert.Equal(t, `[{"id":1,"price":1e999999},50,1]`, gjson.GetBytes(e.Line, "[properties,context.protocols.omitted.#,context.protocols.violations.#]").Raw)
}

func counted(t *testing.T) (registry *prometheus.Registry, send func(n int, members string), assess func(*health.Assessment)) {
	registry, c := prometheus.NewRegistry(), enforce(t, shop, "unplanned_properties: omit")
	c.CountIn(prometheus.NewCounterVec(prometheus.CounterOpts{Name: "steps"}, []string{"source", "step", "outcome"}), plan.NewCounts(registry))
	send = func(n int, members string) {
		for range n {
			c.Chain().Run(eventOf(members))
		}
	}
	return registry, send, c.Assess
}

func TestInventedNamesCrowdNoViolationOutOfTheMetric(t *testing.T) {
	registry, send, _ := counted(t)
	for i := range 1000 {
		send(1, track(fmt.Sprint("junk", i), "{}"))
		send(1, track("Paid", fmt.Sprintf(`{"id":1,"junk%d":1}`, i)))
	}
	send(3, track("Paid", `{}`))
	families, err := registry.Gather()
	require.NoError(t, err)
	series := map[string]float64{}
	for _, m := range families[0].GetMetric() {
		series[m.GetLabel()[0].GetValue()+" "+m.GetLabel()[1].GetValue()] = m.GetCounter().GetValue()
	}
	assert.Len(t, series, 203)
	assert.Equal(t, []float64{3, 900, 900}, []float64{series["Paid properties.id"], series["Paid (other)"], series["(other) (other)"]})
}

func TestARiseIsAFindingAndTheUsualShareIsNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, send, assess := counted(t)
		minutes := func(n, violating int) (findings []string) {
			for range n {
				send(100-violating, track("Paid", `{"id":1}`))
				send(violating, track("Paid", `{}`))
				findings = healthtest.Findings(assess)
				time.Sleep(time.Minute)
			}
			return findings
		}
		assert.Empty(t, minutes(30, 10))
		assert.Equal(t, []string{"warning PlanViolationsRising web"}, minutes(2, 50))
		assert.Contains(t, healthtest.Report(assess).Findings[0].Message, "such as “Paid”, where properties.id is required")
		assert.Empty(t, minutes(11, 10))
	})
}
