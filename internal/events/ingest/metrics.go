package ingest

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/events/ingest/budget"
)

type metrics struct{ events, unreadableTimes, refused, steps, keyEvents *prometheus.CounterVec }

// counters are those of one source.
type counters struct{ stored, duplicate, rejected, erased, discarded, blocked, unreadableTimes prometheus.Counter }

func newMetrics(registry prometheus.Registerer, b *budget.Budget) *metrics {
	auto := promauto.With(registry)
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "hotpath_ingest_in_flight_bytes", Help: "Memory that requests hold now."},
		func() float64 { return float64(b.InUse()) })
	return &metrics{
		events: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_ingest_events_total", Help: "Events by source and outcome: stored, duplicate, rejected, erased, discarded or blocked.",
		}, []string{"source", "outcome"}),
		steps: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_ingest_step_events_total", Help: "Events that a step changed, discarded, blocked or failed on. The source is empty for ingest's own steps.",
		}, []string{"source", "step", "outcome"}),
		keyEvents: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_ingest_key_events_total", Help: "Events by source and write key. The key is its place in the source's list, from 1. The count starts again when another key takes the place.",
		}, []string{"source", "key"}),
		refused: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_ingest_refused_total", Help: "Requests that got a 403 or a 429 for a sender's limits, by source and the refusal's code.",
		}, []string{"source", "reason"}),
		unreadableTimes: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_ingest_unreadable_times_total", Help: "Events stored under the time of their arrival, because their own could not be read.",
		}, []string{"source"}),
	}
}

func (m *metrics) of(source string) counters {
	for _, reason := range []string{"rate_limit", "address_rate_limit", "origin_not_allowed"} {
		m.refused.WithLabelValues(source, reason)
	}
	return counters{
		stored:          m.events.WithLabelValues(source, "stored"),
		duplicate:       m.events.WithLabelValues(source, "duplicate"),
		rejected:        m.events.WithLabelValues(source, "rejected"),
		erased:          m.events.WithLabelValues(source, "erased"),
		discarded:       m.events.WithLabelValues(source, "discarded"),
		blocked:         m.events.WithLabelValues(source, "blocked"),
		unreadableTimes: m.unreadableTimes.WithLabelValues(source),
	}
}

// A countLabel says how an event is counted.
type countLabel struct {
	source                             *source
	timeUnreadable, isBlocked, isExtra bool
}

// count counts the events once they are stored, and returns how many were duplicates. The record
// of a duplicate has lost its Data.
func (p *pendingEvents) count() (duplicates int) {
	labels, records := p.labels, p.records
	for len(labels) > 0 {
		from := labels[0].source
		c := &from.counters
		n, stored, repeats := 0, 0, 0
		for ; n < len(labels) && labels[n].source == from; n++ {
			switch {
			case records[n].Data == nil:
				if !labels[n].isExtra { // The sender is told only of its own events.
					repeats++
				}
				continue
			case labels[n].isBlocked:
				c.blocked.Inc()
			default:
				stored++
			}
			if labels[n].timeUnreadable {
				c.unreadableTimes.Inc()
			}
		}
		c.stored.Add(float64(stored))
		if repeats > 0 {
			c.duplicate.Add(float64(repeats))
		}
		duplicates += repeats
		labels, records = labels[n:], records[n:]
	}
	return duplicates
}
