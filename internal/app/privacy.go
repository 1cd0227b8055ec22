package app

import (
	"slices"
	"strings"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// checkPrivacy joins what ingest, its sinks and the listeners must know of each other's privacy settings.
func (c *Config) checkPrivacy(at config.Place) {
	in := c.Ingest
	beforeSpool := in.PrivacyGroups()
	for i := range in.Sinks {
		in.Sinks[i].CheckPrivacy(at.Key("sinks").Index(i), beforeSpool)
	}
	in.Consent = map[string]browsersdk.Consent{}
	for _, source := range in.SourceNames() {
		categories, unconditional := deliver.ConsentCategories(in.Sinks, source)
		in.PlanOf(source).HideForSinks(func(key jsonpath.Location) bool {
			return slices.ContainsFunc(in.Sinks, func(s deliver.Config) bool { return s.HidesKey(key) })
		})
		in.Consent[source] = browsersdk.Consent{Categories: categories, Unconditional: unconditional}
	}
	c.checkMoves(at)
	c.Server.HideAddress = privacy.AddressHider(beforeSpool)
}

// checkMoves holds the steps before the spool, and webhooks' user_id, against every privacy rule that their events will meet.
func (c *Config) checkMoves(at config.Place) {
	in := c.Ingest
	in.CheckMoves(in.SourceNames(), "ingest or a source", step.Chain{})
	in.CheckWebhookUsers(at, in.SourceNames(), "ingest or a source", step.Chain{})
	for i := range in.Sinks {
		sink := &in.Sinks[i]
		if rules, sources := sink.Hiding(in.SourceNames()); !rules.IsEmpty() {
			in.CheckMoves(sources, "the sink "+sink.Name, rules, &sink.Privacy)
			in.CheckWebhookUsers(at, sources, "the sink "+sink.Name, rules)
		}
	}
}

// lifted names the rules that the next settings no longer hold events to.
func (c *Config) lifted(next *Config) []string {
	if c.Ingest == nil || next.Ingest == nil {
		return nil
	}
	rules := c.Ingest.Lifted(&next.Ingest.Config)
	for _, old := range c.Ingest.Sinks {
		for _, heir := range next.Ingest.Sinks {
			if !strings.EqualFold(heir.Name, old.Name) && heir.URL != old.URL {
				continue
			}
			// Two sinks may share a URL, and then one that stays is not the other's heir.
			if heir.Name != old.Name && hasSink(c.Ingest.Sinks, heir.Name) {
				continue
			}
			for _, rule := range old.Lifted(&heir, &next.Ingest.Privacy) {
				rules = append(rules, rule+" for the sink "+heir.Name)
			}
		}
	}
	return rules
}

func hasSink(sinks []deliver.Config, name string) bool {
	return slices.ContainsFunc(sinks, func(s deliver.Config) bool { return s.Name == name })
}
