package sink

import (
	"golang.org/x/time/rate"

	"hotpath/internal/platform/config"
)

// Pace has the settings for how hard a destination is pressed, for the back ends that have them.
// Concurrency is for [Policy.Lanes].
type Pace struct {
	// Concurrency is how many requests may be out at once, from 1 to 256. Each user's events stay in order.
	Concurrency int `yaml:"concurrency"`
	// RateLimit is the most requests a second, from 0.001 to 1,000,000. They are evenly spaced, and a replay has as
	// many again. Without it there is no limit.
	RateLimit float64 `yaml:"rate_limit"`
}

// Check validates the settings in the group at `at`.
func (p *Pace) Check(at config.Place) {
	config.Between(at.Key("concurrency"), p.Concurrency, 1, 256)
	if at.Key("rate_limit").IsSet() && !(p.RateLimit >= 0.001 && p.RateLimit <= 1e6) {
		at.Key("rate_limit").Failf("must be from 0.001 to 1000000 requests a second; leave it out for no limit")
	}
}

// NewLimiter spaces requests evenly, since a burst is what a destination's own limit punishes.
func (p *Pace) NewLimiter() *rate.Limiter {
	if p.RateLimit == 0 {
		return rate.NewLimiter(rate.Inf, 1)
	}
	return rate.NewLimiter(rate.Limit(p.RateLimit), 1)
}
