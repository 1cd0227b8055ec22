package deliver

import (
	"fmt"
	"slices"

	"hotpath/internal/events/privacy"
	"hotpath/internal/platform/config"
)

// CheckPrivacy validates the sink's own rules, beside those that apply before the spool. The first of
// those is ingest's.
func (c *Config) CheckPrivacy(at config.Place, beforeSpool []*privacy.Config) {
	c.Privacy.Check(at.Key("privacy"), beforeSpool[0].HashKey)
	var err error
	c.rules, err = privacy.Compile([]*privacy.Config{&c.Privacy}, beforeSpool...)
	if err != nil {
		at.Key("privacy").Failf("%v", err)
	}
	if len(c.Privacy.Hash) > 0 {
		var hashed []string
		for _, earlier := range beforeSpool {
			if len(earlier.Hash) > 0 && earlier.HashKey == c.Privacy.HashKey {
				hashed = append(hashed, fmt.Sprint(earlier.Hash))
			}
		}
		c.HashedBefore = config.FingerprintOf(hashed...)
	}
	for i, category := range c.Filter.Consent {
		if slices.ContainsFunc(beforeSpool, func(earlier *privacy.Config) bool { return earlier.HidesConsent(category) }) {
			at.Key("filter").Key("consent").Index(i).Failf("cannot be read, since a privacy rule hides context.consent before the spool; move that rule to the sinks")
		}
	}
}

// Rules returns the sink's own privacy rules, or nil. They apply after its filter.
func (c *Config) Rules() *privacy.Rules { return c.rules }
