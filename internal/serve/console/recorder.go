package console

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

const (
	interval = 2 * time.Second
	maxSpans = int(5 * time.Minute / interval)
)

// A span is what each route did between two samples. Routes that did nothing are left out.
type span struct {
	end    time.Time
	length time.Duration
	routes map[string]tally
}

// A recorder turns the server's counters into spans. It reads the two metrics directly: gathering
// the whole registry makes enough garbage to grow an idle process by megabytes.
type recorder struct {
	requests  *prometheus.CounterVec
	durations *prometheus.HistogramVec
	sampled   time.Time
	totals    map[string]tally

	mu sync.Mutex
	// bounds are the upper ends of the histogram's buckets, in seconds.
	bounds []float64
	spans  []span
}

func newRecorder(requests *prometheus.CounterVec, durations *prometheus.HistogramVec, now time.Time) *recorder {
	return &recorder{requests: requests, durations: durations, sampled: now, totals: map[string]tally{}}
}

func (r *recorder) run(ctx context.Context) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			r.sample(time.Now())
		case <-ctx.Done():
			return
		}
	}
}

func (r *recorder) sample(now time.Time) {
	counts := countRequests(r.requests)
	r.mu.Lock()
	defer r.mu.Unlock()
	s := span{end: now, length: now.Sub(r.sampled), routes: map[string]tally{}}
	for name, total := range counts {
		// A request is counted before it is timed, so its time may come with the next sample.
		before := r.totals[name]
		if total.requests == before.requests && total.requests == before.timed() {
			continue
		}
		total.within = r.readDurations(name)
		s.routes[name], r.totals[name] = total.plus(before, -1), total
	}
	if len(r.spans) == maxSpans {
		r.spans = slices.Delete(r.spans, 0, 1)
	}
	r.spans, r.sampled = append(r.spans, s), now
}

func countRequests(requests *prometheus.CounterVec) map[string]tally {
	metrics := make(chan prometheus.Metric)
	go func() {
		requests.Collect(metrics)
		close(metrics)
	}()
	counts := map[string]tally{}
	for metric := range metrics {
		var m dto.Metric
		if metric.Write(&m) != nil || m.GetCounter().GetValue() == 0 {
			continue
		}
		name, n := label(&m, "route"), m.GetCounter().GetValue()
		t := counts[name]
		t.requests += n
		code := label(&m, "code")
		if code == "401" || code == "403" {
			t.denied += n
		}
		switch code[0] {
		case '4':
			t.clientErrors += n
		case '5':
			t.serverErrors += n
		}
		counts[name] = t
	}
	return counts
}

func (r *recorder) readDurations(route string) []float64 {
	var m dto.Metric
	_ = r.durations.WithLabelValues(route).(prometheus.Metric).Write(&m) // A histogram's never fails.
	buckets := m.GetHistogram().GetBucket()
	within := make([]float64, 0, len(buckets)+1)
	r.bounds = r.bounds[:0]
	for _, b := range buckets {
		r.bounds, within = append(r.bounds, b.GetUpperBound()), append(within, float64(b.GetCumulativeCount()))
	}
	return append(within, float64(m.GetHistogram().GetSampleCount()))
}

func label(m *dto.Metric, name string) string {
	labels := m.GetLabel()
	return labels[slices.IndexFunc(labels, func(l *dto.LabelPair) bool { return l.GetName() == name })].GetValue()
}
