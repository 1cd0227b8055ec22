package deliver

import (
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// recipient is the sink as an event's opt-outs know it.
func (c *Config) recipient() consent.Recipient {
	if c.BackEnd == nil { // Check has reported that.
		return consent.Recipient{}
	}
	traits := c.BackEnd.Traits()
	names := slices.DeleteFunc([]string{c.Name, c.Integration, traits.Integration}, func(name string) bool { return name == "" })
	return consent.Recipient{IsDestination: traits.Destination, IsWarehouse: traits.Warehouse, Names: names, SkipsUpdates: traits.SkipsConsentUpdates}
}

// CheckPrivacy validates the sink's own rules, beside those that apply before the spool. The first of
// those is ingest's.
func (c *Config) CheckPrivacy(at config.Place, beforeSpool []*privacy.Config) {
	c.Privacy.Check(at.Key("privacy"), beforeSpool[0])
	var err error
	c.rules, err = privacy.Compile([]*privacy.Config{&c.Privacy}, beforeSpool...)
	if err != nil {
		at.Key("privacy").Failf("%v", err)
	}
	c.Steps.CheckPrivacy("the sink", c.rules.AtSink(), &c.Privacy)
	if len(c.Privacy.Hash) > 0 {
		inherited := slices.Clone(c.Privacy.Placeholders)
		for _, earlier := range beforeSpool {
			if len(earlier.Hash) > 0 && earlier.HashKey == c.Privacy.HashKey {
				inherited = append(inherited, fmt.Sprint(earlier.Hash))
			}
		}
		c.HashedBefore = config.FingerprintOf(inherited...)
	}
	c.checkOptOuts(at, beforeSpool)
	c.checkConsent(at.Key("filter").Key("consent"), beforeSpool)
}

// checkOptOuts refuses settings under which an opt-out would be ignored unawares.
func (c *Config) checkOptOuts(at config.Place, beforeSpool []*privacy.Config) {
	to, setting := c.recipient(), at.Key("filter").Key("opt_outs")
	if c.Integration != "" && !to.IsDestination {
		at.Key("integration").Failf("is only for a destination, such as a webhook; events cannot opt out of this sink by name")
	}
	if c.Filter.OptOuts != nil && *c.Filter.OptOuts && !to.HeedsOptOuts() {
		setting.Failf("is only for a destination or a warehouse; events cannot opt out of this sink")
	}
	if hidden := firstHidden(beforeSpool, to.Locations()); hidden != "" && c.Filter.HeedsOptOuts(&to) {
		setting.Failf("cannot be read, since a privacy rule hides %s before the spool; move that rule to the sinks, or set this to false", hidden)
	}
}

func (c *Config) checkConsent(at config.Place, beforeSpool []*privacy.Config) {
	const problem = "cannot be read, since a privacy rule hides %s before the spool; move that rule to the sinks"
	for i, category := range c.Filter.Consent {
		if hidden := firstHidden(beforeSpool, consent.Locations(category)); hidden != "" {
			at.Index(i).Failf(problem, hidden)
		}
	}
	if len(c.Filter.Consent) == 0 && c.Filter.HeedsRefusal(new(c.recipient())) {
		if hidden := firstHidden(beforeSpool, consent.Locations("any")); hidden != "" {
			at.Failf(problem+", or set this to []", hidden)
		}
	}
}

// firstHidden returns the first two keys of a location that one of the groups hides, or "".
func firstHidden(groups []*privacy.Config, locations []jsonpath.Location) string {
	for _, group := range groups {
		hides := group.Hider()
		if i := slices.IndexFunc(locations, hides); i >= 0 {
			return strings.Join(locations[i][:2].Keys(), ".")
		}
	}
	return ""
}

// Lifted names what the sink hid or withheld, and does not under its next settings. ingest has the
// next rules for all sources.
func (c *Config) Lifted(next *Config, ingest *privacy.Config) []string {
	rules := c.Privacy.Lifted(&next.Privacy, ingest)
	for _, category := range c.Filter.Consent {
		if !slices.Contains(next.Filter.Consent, category) {
			rules = append(rules, "consent to "+category)
		}
	}
	before, after := c.recipient(), next.recipient()
	switch {
	case len(c.Filter.Consent) == 0 && c.Filter.HeedsRefusal(&before) && !next.Filter.HeedsRefusal(&after):
		rules = append(rules, "consent to any category")
	case len(c.Filter.Consent) > 0 && !c.Filter.AssumeConsent && next.Filter.AssumeConsent:
		rules = append(rules, "consent for events that say nothing of it")
	}
	switch {
	case !c.Filter.HeedsOptOuts(&before):
	case !next.Filter.HeedsOptOuts(&after):
		rules = append(rules, "opt-outs")
	case c.Integration != "" && !strings.EqualFold(c.Integration, next.Integration):
		rules = append(rules, "opt-outs from "+c.Integration)
	}
	return rules
}

// ConsentCategories returns the categories that a source's sinks ask for, and whether one of its
// sinks asks for none.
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
