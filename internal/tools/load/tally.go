package load

import (
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	firstTick = 100 * time.Millisecond
	// maxTicks bounds a turn's timeline. A longer turn has longer ticks.
	maxTicks = 128
	// maxKinds bounds the kinds of failure, some of which quote the server.
	maxKinds = 32
)

// A tally counts the outcomes of one turn.
type tally struct {
	mu sync.Mutex
	// from is when measuring starts. What ends earlier is counted, but is in no rate or latency.
	from       time.Time
	ok, failed int64
	failures   map[string]int64
	latency    *hdrhistogram.Histogram
	lastOK     time.Time
	tick       time.Duration
	ticks      []tick
	// misses counts the failures and, if patience is set, the successes that took longer.
	misses   int64
	patience time.Duration

	// These two are set when the turn is over.
	elapsed time.Duration
	cpu     float64 // the share of its cores that the generator used
}

type tick struct {
	ok, failed int64
	slowest    time.Duration
}

func newTally() *tally {
	return &tally{failures: map[string]int64{}, latency: newHistogram(), tick: firstTick}
}

// newHistogram holds microseconds to three digits.
func newHistogram() *hdrhistogram.Histogram {
	return hdrhistogram.New(1, maxDuration.Microseconds(), 3)
}

// record counts a request that was due at one time and ended at another.
func (t *tally) record(due, ended time.Time, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	at := new(tick)
	measured := !t.from.IsZero() && !ended.Before(t.from)
	if measured {
		at = t.tickAt(ended.Sub(t.from))
	}
	if err != nil {
		name := kind(err)
		if len(t.failures) >= maxKinds && t.failures[name] == 0 {
			name = "other"
		}
		t.failures[name]++
		t.failed++
		t.misses++
		at.failed++
		return
	}
	t.ok++
	if !measured {
		return
	}
	took := min(ended.Sub(due), maxDuration)
	_ = t.latency.RecordValue(max(took.Microseconds(), 1)) // It is within range.
	at.ok++
	at.slowest = max(at.slowest, took)
	if t.patience > 0 && took > t.patience {
		t.misses++
	}
	if ended.After(t.lastOK) {
		t.lastOK = ended
	}
}

func (t *tally) tickAt(offset time.Duration) *tick {
	for offset/t.tick >= maxTicks {
		var merged []tick
		for pair := range slices.Chunk(t.ticks, 2) {
			sum := pair[0]
			if len(pair) == 2 {
				sum = tick{sum.ok + pair[1].ok, sum.failed + pair[1].failed, max(sum.slowest, pair[1].slowest)}
			}
			merged = append(merged, sum)
		}
		t.ticks, t.tick = merged, 2*t.tick
	}
	i := int(offset / t.tick)
	for len(t.ticks) <= i {
		t.ticks = append(t.ticks, tick{})
	}
	return &t.ticks[i]
}

// counts may be called during the turn.
func (t *tally) counts() (ok, failed, misses int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.ok, t.failed, t.misses
}

func (t *tally) okPerSecond() float64 {
	return ratio(float64(t.latency.TotalCount()), t.elapsed.Seconds())
}

func percentile(h *hdrhistogram.Histogram, p float64) float64 {
	return float64(h.ValueAtPercentile(p)) / 1000
}

func milliseconds(d time.Duration) float64 { return float64(d.Microseconds()) / 1000 }

// ratio is a/b, or 0 if b is.
func ratio(a, b float64) float64 {
	if b == 0 {
		return 0
	}
	return a / b
}
