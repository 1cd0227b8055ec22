package health

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"
)

const (
	// Window is how long something that happened still counts.
	Window = 5 * time.Minute
	// sampleEvery is how exact a window is.
	sampleEvery = 5 * time.Second
	// TooMany is the share of failures that is worth a warning.
	TooMany = 0.05
)

type sample struct {
	time  time.Time
	total int64
}

// counters turns totals since the start into recent growth. A counter that one assessment does not
// ask about is forgotten, as that of a removed sink should be.
type counters struct{ previous, current map[string][]sample }

func (c *counters) nextAssessment() { c.previous, c.current = c.current, map[string][]sample{} }

// record returns a counter's samples, oldest first. The first is its value a Window ago.
func (c *counters) record(name string, total int64, now time.Time) []sample {
	samples := c.previous[name]
	isNewOrReset := len(samples) == 0 || total < samples[len(samples)-1].total
	if isNewOrReset {
		samples = []sample{{now.Add(-sampleEvery), 0}}
	}
	return c.extend(name, samples, total, now)
}

func (c *counters) extend(name string, samples []sample, total int64, now time.Time) []sample {
	if now.Sub(samples[len(samples)-1].time) >= sampleEvery {
		samples = append(samples, sample{now, total})
	}
	samples = since(samples, now.Add(-Window))
	c.current[name] = samples
	return samples
}

// since keeps the last sample from before start, and all later ones.
func since(samples []sample, start time.Time) []sample {
	for len(samples) > 1 && !samples[1].time.After(start) {
		samples = samples[1:]
	}
	return samples
}

// Recent returns how much a counter that began at 0 has grown within the Window. Every assessment
// must ask, or the counter will seem to be new.
func (a *Assessment) Recent(name string, total int64) int64 {
	return total - a.counters.record(a.part+" "+name, total, a.Now)[0].total
}

// Growth returns how far a gauge is above its lowest value of the last minute, and how long ago it had that.
// Every assessment must ask.
func (a *Assessment) Growth(name string, value int64) (by int64, within time.Duration) {
	name = a.part + " gauge " + name
	samples := a.counters.previous[name]
	if len(samples) == 0 {
		samples = []sample{{a.Now, value}}
	}
	samples = since(a.counters.extend(name, samples, value, a.Now), a.Now.Add(-time.Minute))
	lowest := slices.MinFunc(samples, func(x, y sample) int { return cmp.Or(cmp.Compare(x.total, y.total), y.time.Compare(x.time)) })
	return max(0, value-lowest.total), a.Age(lowest.time)
}

// A Share is how many of some things went wrong lately.
type Share struct {
	Part, Whole int64
	// Period is "the last minute" or "the last 5 minutes".
	Period string
}

// Share is [Assessment.Recent] for a counter of failures and one of attempts. It returns the worse of
// the last minute and the Window, so that earlier traffic hides no sudden failure and a lull clears none.
func (a *Assessment) Share(name string, part, whole int64) Share {
	parts := a.counters.record(a.part+" part of "+name, part, a.Now)
	wholes := a.counters.record(a.part+" whole of "+name, whole, a.Now)
	within := func(length time.Duration, period string) Share {
		start := a.Now.Add(-length)
		failed := part - since(parts, start)[0].total
		// An attempt may be counted as it starts, a sample before it fails.
		return Share{failed, max(failed, whole-since(wholes, start)[0].total), period}
	}
	minute, window := within(time.Minute, "the last minute"), within(Window, "the last 5 minutes")
	if minute.ratio() >= window.ratio() {
		return minute
	}
	return window
}

func (s Share) ratio() float64 { return float64(s.Part) / float64(max(s.Whole, 1)) }

// Over reports whether more than that fraction went wrong.
func (s Share) Over(fraction float64) bool { return s.ratio() > fraction }

// String is like "3 of 40".
func (s Share) String() string { return fmt.Sprintf("%d of %d", s.Part, s.Whole) }

// Total reads a counter or a gauge.
func Total(metric prometheus.Metric) int64 {
	var m dto.Metric
	_ = metric.Write(&m) // It never fails for these kinds.
	return int64(m.GetCounter().GetValue() + m.GetGauge().GetValue())
}
