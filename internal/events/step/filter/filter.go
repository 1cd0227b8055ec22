package filter

import (
	"reflect"
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/match"
)

// Chain is empty for a filter that has nothing to go by at that sink.
func (c *Config) Chain(to consent.Recipient) step.Chain {
	if !c.chooses() && !c.HeedsOptOuts(&to) && !c.HeedsRefusal(&to) && !to.SkipsUpdates {
		return step.Chain{}
	}
	return step.Of(c.filterFor(to))
}

// chooses reports whether anything is set but what bears on consent and opt-outs.
func (c *Config) chooses() bool {
	rest := *c
	rest.Consent, rest.NeedsNoConsent, rest.OptOuts = nil, false, nil
	return !reflect.ValueOf(rest).IsZero()
}

// A filter is a Config at one sink.
type filter struct {
	*Config
	to     consent.Recipient
	events []match.Pattern
}

func (c *Config) filterFor(to consent.Recipient) *filter {
	f := &filter{Config: c, to: to}
	for _, name := range c.Events {
		f.events = append(f.events, match.NewPattern(name))
	}
	return f
}

// Apply implements step.Step.
func (f *filter) Apply(e *step.Event) step.Verdict {
	switch {
	case !f.isChosen(e), f.to.SkipsUpdates && consent.IsUpdate(e):
		return step.Filtered
	case f.HeedsOptOuts(&f.to) && f.to.IsOptedOut(e):
		return step.OptedOut
	case !f.HeedsRefusal(&f.to):
		return step.Pass
	}
	choices := consent.ChoicesOf(e)
	switch {
	case f.hasConsent(choices):
		return step.Pass
	case consent.IsUpdate(e) && !choices.IsEmpty(): // How else would the sink learn of a withdrawal?
		consent.Strip(e)
		return step.Pass
	}
	return step.NoConsent
}

func (f *filter) isChosen(e *step.Event) bool {
	switch {
	case e.Line.IsBlocked() != f.Blocked:
		return false
	case len(f.Types) > 0 && !slices.Contains(f.Types, string(e.Text("type"))):
		return false
	case len(f.Sources) > 0 && !slices.Contains(f.Sources, e.Line.Source()):
		return false
	}
	return f.hasName(e) && match.Chooses(e, &f.If, &f.Unless)
}

func (f *filter) hasName(e *step.Event) bool {
	if len(f.events) == 0 {
		return true
	}
	field := "name"
	if string(e.Text("type")) == "track" {
		field = "event"
	}
	name := e.Text(field)
	if name == nil {
		name = e.Get(field) // A page may have a number for its name.
	}
	return name != nil && slices.ContainsFunc(f.events, func(p match.Pattern) bool { return p.Matches(name) })
}

func (f *filter) hasConsent(choices consent.Choices) bool {
	isLacking := func(category string) bool { return !choices.Grant(category, f.AssumeConsent) }
	return !choices.RefuseAll() && !slices.ContainsFunc(f.Consent, isLacking)
}
