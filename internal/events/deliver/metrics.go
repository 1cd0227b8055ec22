package deliver

import (
	"sync"
	"time"

	"hotpath/internal/events/deliver/batch"

	"github.com/prometheus/client_golang/prometheus"
)

type metrics struct {
	registry prometheus.Registerer // or nil
	gauges   prometheus.Collector
	steps    *prometheus.CounterVec
	withheld *prometheus.CounterVec

	mu       sync.Mutex
	counters map[string]*prometheus.CounterVec // by name
}

type counters struct {
	delivered, failures, setAside, givenUp, lost, lostCursors, failedReplays prometheus.Counter

	withheld withheldCounters
}

type withheldCounters struct{ filtered, optedOut, noConsent, unsubscribed prometheus.Counter }

func (c *withheldCounters) add(n batch.Withheld) {
	c.filtered.Add(float64(n.Filtered))
	c.optedOut.Add(float64(n.OptedOut))
	c.noConsent.Add(float64(n.NoConsent))
}

func newMetrics(registry prometheus.Registerer, s *Service) *metrics {
	m := &metrics{registry: registry, gauges: gaugeCollector{s}, counters: map[string]*prometheus.CounterVec{}}
	m.steps = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hotpath_sink_step_events_total", Help: "Events that a sink's step changed, discarded or failed on.",
	}, []string{"sink", "step", "outcome"})
	m.withheld = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "hotpath_sink_withheld_events_total", Help: "Events that were kept from the sink, by reason: filter, opt_out, consent or subscription. Replays do not count.",
	}, []string{"sink", "reason"})
	m.register(m.withheld)
	m.register(m.gauges)
	m.register(m.steps)
	return m
}

func (m *metrics) register(c prometheus.Collector) {
	if m.registry != nil {
		m.registry.MustRegister(c)
	}
}

func (m *metrics) unregister() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.registry == nil {
		return
	}
	m.registry.Unregister(m.gauges)
	m.registry.Unregister(m.steps)
	m.registry.Unregister(m.withheld)
	for _, counter := range m.counters {
		m.registry.Unregister(counter)
	}
	m.registry = nil
}

func (m *metrics) forSink(sink string) counters {
	counter := m.counterFor(sink)
	return counters{
		delivered:     counter("hotpath_sink_delivered_events_total", "Events delivered, replayed ones included."),
		failures:      counter("hotpath_sink_failures_total", "Attempts that failed and were retried."),
		setAside:      counter("hotpath_sink_set_aside_events_total", "Events that the sink refused, and that were set aside."),
		givenUp:       counter("hotpath_sink_given_up_events_total", "Events given up because the backlog was over max_backlog."),
		lost:          counter("hotpath_sink_lost_events_total", "Events that were missing from the spool when the sink came to them."),
		lostCursors:   counter("hotpath_sink_lost_cursors_total", "Times that the sink was found without its cursor at the start."),
		failedReplays: counter("hotpath_sink_failed_replays_total", "Replays that could not go on after a restart, or that missed events."),
		withheld: withheldCounters{
			filtered:     m.withheld.WithLabelValues(sink, "filter"),
			optedOut:     m.withheld.WithLabelValues(sink, "opt_out"),
			unsubscribed: m.withheld.WithLabelValues(sink, "subscription"),
			noConsent:    m.withheld.WithLabelValues(sink, "consent"),
		},
	}
}

// counterFor returns a sink's OpenOptions.Counter.
func (m *metrics) counterFor(sink string) func(name, help string) prometheus.Counter {
	return func(name, help string) prometheus.Counter {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.counters[name] == nil {
			m.counters[name] = prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"sink"})
			m.register(m.counters[name])
		}
		return m.counters[name].WithLabelValues(sink)
	}
}

// drop removes the series of a sink that is gone.
func (m *metrics) drop(sink string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.steps.DeletePartialMatch(prometheus.Labels{"sink": sink})
	m.withheld.DeletePartialMatch(prometheus.Labels{"sink": sink})
	for _, counter := range m.counters {
		counter.DeleteLabelValues(sink)
	}
}

type gauge struct {
	desc  *prometheus.Desc
	value func(*reading) float64
}

// A reading is what the gauges of one sink are taken from.
type reading struct {
	Status
	replay      Backlog
	replayMoved time.Time
}

func newGauge(name, help string, value func(*reading) float64) gauge {
	return gauge{prometheus.NewDesc(name, help, []string{"sink"}, nil), value}
}

var gauges = []gauge{
	newGauge("hotpath_sink_backlog_events", "Events that the sink has yet to get, without those that its filter and steps are known to leave out.",
		func(r *reading) float64 { return float64(r.Events) }),
	newGauge("hotpath_sink_backlog_bytes", "Spool bytes that the sink has yet to get.",
		func(r *reading) float64 { return float64(r.Bytes) }),
	newGauge("hotpath_sink_oldest_waiting_seconds", "Age of the oldest event that waits for the sink, or 0.",
		func(r *reading) float64 { return secondsSince(r.OldestWaiting) }),
	newGauge("hotpath_sink_up", "0 from a failed attempt until the next success, else 1, also for a sink that is yet untried.",
		func(r *reading) float64 { return oneIf(!r.Failing) }),
	newGauge("hotpath_sink_blocked", "1 while one event blocks the sink or its replay, else 0.",
		func(r *reading) float64 { return oneIf(r.BlockedBy != "" || r.replay.BlockedBy != "") }),
	newGauge("hotpath_sink_last_error_timestamp_seconds", "Unix time of the sink's last error, or 0.",
		func(r *reading) float64 { return float64(max(0, r.LastErrorTime.Unix())) }),
	newGauge("hotpath_sink_replay_backlog_events", "Events that the sink's replay has yet to go through, or 0.",
		func(r *reading) float64 { return float64(r.replay.Events) }),
	newGauge("hotpath_sink_replay_up", "0 while the sink's replay is failing, else 1.",
		func(r *reading) float64 { return oneIf(!r.replay.Failing) }),
	newGauge("hotpath_sink_replay_stalled_seconds", "Time since the sink's replay last moved, or 0 without one.",
		func(r *reading) float64 { return secondsSince(r.replayMoved) }),
}

func oneIf(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}

func secondsSince(t time.Time) float64 {
	if t.IsZero() {
		return 0
	}
	return time.Since(t).Seconds()
}

// A gaugeCollector reports on whichever sinks there are at the time.
type gaugeCollector struct{ service *Service }

func (gaugeCollector) Describe(out chan<- *prometheus.Desc) {
	for _, g := range gauges {
		out <- g.desc
	}
}

func (c gaugeCollector) Collect(out chan<- prometheus.Metric) {
	for _, p := range c.service.allPipelines() {
		r := reading{Status: p.status()}
		if replay := p.replay.Load(); replay != nil {
			r.replay, r.replayMoved = backlogOf(replay), replay.ledger.Progress().Since
		}
		for _, g := range gauges {
			out <- prometheus.MustNewConstMetric(g.desc, prometheus.GaugeValue, g.value(&r), r.Name)
		}
	}
}
