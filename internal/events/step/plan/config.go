package plan

import (
	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health"
)

// What a control can do.
const (
	Allow = "allow"
	Omit  = "omit"
	Block = "block"
)

// Controls say what becomes of events that depart from the plan.
type Controls struct {
	// UnplannedEvents is `allow` or `block`, for a track whose exact name is not in the plan.
	UnplannedEvents string `yaml:"unplanned_events"`
	// UnplannedProperties is `allow` or `omit`, for a planned event's property or trait that the plan does not list.
	// An inner object is left whole if the plan lists none of its properties, or gives it `additionalProperties`.
	UnplannedProperties string `yaml:"unplanned_properties"`
	// Violations is `allow`, `omit` for the offending property, or `block` for the whole event. A missing property, or
	// a field outside `properties` and `traits`, cannot be omitted.
	Violations string `yaml:"violations"`
}

// Config is a source's `plan`. A nil *Config is a source without one.
type Config struct {
	// File holds the plan, in up to 64 MiB of Hotpath's YAML, Segment's rules or Typewriter's `plan.json`. It is
	// required, and a reload reads it again.
	File     string `yaml:"file"`
	Controls `yaml:",inline"`

	// Contents lets a reload notice that the file has changed under its name.
	Contents config.Fingerprint `diff:"file (its contents)"`
	enforcer *enforcer
	named    *step.Named
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() { c.Controls = Controls{Allow, Allow, Allow} }

// Check validates the settings, and reads the plan.
func (c *Config) Check(at config.Place, source string, hides Hider) {
	config.OneOf(at.Key("unplanned_events"), c.UnplannedEvents, Allow, Block)
	config.OneOf(at.Key("unplanned_properties"), c.UnplannedProperties, Allow, Omit)
	config.OneOf(at.Key("violations"), c.Violations, Allow, Omit, Block)
	if c.File == "" {
		at.Key("file").Failf("is required; `hotpath plan init` writes one")
		return
	}
	c.File = at.Path(c.File)
	plan, contents, err := Load(c.File)
	if err != nil {
		at.Key("file").Failf("%v", err)
		return
	}
	c.Contents = contents
	c.enforcer = &enforcer{Controls: c.Controls, plan: plan, source: source, hidden: hidden{beforeSpool: hides}}
	c.named = &step.Named{Name: "plan", Owner: "source " + source, Action: c.enforcer}
}

// HideForSinks keeps out of the findings the keys that a sink's rules hide, since that sink gets the findings too.
func (c *Config) HideForSinks(hides Hider) {
	if c.Plan() != nil {
		c.enforcer.hidden.atSinks = hides
	}
}

// Plan is nil unless the settings have passed Check.
func (c *Config) Plan() *Plan {
	if c == nil || c.enforcer == nil {
		return nil
	}
	return c.enforcer.plan
}

// Chain has the step that enforces the plan.
func (c *Config) Chain() step.Chain {
	if c.Plan() == nil {
		return step.Chain{}
	}
	return step.Of(c.named)
}

// CountIn has the step and the violations counted from now on.
func (c *Config) CountIn(steps *prometheus.CounterVec, counts *Counts) {
	if c.Plan() != nil {
		c.named.CountIn(steps, c.enforcer.source)
		c.enforcer.counts.Store(counts.of(c.enforcer.source, c.enforcer.plan))
	}
}

// Assess reports a rise in violations. It is for settings that are counted.
func (c *Config) Assess(a *health.Assessment) {
	if c.Plan() != nil {
		c.enforcer.counts.Load().assess(a, c.enforcer.source)
	}
}
