package deliver

import (
	"slices"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/jsonpath"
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
	rest.Blocked, rest.Sources = false, nil
	takesAll := rest.Chain(c.recipient()).IsEmpty() && len(c.Steps) == 0 && c.MaxBacklog == 0
	return c.Filter.Blocked && c.takes(source) && takesAll
}

func (c *Config) takes(source string) bool {
	return len(c.Filter.Sources) == 0 || slices.Contains(c.Filter.Sources, source)
}

// Hiding returns the sink's privacy rules alone, and those of the sources whose events meet them.
func (c *Config) Hiding(sources []string) (step.Chain, []string) {
	return c.rules.AtSink(), slices.DeleteFunc(slices.Clone(sources), func(source string) bool { return !c.takes(source) })
}

// Chain is what the sink's events pass, for a command that does not read them from the spool.
func (c *Config) Chain(list *erased.List) step.Chain {
	choice := step.Join(byBlocking(filter.History{Latest: c.Filter}), c.Filter.Chain(c.recipient()))
	return sinkChain(choice, step.Erasure{List: list}, c.Steps, c.rules)
}

// HidesKey is [privacy.Rules.HidesKey] with the sink's own rules.
func (c *Config) HidesKey(at jsonpath.Location) bool { return c.rules.HidesKey(at) }
