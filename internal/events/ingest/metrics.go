package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
)

type counters struct{ stored, duplicate, rejected prometheus.Counter }

func (s *Service) registerMetrics() {
	auto := promauto.With(s.options.Registry)
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "hotpath_ingest_in_flight_bytes", Help: "Memory that requests hold now."},
		func() float64 { return float64(s.budget.lent.Load()) })
	events := auto.NewCounterVec(prometheus.CounterOpts{
		Name: "hotpath_ingest_events_total", Help: "Events by source and outcome: stored, duplicate or rejected.",
	}, []string{"source", "outcome"})
	s.counters = map[string]counters{}
	for _, source := range s.options.SourceNames() {
		s.counters[source] = counters{
			events.WithLabelValues(source, "stored"), events.WithLabelValues(source, "duplicate"), events.WithLabelValues(source, "rejected"),
		}
	}
}

// count counts spooled events, among whose records a duplicate has lost its Data.
func (s *Service) count(events []event.Event, records []spool.Record) {
	for len(events) > 0 {
		source, stored, n := events[0].Source, 0, 0
		for ; n < len(events) && events[n].Source == source; n++ {
			if records[n].Data != nil {
				stored++
			}
		}
		c := s.counters[source]
		if c.stored.Add(float64(stored)); stored < n {
			c.duplicate.Add(float64(n - stored))
		}
		events, records = events[n:], records[n:]
	}
}
