package server

import (
	"cmp"
	"net/http"
	"net/netip"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"hotpath/internal/platform/route"
)

// Metrics are shared by all listeners of a process.
type Metrics struct {
	Requests    *prometheus.CounterVec
	Durations   *prometheus.HistogramVec
	connections prometheus.Gauge
	unlisted    unlistedProxies
}

// NewMetrics registers the server's metrics. With a nil registerer they go nowhere.
func NewMetrics(r prometheus.Registerer) *Metrics {
	auto := promauto.With(r)
	return &Metrics{
		Requests: auto.NewCounterVec(prometheus.CounterOpts{
			Name: "hotpath_http_requests_total", Help: "Requests answered on the public listeners, by status and route. A route is a name such as ingest_batch or a mounted handler's pattern, and never a client's path.",
		}, []string{"route", "code"}),
		Durations: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hotpath_http_request_duration_seconds", Help: "Time from a request's head to its reply.",
			Buckets: []float64{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"route"}),
		connections: auto.NewGauge(prometheus.GaugeOpts{
			Name: "hotpath_http_connections", Help: "Open connections on the public listeners.",
		}),
	}
}

// A meter has one route's metrics looked up ahead of time.
type meter struct {
	ok       prometheus.Counter
	others   *prometheus.CounterVec
	duration prometheus.Observer
}

func (m *Metrics) meter(route string) *meter {
	requests := m.Requests.MustCurryWith(prometheus.Labels{"route": route})
	return &meter{requests.WithLabelValues("200"), requests, m.Durations.WithLabelValues(route)}
}

// recordRoute is record for a request to a route.
func (s *Server) recordRoute(e *entry, r *route.Request, status int, took time.Duration) {
	var id []any
	if s.routing.Load().accessLog {
		id = route.RequestID(r.Header(route.RequestIDHeader))
	}
	s.record(e.meter, r.Method, cmp.Or(e.LogAs, r.Path), r.Addr, status, took, id...)
}

// record counts a reply. The access log leaves the query out, since a pixel's holds its write key.
func (s *Server) record(m *meter, method, path string, client netip.Addr, status int, took time.Duration, more ...any) {
	if status == 0 {
		status = http.StatusInternalServerError
	}
	if status == http.StatusOK {
		m.ok.Inc()
	} else {
		m.others.WithLabelValues(strconv.Itoa(status)).Inc()
	}
	m.duration.Observe(took.Seconds())
	if s.routing.Load().accessLog {
		s.opts.Log.Info("request", append([]any{"method", method, "path", path, "status", status, "took", took, "client", s.forLog(client)}, more...)...)
	}
}
