// Package ingest serves Segment's tracking API. It answers 200 only for events that are safe.
package ingest

import (
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/spool"
)

// Options are what a Service runs on.
type Options struct {
	Config
	Store Store
	// Spool is only read, for readiness and the admin API.
	Spool *spool.Log
	// Loopback says that only this machine can reach the routes. Without sources, any key is then taken.
	Loopback    bool
	RejectedDir string
	Log         *slog.Logger
	Registry    prometheus.Registerer
}

// A Service takes events in.
type Service struct {
	options  Options
	sources  map[string]string // by write key
	budget   *budget
	rejected *rejectedLog
	counters map[string]counters // by source
}

// New returns a service that is ready.
func New(o Options) *Service {
	s := &Service{
		options: o, sources: map[string]string{},
		budget: &budget{limit: int64(o.MaxInFlight)}, rejected: newRejectedLog(o.RejectedDir, int64(o.MaxRejected), o.Log),
	}
	for _, source := range o.Sources {
		s.sources[string(source.WriteKey)] = source.Name
	}
	s.registerMetrics()
	return s
}

// Close is called once no request is left.
func (s *Service) Close() { s.rejected.close() }

// Ready says why events would be refused now, or is nil.
func (s *Service) Ready() error {
	if refusal := s.unavailable(); refusal != nil {
		return refusal
	}
	if err := s.options.Spool.Trouble(); err != nil {
		return spoolRefusal(err)
	}
	return nil
}
