// Package ingest serves Segment's tracking API. It answers 200 only for events that are safe.
package ingest

import (
	"fmt"
	"log/slog"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/spool"
)

// Sinks is what `ack: sinks` waits for.
type Sinks interface {
	// Down names a required sink that is failing, or is nil.
	Down() error
	// Await returns nil once every required sink has all records below seq.
	Await(seq uint64, timeout time.Duration) error
}

// Options are what a Service runs on.
type Options struct {
	Config
	Spool *spool.Log
	Sinks Sinks
	// Loopback says that only this machine can reach the routes. Without sources, any key is then taken.
	Loopback    bool
	RejectedDir string
	Log         *slog.Logger
	Registry    prometheus.Registerer
}

// A Service takes events in. It must be the only writer of its spool.
type Service struct {
	options  Options
	sources  map[string]string // by write key
	window   *window           // used only within Spool.Append
	budget   *budget
	rejected *rejectedLog
	counters map[string]counters // by source
}

// New rebuilds the duplicate window from the spool and returns a service that is ready.
func New(o Options) (*Service, error) {
	s := &Service{
		options: o, sources: map[string]string{}, window: newWindow(o.DuplicateWindow),
		budget: &budget{limit: int64(o.MaxInFlight)}, rejected: newRejectedLog(o.RejectedDir, int64(o.MaxRejected), o.Log),
	}
	for _, source := range o.Sources {
		s.sources[string(source.WriteKey)] = source.Name
	}
	s.registerMetrics()
	if err := s.window.rebuild(o.Spool); err != nil {
		return nil, fmt.Errorf("cannot read the spool: %w", err)
	}
	return s, nil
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
