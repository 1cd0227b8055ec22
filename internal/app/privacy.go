package app

import (
	"hotpath/internal/events/deliver"
	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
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
		in.Consent[source] = browsersdk.Consent{Categories: categories, Unconditional: unconditional}
	}
	c.checkMoves()
	c.Server.HideAddress = privacy.AddressHider(beforeSpool)
}

// checkMoves holds the steps before the spool against every privacy rule that their events will meet.
func (c *Config) checkMoves() {
	in := c.Ingest
	for _, source := range in.SourceNames() {
		in.CheckMoves(source, "the source "+source, step.Chain{})
		for i := range in.Sinks {
			if sink := &in.Sinks[i]; !sink.Hiding(source).IsEmpty() {
				in.CheckMoves(source, "the sink "+sink.Name, sink.Hiding(source), &sink.Privacy)
			}
		}
	}
}
