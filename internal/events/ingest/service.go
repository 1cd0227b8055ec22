// Package ingest serves Segment's tracking API. It answers 200 only for events that are safe.
package ingest

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/plan"
	"hotpath/internal/platform/route"
)

// Options are what a Service runs on.
type Options struct {
	// Config is what the service starts with. See [Service.Prepare].
	Config
	Store store.Store
	// Spool is only read, for readiness and the admin API.
	Spool *spool.Log
	// Rejected keeps the invalid events. The service sets its limit.
	Rejected *rejected.Log
	// Erased has the users whose events are dropped. It may be nil.
	Erased *erased.Store
	// Loopback says that only this machine can reach the routes. Without sources, any key is then taken.
	Loopback bool
	Log      *slog.Logger
	Registry prometheus.Registerer
}

// A Service takes events in.
type Service struct {
	options    Options
	settings   atomic.Pointer[settings]
	budget     *budget.Budget
	inflation  inflationGate
	limits     *rateLimits
	refused    refusedLog
	metrics    *metrics
	violations *plan.Counts
	// noSDKWarning paces the log's advice on ingest.browser_sdk.
	noSDKWarning rate.Sometimes
}

// New returns a service that is ready.
func New(o Options) *Service {
	s := &Service{options: o, budget: budget.New(), limits: newRateLimits(), violations: plan.NewCounts(o.Registry)}
	s.noSDKWarning.Interval = time.Minute
	s.metrics = newMetrics(o.Registry, s.budget)
	s.apply(&o.Config)
	return s
}

// Ready says why events would be refused now, or is nil.
func (s *Service) Ready() error {
	if refusal := s.unavailable(s.settings.Load()); refusal != nil && refusal != errLoader {
		return refusal
	}
	if err := s.options.Spool.Trouble(); err != nil {
		return store.Refusal(err)
	}
	return nil
}

func (s *Service) unavailable(current *settings) *route.Error {
	if current.IsLoader() {
		return errLoader
	}
	if s.lacksSources(current) {
		return errNoSources
	}
	return s.options.Store.Down()
}

func (s *Service) lacksSources(current *settings) bool {
	return len(current.Sources) == 0 && !s.options.Loopback || current.IsLoader()
}
