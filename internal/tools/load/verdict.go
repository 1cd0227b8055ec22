package load

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"
)

// A Bound is something other than the server that can decide a result.
type Bound string

// The bounds.
const (
	// Distance means that the connections spent their time waiting for the round trip.
	Distance Bound = "distance"
	// GeneratorCPU means that the generator had no CPU to spare.
	GeneratorCPU Bound = "generator_cpu"
)

const (
	// busyShare of a ceiling is as good as reaching it.
	busyShare = 0.8
	// nearby is a round trip, in milliseconds, that is too short to be called distance.
	nearby = 1
	// networkShare is how much of a round trip the network must take for that.
	networkShare = 0.5
	// soundPercent is the most failures that a target may have and still rank with the sound ones.
	soundPercent = 1
	// leastSpread is the share within which results tie even if their few rounds agreed by luck.
	leastSpread = 0.02
	// loneSpread is the most that one target's spread can excuse, as a share of the better result.
	loneSpread = 0.1
)

// trip is the round trip without queueing. A cold server makes the idle one too long, which shows
// when most requests under load beat it.
func (r *Result) trip() float64 { return min(r.IdleRoundTrip, r.Latency.P50) }

// ceiling is the most requests a second that the connections could carry at that round trip.
func (r *Result) ceiling() float64 { return ratio(float64(r.Connections)*1000, r.trip()) }

func (r *Result) bound() Bound {
	switch {
	case r.OKPerSecond == 0:
		return ""
	case r.GeneratorCPU >= busyShare:
		return GeneratorCPU
	case r.NetworkRoundTrip >= max(nearby, networkShare*r.trip()) && r.OKPerSecond >= busyShare*r.ceiling():
		return Distance
	}
	return ""
}

// byLatency reports that all targets were given the same rate, so that p99 tells them apart.
func (m Mode) byLatency() bool { return m == OpenLoop || m == Viewers }

// score is the figure that r is ranked by, and its lowest and highest in any round.
func (r *Result) score() (score, low, high float64) {
	score = r.rate()
	if r.mode.byLatency() {
		score = r.Latency.P99
	}
	low, high = score, score
	for _, round := range r.Rounds {
		value := round.OKPerSecond
		if r.mode.byLatency() {
			value = cmp.Or(round.P99, score) // A round without a success has no latency.
		}
		low, high = min(low, value), max(high, value)
	}
	return score, low, high
}

// A class is coarser than any score: quick answers do not make up for failures.
type class int

const (
	sound class = iota
	failing
	unranked
)

func (r *Result) class() class {
	switch {
	case r.rate() == 0:
		return unranked
	case r.failedPercent() > soundPercent:
		return failing
	}
	return sound
}

// rank sorts the results of one level, best first. Each may tie with the best of the group above it.
func rank(results []*Result) {
	slices.SortStableFunc(results, func(a, b *Result) int {
		x, _, _ := a.score()
		y, _, _ := b.score()
		if !a.mode.byLatency() {
			x, y = y, x
		}
		return cmp.Or(cmp.Compare(a.class(), b.class()), cmp.Compare(x, y))
	})
	var leader *Result
	for i, r := range results {
		switch {
		case r.class() == unranked:
		case leader != nil && ties(leader, r):
			r.Rank, r.Tie, leader.Tie = leader.Rank, true, true
		default:
			r.Rank, leader = i+1, r
		}
	}
}

// whyBelow explains the rank of a result that looks faster than one above it, or is "".
func (r *Result) whyBelow(above *Result) string {
	if r.Rank <= above.Rank || above.Rank == 0 {
		return ""
	}
	quicker := r.Latency.P50 < above.Latency.P50
	scoresBetter := r.rate() > above.rate()
	if r.mode.byLatency() {
		scoresBetter = r.Latency.P99 < above.Latency.P99
	}
	switch {
	case r.class() != above.class() && (quicker || scoresBetter):
		return fmt.Sprintf("is faster than %s, but ranks below it because over %d%% of its requests failed.", above.Name, soundPercent)
	case quicker && r.mode.byLatency():
		return fmt.Sprintf("has a lower p50 than %s, but ranks below it because the rank goes by p99.", above.Name)
	case quicker:
		return fmt.Sprintf("has a lower p50 than %s, but ranks below it because the rank goes by successes a second.", above.Name)
	}
	return ""
}

// ties reports whether two results differ by no more than the noise. Spread that both have is noise. Spread
// that only one has is mostly that target's own doing, such as a pause, and must not lift it to a tie.
// Nor does any spread hide that one is twice as good.
func ties(a, b *Result) bool {
	x, xLow, xHigh := a.score()
	y, yLow, yHigh := b.score()
	shared, lone := min(xHigh-xLow, yHigh-yLow), max(xHigh-xLow, yHigh-yLow)
	better := max(x, y)
	if a.mode.byLatency() {
		better = min(x, y)
	}
	noise := max(shared, min(lone, loneSpread*better), leastSpread*better)
	return a.class() == b.class() && math.Abs(x-y) <= min(noise, x, y)
}

// Thresholds are what every result must meet. One that is left at its zero value is not applied.
type Thresholds struct {
	MinRate          float64
	MaxP99           time.Duration
	MaxFailedPercent *float64
}

// Validate reports a threshold that makes no sense.
func (t Thresholds) Validate() error {
	if !(t.MinRate >= 0) || t.MaxP99 < 0 {
		return errors.New("--min-rate and --max-p99 must be above 0")
	}
	if most := t.MaxFailedPercent; most != nil && (!(*most >= 0) || *most > 100) {
		return fmt.Errorf("--max-failed %v must be a percentage from 0 to 100", *most)
	}
	return nil
}

// Check lists the thresholds that were missed. A target without one success never passes.
func (r *Report) Check(t Thresholds) error {
	var missed []error
	if r.Interrupted && t != (Thresholds{}) {
		missed = append(missed, errors.New("the run was interrupted, so it cannot meet its thresholds"))
	}
	for _, result := range r.Targets {
		miss := func(format string, args ...any) {
			missed = append(missed, fmt.Errorf("%s (%s): %s", result.Name, r.describe(result.level), fmt.Sprintf(format, args...)))
		}
		switch {
		case result.OK == 0 && (result.Failed > 0 || !r.Interrupted):
			miss("no request succeeded")
			continue
		case r.Mode == Search && result.rate() == 0 && !r.Interrupted:
			miss("no rate kept p99 within %s", duration(r.SearchP99))
		case result.OKPerSecond == 0 && !r.Interrupted:
			miss("nothing succeeded in the measured time, which leaves out the idle trip and --ramp")
		case result.rate() < t.MinRate:
			miss("%s a second is under --min-rate %s", number(result.rate()), number(t.MinRate))
		}
		if most := milliseconds(t.MaxP99); t.MaxP99 > 0 && result.Latency.P99 > most {
			miss("a p99 of %s is over --max-p99 %v", duration(result.Latency.P99), t.MaxP99)
		}
		if most := t.MaxFailedPercent; most != nil && result.failedPercent() > *most {
			miss("%s%% failed, which is over --max-failed %v", number(result.failedPercent()), *most)
		}
	}
	return errors.Join(missed...)
}
