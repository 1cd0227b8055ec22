// Package filter has the steps that choose a sink's events.
package filter

import (
	"reflect"
	"slices"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/match"
	"hotpath/internal/platform/config"
)

// Config is a sink's `filter`. The list of sinks stores it as JSON.
type Config struct {
	Sources []string `yaml:"sources" json:"sources,omitempty"`
	Types   []string `yaml:"types" json:"types,omitempty"`
	Events  []string `yaml:"events" json:"events,omitempty"`
	// Consent has the categories that the user must all have granted.
	Consent []string `yaml:"consent" json:"consent,omitempty"`
	// AssumeConsent lets through an event that says nothing of consent.
	AssumeConsent bool            `yaml:"assume_consent" json:"assume_consent,omitzero"`
	If            match.Condition `yaml:"if" json:"if,omitzero"`
	Unless        match.Condition `yaml:"unless" json:"unless,omitzero"`
	// Blocked chooses the blocked events, in the place of all others.
	Blocked bool `yaml:"blocked" json:"blocked,omitzero"`
}

// Check validates the settings. A filter that names no real source would quietly drop events.
func (c *Config) Check(at config.Place, sources []string) {
	for i, source := range c.Sources {
		config.OneOf(at.Key("sources").Index(i), source, sources...)
	}
	for i, eventType := range c.Types {
		config.OneOf(at.Key("types").Index(i), eventType, event.Types...)
	}
	c.If.Check(at.Key("if"))
	c.Unless.Check(at.Key("unless"))
	if at.Key("consent").IsSet() && (len(c.Consent) == 0 || slices.Contains(c.Consent, "")) {
		at.Key("consent").Failf("must name categories, such as [Advertising]; leave it out to send without consent")
	}
	if c.AssumeConsent && len(c.Consent) == 0 {
		at.Key("assume_consent").Failf("goes with consent, which is not set")
	}
}

// Chain is empty for a filter that has no settings.
func (c *Config) Chain() step.Chain {
	if reflect.ValueOf(c).Elem().IsZero() {
		return step.Chain{}
	}
	return step.Of(c)
}

// Apply implements step.Step.
func (c *Config) Apply(e *step.Event) step.Verdict {
	if e.Line.IsBlocked() != c.Blocked || !match.Chooses(e, &c.If, &c.Unless) {
		return step.Filtered
	}
	fields := event.Filter{Sources: c.Sources, Types: c.Types, Names: c.Events}
	if fields.Matches(e.Line) && c.hasConsent(e.Line) {
		return step.Pass
	}
	return step.Filtered
}

// hasConsent reports whether the event's user has granted every category. A category that is missing
// among the user's choices is not granted.
func (c *Config) hasConsent(line event.Line) bool {
	if len(c.Consent) == 0 {
		return true
	}
	choices := gjson.GetBytes(line, "context.consent.categoryPreferences")
	if choices.Type == gjson.Null {
		return c.AssumeConsent
	}
	granted := choices.Map()
	return !slices.ContainsFunc(c.Consent, func(category string) bool { return granted[category].Type != gjson.True })
}
