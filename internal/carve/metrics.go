package carve

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var outcomeLabels = [outcomeCount]string{
	servedByMonolith: "monolith", servedByCandidate: "candidate", servedByFallback: "fallback", servedFailure: "failed", servedDenial: "denied",
	copyMatched: "matched", copyDiffered: "differed", copyFailed: "failed", copyDropped: "dropped", copySkipped: "skipped", copyDenied: "denied",
}

type metrics struct {
	requests, copies *prometheus.CounterVec
	latency          *prometheus.HistogramVec
}

func newMetrics(r prometheus.Registerer) *metrics {
	auto := promauto.With(r)
	return &metrics{
		requests: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_carve_requests_total", Help: "Users' requests on a route, by who answered.",
		}, []string{"route", "outcome"}),
		copies: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_carve_copies_total", Help: "Shadow copies, by outcome.",
		}, []string{"route", "outcome"}),
		latency: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hotpath_carve_latency_seconds", Help: "Time from sending a request to the head of its reply, or to its timeout.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 18),
		}, []string{"route", "side"}),
	}
}

// routeMetrics has one route's series looked up ahead of time.
type routeMetrics struct {
	outcomes [outcomeCount]prometheus.Counter
	latency  [2]prometheus.Observer
}

func (m *metrics) forRoute(name string) *routeMetrics {
	r := &routeMetrics{latency: [2]prometheus.Observer{
		monolithSide: m.latency.WithLabelValues(name, "monolith"), candidateSide: m.latency.WithLabelValues(name, "candidate"),
	}}
	for o, label := range outcomeLabels {
		family := m.requests
		if outcome(o) >= copyMatched {
			family = m.copies
		}
		r.outcomes[o] = family.WithLabelValues(name, label)
	}
	return r
}

// gauges reads the state of the routes that exist at each scrape.
func (p *Proxy) gauges() prometheus.Collector {
	labels := []string{"route"}
	var (
		percent  = prometheus.NewDesc("hotpath_carve_percent", "The share of a route that is set to go to the candidate.", labels, nil)
		open     = prometheus.NewDesc("hotpath_carve_tripped", "1 while a failing candidate's share goes to the monolith.", labels, nil)
		inFlight = prometheus.NewDesc("hotpath_carve_copies_in_flight", "Shadow copies that have not ended.", labels, nil)
	)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, r := range p.table.Load().routes {
			var isOpen float64
			if state, _ := r.breaker.state(); state != "" && r.Percent > 0 {
				isOpen = 1
			}
			out <- prometheus.MustNewConstMetric(percent, prometheus.GaugeValue, r.Percent, r.Name)
			out <- prometheus.MustNewConstMetric(open, prometheus.GaugeValue, isOpen, r.Name)
			out <- prometheus.MustNewConstMetric(inFlight, prometheus.GaugeValue, float64(r.inFlight.Load()), r.Name)
		}
	})
}
