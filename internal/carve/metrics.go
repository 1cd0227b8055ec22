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
			Name: "hotpath_carve_requests_total", Help: "Users' requests on a route, by who answered: monolith, candidate, fallback, failed (a 5xx or no reply) or denied.",
		}, []string{"route", "outcome"}),
		copies: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_carve_copies_total", Help: "Shadow copies, by outcome: matched, differed, failed, dropped, skipped or denied.",
		}, []string{"route", "outcome"}),
		latency: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hotpath_carve_latency_seconds", Help: "Time from sending a request to the head of its reply, or to its timeout. Other failures are left out.",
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

// backEndMetrics reads how each server is doing at each scrape. The route is "" for the monolith's.
func (p *Proxy) backEndMetrics() prometheus.Collector {
	labels := []string{"route", "back_end"}
	var (
		down     = prometheus.NewDesc("hotpath_carve_back_end_down", "1 while a server is out of service. The monolith's have no route.", labels, nil)
		requests = prometheus.NewDesc("hotpath_carve_back_end_requests_total", "Requests, copies and auth checks that a server was chosen for.", labels, nil)
		failures = prometheus.NewDesc("hotpath_carve_back_end_failures_total", "Requests to a server that got a 5xx or no reply.", labels, nil)
	)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		collect := func(route string, b *balancer) {
			for _, e := range b.report() {
				var isDown float64
				if e.State == BackEndDown {
					isDown = 1
				}
				out <- prometheus.MustNewConstMetric(down, prometheus.GaugeValue, isDown, route, e.URL)
				out <- prometheus.MustNewConstMetric(requests, prometheus.CounterValue, float64(e.Requests), route, e.URL)
				out <- prometheus.MustNewConstMetric(failures, prometheus.CounterValue, float64(e.Failures), route, e.URL)
			}
		}
		t := p.table.Load()
		collect("", t.monolith)
		for _, r := range t.routes {
			if !r.isLocal() {
				collect(r.Name, r.candidate)
			}
		}
	})
}
