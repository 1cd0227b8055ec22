// Package filter has the steps that choose a sink's events.
package filter

import (
	"slices"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/match"
	"hotpath/internal/platform/config"
)

// Config is a sink's `filter`. The list of sinks stores it as JSON.
type Config struct {
	// Sources are the names of the sources whose events pass. By default all do.
	Sources []string `yaml:"sources" json:"sources,omitempty"`
	// Types are the types of event that pass, such as `track`. By default all do.
	Types []string `yaml:"types" json:"types,omitempty"`
	// Events are the names that pass: a track's `event`, or the `name` of any other type. Case counts, `*` stands for
	// any text, and `\*` for a star. By default all pass.
	Events []string `yaml:"events" json:"events,omitempty"`
	// If maps paths to the values that an event must have there to pass, as in a step's condition.
	If match.Condition `yaml:"if" json:"if,omitzero"`
	// Unless is a condition that keeps an event out.
	Unless match.Condition `yaml:"unless" json:"unless,omitzero"`
	// Blocked gives the sink the events that a plan or a script has blocked, and no others.
	Blocked bool `yaml:"blocked" json:"blocked,omitzero"`

	// Consent lists the categories that the user must all have granted. With `[]`, a destination gets events whatever
	// the user chooses.
	Consent []string `yaml:"consent" json:"consent,omitempty"`
	// NeedsNoConsent is `consent: []`, which neither JSON nor a reload would tell from no list.
	NeedsNoConsent bool `diff:"consent (empty)" json:"needs_no_consent,omitzero"`
	// AssumeConsent lets through an event that says nothing of consent.
	AssumeConsent bool `yaml:"assume_consent" json:"assume_consent,omitzero"`
	// OptOuts says whether a destination or a warehouse obeys an event's `integrations`. The default is true.
	OptOuts *bool `yaml:"opt_outs" json:"opt_outs,omitzero"`
}

// Check validates the settings. A filter that names no real source would quietly drop events.
func (c *Config) Check(at config.Place, checkSource func(at config.Place, name string)) {
	for i, source := range c.Sources {
		checkSource(at.Key("sources").Index(i), source)
	}
	for i, eventType := range c.Types {
		config.OneOf(at.Key("types").Index(i), eventType, event.Types...)
	}
	c.If.Check(at.Key("if"))
	c.Unless.Check(at.Key("unless"))
	if at.Key("consent").IsSet() && (c.Consent == nil || slices.Contains(c.Consent, "")) {
		at.Key("consent").Failf("must name categories, such as [Advertising], or be [] to send whatever the user chooses")
	}
	c.NeedsNoConsent = c.Consent != nil && len(c.Consent) == 0
	if c.AssumeConsent && len(c.Consent) == 0 {
		at.Key("assume_consent").Failf("goes with consent, which is not set")
	}
}

// HeedsOptOuts reports whether the sink goes by an event's `integrations`.
func (c *Config) HeedsOptOuts(to *consent.Recipient) bool {
	return to.HeedsOptOuts() && (c.OptOuts == nil || *c.OptOuts)
}

// HeedsRefusal reports whether the sink goes without the events of a user who refuses every category.
func (c *Config) HeedsRefusal(to *consent.Recipient) bool {
	return len(c.Consent) > 0 || to.IsDestination && !c.NeedsNoConsent
}
