package mount

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/carve/cpu"
	"hotpath/internal/platform/route"
)

// A Report is the answer to GET /api/mounts.
type Report struct {
	Patterns []string   `json:"patterns"`
	Access   string     `json:"access"`
	Pool     PoolReport `json:"pool"`
}

// A PoolReport is the CPU pool's state, and its jobs so far by outcome.
type PoolReport struct {
	Slots  int              `json:"slots"`
	Busy   int              `json:"busy"`
	Queued int              `json:"queued"`
	Jobs   map[string]int64 `json:"jobs"`
}

// Register adds the admin API.
func (g *Guard) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/mounts", func(w http.ResponseWriter, _ *http.Request) {
		route.SendJSON(w, Report{Patterns: g.patterns, Access: g.Access(), Pool: reportPool(g.pool.Stats())})
	})
}

func reportPool(s cpu.Stats) PoolReport {
	return PoolReport{s.Slots, s.Busy, s.Queued, map[string]int64{
		"done": s.Done, "failed": s.Failed, "cancelled": s.Cancelled, "busy": s.RefusedBusy, "too_late": s.TooLate,
	}}
}

// poolMetrics reads a pool's metrics when they are scraped.
func poolMetrics(p *cpu.Pool) prometheus.Collector {
	var (
		slots  = prometheus.NewDesc("hotpath_pool_slots", "CPU slots.", nil, nil)
		busy   = prometheus.NewDesc("hotpath_pool_busy_slots", "CPU slots at work.", nil, nil)
		queued = prometheus.NewDesc("hotpath_pool_queued_jobs", "Jobs with chunks that have yet to start.", nil, nil)
		worked = prometheus.NewDesc("hotpath_pool_work_seconds_total", "Time spent in chunks, over all slots.", nil, nil)
		jobs   = prometheus.NewDesc("hotpath_pool_jobs_total", "Jobs that have ended or were refused, by outcome.", []string{"outcome"}, nil)
	)
	return prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		s := p.Stats()
		out <- prometheus.MustNewConstMetric(slots, prometheus.GaugeValue, float64(s.Slots))
		out <- prometheus.MustNewConstMetric(busy, prometheus.GaugeValue, float64(s.Busy))
		out <- prometheus.MustNewConstMetric(queued, prometheus.GaugeValue, float64(s.Queued))
		out <- prometheus.MustNewConstMetric(worked, prometheus.CounterValue, s.Worked.Seconds())
		for outcome, n := range reportPool(s).Jobs {
			out <- prometheus.MustNewConstMetric(jobs, prometheus.CounterValue, float64(n), outcome)
		}
	})
}
