package ingest

import (
	"bytes"
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/edit"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// PrivacyGroups lists the settings that apply before the spool: ingest's, and then each source's.
func (c *Config) PrivacyGroups() []*privacy.Config {
	groups := []*privacy.Config{&c.Privacy}
	for i := range c.Sources {
		groups = append(groups, &c.Sources[i].Privacy)
	}
	return groups
}

func (c *Config) compileRules(at config.Place) {
	var err error
	c.rules, err = privacy.Compile([]*privacy.Config{&c.Privacy})
	if err != nil {
		at.Key("privacy").Failf("%v", err)
		return
	}
	c.sourceRules = map[string]*privacy.Rules{}
	for i, source := range c.Sources {
		if source.Privacy.IsZero() {
			continue
		}
		c.sourceRules[source.Name], err = privacy.Compile([]*privacy.Config{&c.Privacy, &source.Privacy})
		if err != nil {
			at.Key("sources").Index(i).Key("privacy").Failf("%v", err)
		}
	}
}

// rulesFor returns the rules for a source's events, or nil. Checked settings have them.
func (c *Config) rulesFor(source string) *privacy.Rules {
	if own := c.sourceRules[source]; own != nil {
		return own
	}
	return c.rules
}

// Hiding returns a source's privacy rules alone.
func (c *Config) Hiding(source string) step.Chain { return c.rulesFor(source).AtIntake() }

// HidesKey is [privacy.Rules.HidesKey] with a source's rules.
func (c *Config) HidesKey(source string, at jsonpath.Location) bool {
	return c.rulesFor(source).HidesKey(at)
}

// A hider returns what may be kept of a rejected event, its envelope or a broken body, or else nil.
type hider func(sent []byte) []byte

func withholdAll([]byte) []byte { return nil }

// hiderFor applies a source's privacy rules and `remove` steps. It is nil if there are none.
func (c *Config) hiderFor(source string) hider {
	return edit.ForRejected(c.builtFor(source), c.rulesFor(source))
}

// hidesMore reports whether a source's own settings may hide what those of ingest do not.
func (c *Config) hidesMore(source string) bool {
	return c.sourceRules[source] != nil || edit.MovesOrRemoves(c.StepsOf(source).Built()) && c.hiderFor(source) != nil
}

// rejectedHider returns nil if everything may be kept.
func (sub *submission) rejectedHider() hider {
	isInBody := func(key config.Secret) bool { return bytes.Contains(sub.body.Bytes, []byte(key)) }
	// The request's events may have keys of their own, and so be under another source's rules.
	for _, other := range sub.settings.Sources {
		isOther := other.Name != sub.source.Name && sub.arrival.SourceOf != nil
		if isOther && sub.settings.hidesMore(other.Name) && slices.ContainsFunc(other.Keys(), isInBody) {
			return withholdAll
		}
	}
	return sub.settings.hiderFor(sub.source.Name)
}
