package main

import (
	"fmt"
	"maps"
	"strings"

	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

var planBenchmarks = []benchmark{
	{"plan-types", "mixed batches under a plan that types and requires every property of all 60 kinds, beside none", comparePlan(0.5, nil)},
	{"plan-values", "the same with a minimum for every number and a pattern for every text", comparePlan(0, map[string]schema{
		"number": {"minimum": 0}, "string": {"pattern": "^[a-z0-9 ]+$"},
	})},
}

type schema = map[string]any

// comparePlan blocks whatever departs from the plan, so the count of archived events shows that all conformed.
// more has further keywords for each type.
func comparePlan(least float64, more map[string]schema) func(*B) {
	return func(b *B) {
		kinds := schema{}
		for _, event := range mixedEvents() {
			properties, required := schema{}, []string{}
			for key, value := range gjson.Get(event, "properties").ForEach {
				property := schema{"type": rawjson.TypeOf(value.Raw)}
				maps.Copy(property, more[rawjson.TypeOf(value.Raw)])
				properties[key.Str], required = property, append(required, key.Str)
			}
			kinds[gjson.Get(event, "event").Str] = schema{"properties": properties, "required": required}
		}
		file := testbed.WriteFile(b, b.TempDir(), "plan.json", string(route.Marshal(schema{"events": kinds})))
		plan := fmt.Sprintf("bench, plan: {file: %q, unplanned_events: block, unplanned_properties: omit, violations: block}", file)
		mixedShape.compareSettings(strings.Replace(plainIngest, "bench", plan, 1), least)(b)
	}
}
