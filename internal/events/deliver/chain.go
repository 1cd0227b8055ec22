package deliver

import (
	"fmt"
	"slices"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

// sinkChain is the order of the steps at a sink. The choice comes first, so that an erasure does not
// change which events count towards a batch.
func sinkChain(choice step.Chain, erasure step.Erasure, own steps.List, rules *privacy.Rules) step.Chain {
	return step.Join(choice, erasure.Around(step.Join(own.Chain(), rules.AtSink())))
}

// byBlocking chooses either the blocked events or the others. While the filters disagree on that, each
// chooses for its own records.
func byBlocking(filters filter.History) step.Chain {
	switch {
	case slices.ContainsFunc(filters.Earlier, func(e filter.Earlier) bool { return e.Filter.Blocked != filters.Latest.Blocked }):
		return step.Chain{}
	case filters.Latest.Blocked:
		return step.Of(step.OnlyBlocked{})
	}
	return step.Of(step.Unblocked{})
}

// KeepsBlocked reports whether the sink gets every blocked event of a source, as it was stored.
func (c *Config) KeepsBlocked(source string) bool {
	rest := c.Filter
	rest.Sources = nil
	return config.Same(&rest, &filter.Config{Blocked: true}) && c.takes(source) && len(c.Steps) == 0 && c.MaxBacklog == 0
}

func (c *Config) takes(source string) bool {
	return len(c.Filter.Sources) == 0 || slices.Contains(c.Filter.Sources, source)
}

// Hiding is the sink's privacy rules alone, for a source's events.
func (c *Config) Hiding(source string) step.Chain {
	if !c.takes(source) {
		return step.Chain{}
	}
	return c.rules.AtSink()
}

// Chain is what the sink's events pass, for a command that does not read them from the spool.
func (c *Config) Chain(list *erased.List) step.Chain {
	choice := step.Join(byBlocking(filter.History{Latest: c.Filter}), c.Filter.Chain())
	return sinkChain(choice, step.Erasure{List: list}, c.Steps, c.rules)
}

// CheckPrivacy validates the sink's own rules, beside those that apply before the spool. The first of
// those is ingest's.
func (c *Config) CheckPrivacy(at config.Place, beforeSpool []*privacy.Config) {
	c.Privacy.Check(at.Key("privacy"), beforeSpool[0].HashKey)
	var err error
	c.rules, err = privacy.Compile([]*privacy.Config{&c.Privacy}, beforeSpool...)
	if err != nil {
		at.Key("privacy").Failf("%v", err)
	}
	c.Steps.CheckPrivacy("the sink", c.rules.AtSink(), &c.Privacy)
	if len(c.Privacy.Hash) > 0 {
		var hashed []string
		for _, earlier := range beforeSpool {
			if len(earlier.Hash) > 0 && earlier.HashKey == c.Privacy.HashKey {
				hashed = append(hashed, fmt.Sprint(earlier.Hash))
			}
		}
		c.HashedBefore = config.FingerprintOf(hashed...)
	}
	for i, category := range c.Filter.Consent {
		if slices.ContainsFunc(beforeSpool, func(earlier *privacy.Config) bool { return earlier.HidesConsent(category) }) {
			at.Key("filter").Key("consent").Index(i).Failf("cannot be read, since a privacy rule hides context.consent before the spool; move that rule to the sinks")
		}
	}
}

// ConsentCategories returns the categories that a source's sinks ask for, and whether one of its
// sinks takes events whatever the user chooses.
func ConsentCategories(sinks []Config, source string) (categories []string, unconditional bool) {
	for i := range sinks {
		filter := &sinks[i].Filter
		if filter.Blocked || !sinks[i].takes(source) {
			continue
		}
		categories = append(categories, filter.Consent...)
		unconditional = unconditional || len(filter.Consent) == 0
	}
	slices.Sort(categories)
	return slices.Compact(categories), unconditional
}
