package ingest

import (
	"slices"
	"strings"

	"hotpath/internal/events/ingest/hooks"
	"hotpath/internal/events/step/plan"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
)

// DefaultSource takes every event while no sources are configured.
const DefaultSource = "default"

const minRate, maxRate = 0.001, 1e9

// A Source is a name for some write keys. Its entry may be repeated with other keys.
type Source struct {
	// Name is stored in each event as `sourceName`. Entries with the same name are one source, and may differ only in
	// their keys.
	Name string `yaml:"name"`
	// WriteKey is the key that the source's SDKs send. It cannot hold a colon.
	WriteKey config.Secret `yaml:"write_key"`
	// WriteKeys are several keys in the place of WriteKey, as during a rotation.
	WriteKeys []config.Secret `yaml:"write_keys"`
	// RateLimit limits the events a second that the source may send to this node, invalid ones included. 0 is no
	// limit. A second's worth may come at once. A larger batch is taken when half of that is free, and the source then
	// waits until it is paid off.
	RateLimit float64 `yaml:"rate_limit"`
	// Origins are the web pages that may send, such as `https://example.com`, `https://*.example.com` (subdomains
	// only) or `http://localhost:*`. By default any may. A request without an Origin header always passes.
	Origins []Origin `yaml:"origins"`
	// Privacy hides values in this source's events before they are stored, in addition to ingest's rules.
	Privacy privacy.Config `yaml:"privacy"`
	// Steps change this source's events before they are stored, and before ingest's steps. A list has up to 500.
	Steps steps.List `yaml:"steps"`
	// Plan holds this source's events to a tracking plan.
	Plan  *plan.Config `yaml:"plan"`
	Hooks hooks.Config `yaml:",inline"`

	// hook is nil unless the source takes webhooks, and then it has no key.
	hook *hooks.Receiver
}

// Keys lists the entry's write keys.
func (s *Source) Keys() []config.Secret {
	if s.WriteKey != "" {
		return []config.Secret{s.WriteKey}
	}
	return s.WriteKeys
}

// Differences lists the settings in which two entries differ, other than their keys.
func (s Source) Differences(other Source) []config.Difference {
	s.WriteKey, s.WriteKeys = other.WriteKey, other.WriteKeys
	return config.Diff(&s, &other)
}

func (c *Config) checkSources(at config.Place) {
	c.checkRepeats(at)
	owners := map[config.Secret]string{}
	for i := range c.Sources {
		source, at := &c.Sources[i], at.Index(i)
		at.Key("name").CheckName(source.Name, nil)
		source.hook = source.Hooks.Check(at, source.Name)
		if source.hook != nil {
			c.checkHookSource(at, source)
		} else if !c.HasInputs() || at.Key("write_key").IsSet() || at.Key("write_keys").IsSet() {
			source.checkKeys(at, owners) // One without keys has the rules for the events that inputs bring.
		}
		checkRate(at.Key("rate_limit"), source.RateLimit)
		if at.Key("origins").IsSet() && (len(source.Origins) == 0 || slices.Contains(source.Origins, Origin{})) {
			at.Key("origins").Failf("must list origins, such as [https://example.com]; leave it out to allow all")
		}
		source.Privacy.Check(at.Key("privacy"), &c.Privacy)
	}
}

// checkRepeats refuses a setting that only some entries of a source have. It would be lost with its
// entry, when the old key is removed at the end of a rotation.
func (c *Config) checkRepeats(at config.Place) {
	for i, source := range c.Sources {
		first := slices.IndexFunc(c.Sources, func(s Source) bool { return s.Name == source.Name })
		if first == i || len(source.Keys()) == 0 && !c.HasInputs() {
			continue
		}
		if differences := c.Sources[first].Differences(source); len(differences) > 0 {
			at.Index(i).Key("name").Failf("%s is repeated, and the entries differ in %s; give it one entry, with write_keys: [OLD, NEW]", source.Name, differences[0].Path)
		}
	}
}

// checkKeys adds the keys to owners, which has the name of each key's source.
func (s *Source) checkKeys(at config.Place, owners map[config.Secret]string) {
	check := func(at config.Place, secret config.Secret) {
		owner, isTaken := owners[secret]
		switch key := string(secret); {
		case key == "":
			at.Failf("is required")
		case strings.Contains(key, ":") || strings.TrimSpace(key) != key:
			at.Failf("is sent as a Basic user name, so it can have no colon and no space at either end")
		case isTaken:
			at.Failf("is also the key of the source %s", owner)
		}
		owners[secret] = s.Name
	}
	if len(s.WriteKeys) == 0 {
		check(at.Key("write_key"), s.WriteKey)
	} else if s.WriteKey != "" {
		at.Key("write_key").Failf("cannot stand beside write_keys; add it to that list")
	}
	for i, key := range s.WriteKeys {
		check(at.Key("write_keys").Index(i), key)
	}
}

func checkRate(at config.Place, rate float64) {
	if at.IsSet() {
		config.Between(at, rate, minRate, maxRate)
	}
}

// SourceNames lists the names that events can have as sourceName.
func (c *Config) SourceNames() (names []string) {
	for _, source := range c.Sources {
		if !slices.Contains(names, source.Name) {
			names = append(names, source.Name)
		}
	}
	for _, name := range c.InputSources {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if names == nil {
		return []string{DefaultSource}
	}
	return names
}

// HasInputs reports whether events also come from Kafka, under any source's name.
func (c *Config) HasInputs() bool { return len(c.InputSources) > 0 }

// IsLoader reports whether events come only from inputs.
func (c *Config) IsLoader() bool {
	return c.HasInputs() && !slices.ContainsFunc(c.Sources, func(s Source) bool { return len(s.Keys()) > 0 || s.hook != nil })
}

// Lifted names the privacy rules and lists of origins that the next settings no longer hold events to.
// A source is followed by its name and by its keys, so that renaming it hides nothing.
func (c *Config) Lifted(next *Config) (rules []string) {
	add := func(owner string, lifted ...string) {
		for _, rule := range lifted {
			if rule += " for " + owner; !slices.Contains(rules, rule) {
				rules = append(rules, rule)
			}
		}
	}
	add("all sources", c.Privacy.Lifted(&next.Privacy)...)
	heirs := next.Sources
	if len(heirs) == 0 {
		heirs = []Source{{Name: DefaultSource}}
	}
	for _, old := range c.Sources {
		for _, heir := range heirs {
			sharesKey := slices.ContainsFunc(old.Keys(), func(key config.Secret) bool { return slices.Contains(heir.Keys(), key) })
			if heir.Name != old.Name && !sharesKey && len(next.Sources) > 0 {
				continue
			}
			add("the source "+old.Name, old.Privacy.Lifted(&next.Privacy, &heir.Privacy)...)
			if len(old.Origins) > 0 && len(heir.Origins) == 0 {
				add("the source "+old.Name, "origins")
			}
		}
	}
	return rules
}
