package main

import "strings"

var stepBenchmarks = []benchmark{
	{"steps-seldom", "mixed batches through three steps that seldom match, beside none", mixedShape.compareSettings(seldomSteps, 0.8)},
	{"steps-privacy", "mixed batches under privacy rules, beside none", personalMixedShape.compareSettings(privateIngest, 0.7)},
}

// seldomSteps look at the event's name, into its properties, and into its context.
var seldomSteps = strings.TrimSuffix(plainIngest, "}") + `, steps: [
  {if: {$.event: Checkout Begun}, set: {$.event: Checkout Started}},
  {move: {$.properties.sku: $.properties.product_id}},
  {remove: [$.properties.debug, $.context.page.debug]}]}`

var personalMixedShape = ingestShape{"/v1/batch", 50, 100, func() []string { return madePersonal(mixedEvents()) }}

// compareSettings runs this build twice at once, with the settings and with plain ones. It fails below least.
func (s ingestShape) compareSettings(settings string, least float64) func(*B) {
	return func(b *B) {
		with, without := build{"with", newBuild(b)}, build{"without", newBuild(b)}
		prepare := map[build]func(*B, build) job{with: s.intake(settings)(b, with), without: s.intake(plainIngest)(b, without)}
		sideBySide(b, without, with, least, func(b *B, side build) job { return prepare[side](b, side) })
	}
}
