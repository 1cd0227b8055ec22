package deliver

import (
	"fmt"

	"hotpath/internal/events/event"
	"hotpath/internal/events/privacy"
	"hotpath/internal/platform/config"
)

// Config has the settings that every sink has.
type Config struct {
	Name string     `yaml:"name"`
	URL  config.URL `yaml:"url"`
	// Required makes `ack: sinks` wait for this sink.
	Required bool `yaml:"required"`
	// MaxBacklog, if set, is how much of the spool an optional sink may hold before it gives up events.
	MaxBacklog config.Size    `yaml:"max_backlog"`
	Filter     FilterConfig   `yaml:"filter"`
	BackEnd    BackEnd        `yaml:",backend"`
	Privacy    privacy.Config `yaml:"privacy"`

	// HashedBefore stands for the rules of ingest that the sink's own depend on.
	HashedBefore config.Fingerprint `diff:"privacy (with ingest's)"`
	rules        *privacy.Rules
}

// FilterConfig chooses a sink's events.
type FilterConfig struct {
	Sources []string `yaml:"sources" json:"sources,omitempty"`
	Types   []string `yaml:"types" json:"types,omitempty"`
	Events  []string `yaml:"events" json:"events,omitempty"`
	// Consent has the categories that the user must all have granted.
	Consent []string `yaml:"consent" json:"consent,omitempty"`
	// AssumeConsent lets through an event that says nothing of consent.
	AssumeConsent bool `yaml:"assume_consent" json:"assume_consent,omitzero"`
}

// Matches reports whether the filter lets an event through.
func (c *FilterConfig) Matches(line event.Line) bool {
	filter := event.Filter{Sources: c.Sources, Types: c.Types, Names: c.Events}
	return filter.Matches(line) && c.hasConsent(line)
}

// SetDefaults implements config.Defaulter.
func (c *Config) SetDefaults() { c.Required = true }

// Check validates the settings. A filter that names no real source would quietly drop events.
func (c *Config) Check(at config.Place, names map[string]bool, sources []string) {
	at.Key("name").CheckName(c.Name, names)
	for i, source := range c.Filter.Sources {
		config.OneOf(at.Key("filter").Key("sources").Index(i), source, sources...)
	}
	for i, eventType := range c.Filter.Types {
		config.OneOf(at.Key("filter").Key("types").Index(i), eventType, event.Types...)
	}
	c.Filter.checkConsent(at.Key("filter"))
	if maxBacklog := at.Key("max_backlog"); maxBacklog.IsSet() {
		config.Between(maxBacklog, c.MaxBacklog, config.KiB, 100*config.TiB)
		if c.Required {
			maxBacklog.Failf("gives up events, so it is only for a sink with required: false")
		}
	}
	if config.CheckBackEnd(at, &c.URL, &c.BackEnd) {
		scope := Scope{URL: c.URL, Sources: sources, Chosen: sources}
		if len(c.Filter.Sources) > 0 {
			scope.Chosen = c.Filter.Sources
		}
		c.BackEnd.Check(at, scope)
	}
}

// Warning says how an optional sink can still stop intake, or is "". spoolSize is the spool's max_size.
func (c *Config) Warning(spoolSize config.Size) string {
	switch {
	case c.Required:
		return ""
	case c.MaxBacklog == 0:
		return fmt.Sprintf("the sink %s is optional but has no max_backlog, so while it is down it fills the spool and then stops intake", c.Name)
	case c.MaxBacklog >= spoolSize:
		return fmt.Sprintf("the max_backlog of the sink %s is not below ingest.spool.max_size (%v), so intake stops before it gives up anything", c.Name, spoolSize)
	}
	return ""
}
