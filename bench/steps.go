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
	{"steps-script", "mixed batches through a script that sets one property, beside none", compareScript},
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

// compareScript has no least ratio, since its figure is the events a CPU-second themselves.
func compareScript(b *B) {
	file := testbed.WriteFile(b, b.TempDir(), "set.js", "export function transformEvent(event) { event.properties.seen = true; return event }")
	mixedShape.compareSettings(fmt.Sprintf("%s, steps: [{script: %q}]}", strings.TrimSuffix(plainIngest, "}"), file), 0)(b)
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
