package deliver

import (
	"hotpath/internal/events/event"
	"hotpath/internal/platform/config"
)

// Config has the settings that every sink has.
type Config struct {
	Name string     `yaml:"name"`
	URL  config.URL `yaml:"url"`
	// Required makes `ack: sinks` wait for this sink.
	Required bool         `yaml:"required"`
	Filter   FilterConfig `yaml:"filter"`
	BackEnd  BackEnd      `yaml:",backend"`
}

// FilterConfig chooses a sink's events.
type FilterConfig struct {
	Sources []string `yaml:"sources"`
	Types   []string `yaml:"types"`
	Events  []string `yaml:"events"`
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
	if config.CheckBackEnd(at, &c.URL, &c.BackEnd) {
		scope := Scope{URL: c.URL, Sources: sources, Chosen: sources}
		if len(c.Filter.Sources) > 0 {
			scope.Chosen = c.Filter.Sources
		}
		c.BackEnd.Check(at, scope)
	}
}
