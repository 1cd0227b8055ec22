package ingest

import (
	"hotpath/internal/events/sink"
	"hotpath/internal/events/step/plan"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// checkPlans reads each source's plan. The privacy rules have been compiled.
func (c *Config) checkPlans(at config.Place) {
	for i, source := range c.Sources {
		if at := at.Index(i).Key("plan"); at.IsSet() && source.Plan != nil {
			source.Plan.Check(at, source.Name, func(key jsonpath.Location) bool { return c.HidesKey(source.Name, key) })
		}
	}
}

// PlanOf returns nil for a source without a plan.
func (c *Config) PlanOf(source string) *plan.Config {
	for i := range c.Sources {
		if c.Sources[i].Name == source {
			return c.Sources[i].Plan
		}
	}
	return nil
}

// Declared has what each source's plan declares, as it will be after privacy here and at a sink.
func (c *Config) Declared(atSink *privacy.Config) map[string][]sink.Declared {
	declared := map[string][]sink.Declared{}
	for _, source := range c.SourceNames() {
		if p := c.PlanOf(source).Plan(); p != nil {
			later, _ := privacy.Compile([]*privacy.Config{atSink}) // The sink's own check reports a mistake.
			declared[source] = p.Declared(func(key jsonpath.Location) bool { return c.HidesKey(source, key) || later.HidesKey(key) })
		}
	}
	return declared
}
