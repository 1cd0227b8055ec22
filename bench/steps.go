package main

import (
	"fmt"
	"strings"

	"hotpath/internal/testbed"
)

var stepBenchmarks = []benchmark{
	{"steps-seldom", "mixed batches through three steps that seldom match, beside none", mixedShape.compareSettings(seldomSteps, 0.8)},
	{"steps-enrich", "mixed batches through user_agent, campaign and bots, beside none", mixedShape.compareSettings(enrichingSteps, 0.6)},
	{"steps-new-agents", "the same if every user agent is new", newAgentsShape.compareSettings(enrichingSteps, 0.3)},
	{"steps-script", "mixed batches through a script that sets one property, on one core", measureScript},
	{"steps-privacy", "mixed batches under privacy rules, beside none", personalMixedShape.compareSettings(privateIngest, 0.7)},
}

// seldomSteps look at the event's name, into its properties, and into its context.
var seldomSteps = strings.TrimSuffix(plainIngest, "}") + `, steps: [
  {if: {$.event: Checkout Begun}, set: {$.event: Checkout Started}},
  {move: {$.properties.sku: $.properties.product_id}},
  {remove: [$.properties.debug, $.context.page.debug]}]}`

var enrichingSteps = strings.TrimSuffix(plainIngest, "}") + ", steps: [{user_agent: true}, {campaign: true}, {bots: tag}]}"

var newAgentsShape = ingestShape{"/v1/batch", 50, 100, func() []string {
	events := mixedEvents()
	for i := range events {
		events[i] = strings.Replace(events[i], " Version/", fmt.Sprintf(" Safari/%d.%s Version/", i, idSlot), 1)
	}
	return events
}}

// measureScript counts what is archived. At this rate, the batches that the load's end cuts off are a large part.
func measureScript(b *B) {
	h := testbed.NewHotpathOf(b, newBuild(b), strings.TrimSuffix(plainIngest, "}")+", steps: [{script: set.js}]}")
	testbed.WriteFile(b, h.Command.Dir, "set.js", "export function transformEvent(event) { event.properties.seen = true; return event }")
	h.Command.CPUs = serverCPU
	acked, _ := mixedShape.load(b, "script", h.Start().Process, h.URL)
	lines := h.Archived()
	if len(lines) < max(acked, 1) || !strings.Contains(lines[0], `"seen":true`) {
		b.Fatalf("%d events were acknowledged, and the script did not pass them all", acked)
	}
	b.Logf("%.0f events a CPU-second", float64(len(lines))/h.CPUTime().Seconds())
}

var personalMixedShape = ingestShape{"/v1/batch", 50, 100, func() []string { return madePersonal(mixedEvents()) }}

// compareSettings runs this build twice at once, with the settings and with plain ones. It fails below least.
func (s ingestShape) compareSettings(settings string, least float64) func(*B) {
	return func(b *B) {
		with, without := build{"with", newBuild(b)}, build{"without", newBuild(b)}
		prepare := map[build]func(*B, build) job{with: s.intake(settings)(b, with), without: s.intake(plainIngest)(b, without)}
		sideBySide(b, without, with, least, func(b *B, side build) job { return prepare[side](b, side) })
	}
}
