package deliver

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	delivered, failures, setAside *prometheus.CounterVec

	registry prometheus.Registerer
	mu       sync.Mutex
	backEnds map[string]*prometheus.CounterVec // by name
}

type counters struct{ delivered, failures, setAside prometheus.Counter }

func (m *metrics) forSink(name string) counters {
	return counters{m.delivered.WithLabelValues(name), m.failures.WithLabelValues(name), m.setAside.WithLabelValues(name)}
}

// backEndCounter returns a sink's OpenOptions.Counter.
func (m *metrics) backEndCounter(sink string) func(name, help string) prometheus.Counter {
	return func(name, help string) prometheus.Counter {
		m.mu.Lock()
		defer m.mu.Unlock()
		if m.backEnds[name] == nil {
			m.backEnds[name] = promauto.With(m.registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"sink"})
		}
		return m.backEnds[name].WithLabelValues(sink)
	}
}

func newMetrics(r prometheus.Registerer, s *Service) *metrics {
	auto := promauto.With(r)
	for i, t := range s.options.Sinks {
		gauge := func(name, help string, value func(Status) float64) {
			auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: prometheus.Labels{"sink": t.Name}},
				func() float64 { return value(s.Status()[i]) })
		}
		gauge("hotpath_sink_backlog_events", "Events that the sink has yet to get.", func(s Status) float64 { return float64(s.Events) })
		gauge("hotpath_sink_backlog_bytes", "Spool bytes that the sink has yet to get.", func(s Status) float64 { return float64(s.Bytes) })
		gauge("hotpath_sink_oldest_waiting_seconds", "Age of the oldest event that waits for the sink, or 0.", func(s Status) float64 {
			if s.OldestWaiting.IsZero() {
				return 0
			}
			return time.Since(s.OldestWaiting).Seconds()
		})
		gauge("hotpath_sink_up", "0 from a failed attempt until the next success, else 1.", func(s Status) float64 {
			if s.Failing {
				return 0
			}
			return 1
		})
		gauge("hotpath_sink_last_error_timestamp_seconds", "Unix time of the sink's last error, or 0.", func(s Status) float64 {
			return float64(max(0, s.LastErrorTime.Unix()))
		})
	}
	counter := func(name, help string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, []string{"sink"})
	}
	return &metrics{
		registry: r, backEnds: map[string]*prometheus.CounterVec{},
		delivered: counter("hotpath_sink_delivered_events_total", "Events delivered, replayed ones included."),
		failures:  counter("hotpath_sink_failures_total", "Attempts that failed and were retried."),
		setAside:  counter("hotpath_sink_set_aside_events_total", "Events set aside as too large for the sink."),
	}
}
