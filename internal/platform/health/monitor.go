package health

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

// A Monitor asks the parts how they are. As a collector, it exports their problems.
type Monitor struct {
	parts func() []Part

	mu       sync.Mutex
	counters counters
}

// NewMonitor returns a monitor of whichever parts are running at the time.
func NewMonitor(parts func() []Part) *Monitor { return &Monitor{parts: parts} }

// Run samples the parts' counters until ctx ends, so that they have a history before anyone looks.
func (m *Monitor) Run(ctx context.Context) {
	ticker := time.NewTicker(sampleEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			m.Report()
		case <-ctx.Done():
			return
		}
	}
}

// Report assesses every part now.
func (m *Monitor) Report() Report {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.counters.nextAssessment()
	a := Assessment{Now: time.Now(), counters: &m.counters}
	for _, part := range m.parts() {
		a.part = part.Name
		part.Assess(&a)
	}
	slices.SortStableFunc(a.findings, func(x, y *Finding) int { return cmp.Compare(severity[y.Level], severity[x.Level]) })
	report := Report{Level: OK}
	for _, f := range a.findings {
		report.Findings = append(report.Findings, *f)
	}
	if len(a.findings) > 0 && a.findings[0].Level != Note {
		report.Level = a.findings[0].Level
	}
	return report
}

var problemMetric = prometheus.NewDesc("hotpath_health_problem",
	"1 for a warning and 2 for a failure, as the console and `hotpath status` show them.", []string{"part", "check", "subject"}, nil)

// Describe is part of [prometheus.Collector].
func (m *Monitor) Describe(out chan<- *prometheus.Desc) { out <- problemMetric }

// Collect gives one series for each check and subject with a problem, at its worst level.
func (m *Monitor) Collect(out chan<- prometheus.Metric) {
	seen := map[[3]string]bool{}
	for _, f := range m.Report().Findings {
		labels := [3]string{f.Part, f.Check, f.Subject}
		if f.Level == Note || seen[labels] {
			continue
		}
		seen[labels] = true
		metric, err := prometheus.NewConstMetric(problemMetric, prometheus.GaugeValue, float64(severity[f.Level]), labels[:]...)
		if err == nil { // A subject may be a folder's name that is not UTF-8, which must not fail the scrape.
			out <- metric
		}
	}
}
