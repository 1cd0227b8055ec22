package ingest

import (
	"reflect"
	"slices"
	"strings"

	"hotpath/internal/events/ingest/hooks"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

// DefaultSource takes every event while no sources are configured.
const DefaultSource = "default"

const minRate, maxRate = 0.001, 1e9

// A Source is a name for one write key. Several keys may have the same name, and then what is set
// for one of them holds for all.
type Source struct {
	Name     string        `yaml:"name"`
	WriteKey config.Secret `yaml:"write_key"`
	// RateLimit is in events a second, and 0 for none.
	RateLimit float64        `yaml:"rate_limit"`
	Origins   []Origin       `yaml:"origins"`
	Privacy   privacy.Config `yaml:"privacy"`
	Steps     steps.List     `yaml:"steps"`
	Hooks     hooks.Config   `yaml:",inline"`

	// hook is nil unless the source takes webhooks, and then it has no key.
	hook *hooks.Receiver
}

func (c *Config) checkSources(at config.Place) {
	for i := range c.Sources {
		source, at := &c.Sources[i], at.Index(i)
		at.Key("name").CheckName(source.Name, nil)
		same := slices.IndexFunc(c.Sources[:i], func(s Source) bool { return s.WriteKey == source.WriteKey })
		source.hook = source.Hooks.Check(at, source.Name)
		switch key := string(source.WriteKey); {
		case source.hook != nil:
			c.checkHookSource(at, source)
		case key == "":
			at.Key("write_key").Failf("is required")
		case strings.Contains(key, ":") || strings.TrimSpace(key) != key:
			at.Key("write_key").Failf("is sent as a Basic user name, so it can have no colon and no space at either end")
		case same >= 0:
			at.Key("write_key").Failf("is also the key of the source %s", c.Sources[same].Name)
		}
		checkRate(at.Key("rate_limit"), source.RateLimit)
		if at.Key("origins").IsSet() && (len(source.Origins) == 0 || slices.Contains(source.Origins, Origin{})) {
			at.Key("origins").Failf("must list origins, such as [https://example.com]; leave it out to allow all")
		}
		source.Privacy.Check(at.Key("privacy"), c.Privacy.HashKey)
	}
	shareByName(c.Sources, at, "rate_limit", func(s *Source) *float64 { return &s.RateLimit })
	shareByName(c.Sources, at, "origins", func(s *Source) *[]Origin { return &s.Origins })
	shareByName(c.Sources, at, "steps", func(s *Source) *steps.List { return &s.Steps })
	shareByName(c.Sources, at, "privacy", func(s *Source) *privacy.Config { return &s.Privacy })
}

func checkRate(at config.Place, rate float64) {
	if at.IsSet() {
		config.Between(at, rate, minRate, maxRate)
	}
}

// shareByName gives every key of a source the setting that one of them has, so that a key which is
// added for a rotation cannot get around it.
func shareByName[T any](sources []Source, at config.Place, key string, field func(*Source) *T) {
	for i := range sources {
		if !at.Index(i).Key(key).IsSet() {
			continue
		}
		for j := range sources {
			other := at.Index(j).Key(key)
			switch {
			case sources[j].Name != sources[i].Name:
			case !other.IsSet():
				*field(&sources[j]) = *field(&sources[i])
			case j > i && !reflect.DeepEqual(field(&sources[i]), field(&sources[j])):
				other.Failf("differs from that of another key of the source %s; set it on one of them", sources[i].Name)
			}
		}
	}
}

// SourceNames lists the names that events can have as sourceName.
func (c *Config) SourceNames() (names []string) {
	for _, source := range c.Sources {
		if !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	if names == nil {
		return []string{DefaultSource}
	}
	return names
}
