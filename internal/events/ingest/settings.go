package ingest

import (
	"cmp"
	"slices"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/platform/reload"
)

// settings are a Config made ready for use. They never change: a reload swaps them whole, and a
// request keeps to those that it started with.
type settings struct {
	Config
	byKey  map[string]*writeKey
	byName map[string]*source
	// anyKey stands for every key while none is configured, and is otherwise nil.
	anyKey *writeKey
	site   browsersdk.Site
	// hasSteps is true if any source has a chain, with nobody erased.
	hasSteps bool
	// stepsMayWait is true if any of those has a script.
	stepsMayWait bool
	// limitsSenders is true if there is any rate limit or list of origins.
	limitsSenders bool
}

// A source is all that a request needs to know about its sender.
type source struct {
	Source
	// keys has those of all entries with the source's name.
	keys     []*writeKey
	share    *budget.Share
	counters counters
}

// Prepare readies the service for new settings, which have been checked.
func (s *Service) Prepare(change *reload.Change, next *Config) error {
	change.OnCommit(func() { s.apply(next) })
	return nil
}

func (s *Service) apply(c *Config) {
	next := &settings{Config: *c, byKey: map[string]*writeKey{}, byName: map[string]*source{}}
	next.limitsSenders = c.RateLimitPerAddress > 0 || slices.ContainsFunc(c.Sources, func(s Source) bool { return s.RateLimit > 0 || s.Origins != nil })
	add := func(configured Source) *source {
		src := &source{Source: configured, share: s.budget.ShareOf(configured.Name), counters: s.metrics.of(configured.Name)}
		next.byName[src.Name] = src
		src.Steps.CountIn(s.metrics.steps, src.Name)
		src.Plan.CountIn(s.metrics.steps, s.violations)
		chain := c.Chain(src.Name, new(erased.List))
		next.hasSteps = next.hasSteps || !chain.IsEmpty()
		next.stepsMayWait = next.stepsMayWait || chain.MayWait()
		return src
	}
	for _, configured := range c.Sources {
		src := next.byName[configured.Name]
		if src == nil {
			src = add(configured)
		}
		for _, text := range configured.Keys() {
			key := &writeKey{source: src, place: len(src.keys) + 1}
			src.keys, next.byKey[string(text)] = append(src.keys, key), key
		}
	}
	for _, name := range c.InputSources {
		if next.byName[name] == nil {
			add(Source{Name: name})
		}
	}
	if len(next.byName) == 0 {
		next.anyKey = &writeKey{source: add(Source{Name: DefaultSource}), place: 1}
		next.byKey[""] = next.anyKey // to be counted like any other
	}
	c.Steps.CountIn(s.metrics.steps, "")
	s.metrics.countKeys(cmp.Or(s.settings.Load(), new(settings)).byKey, next.byKey)
	next.site = browsersdk.Site{Package: c.browserSDK, PublicURL: c.PublicURL, Consent: c.Consent, KeyOf: keyOutsideBody, Authenticate: next.nameOf}
	s.budget.SetLimit(int(c.MaxInFlight))
	s.options.Rejected.SetLimit(int64(c.MaxRejected))
	old := s.settings.Swap(next)
	if old != nil && !hasSameRates(&old.Config, c) {
		s.limits.forget()
	}
}

func hasSameRates(a, b *Config) bool {
	return a.RateLimitPerAddress == b.RateLimitPerAddress && slices.EqualFunc(a.Sources, b.Sources, func(x, y Source) bool { return x.RateLimit == y.RateLimit })
}

// keyOf returns nil for a key that is unknown.
func (s *settings) keyOf(text string) *writeKey {
	if s.anyKey != nil {
		return s.anyKey
	}
	return s.byKey[text]
}
