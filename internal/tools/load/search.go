package load

import (
	"context"
	"math"
)

const (
	firstSearchRate = 100
	// searchSteps reach 100,000 a second and then narrow it to within 3%.
	searchSteps = 12
	searchLeap  = 4
)

// A Step is one rate that a search tried.
type Step struct {
	Round  int     `json:"round"`
	Rate   float64 `json:"rate"`
	P99    float64 `json:"p99_ms"`
	OK     int64   `json:"ok"`
	Failed int64   `json:"failed"`
	// Passed is true if at least 99% of the requests succeeded within the target.
	Passed bool `json:"passed"`
}

// search leaps until one rate has passed and one has not, and then halves the gap. It gives result
// the best step that passed or, if none did, the last.
func (r *runner) search(ctx context.Context, t turn, result *Result, round int) {
	t.duration /= searchSteps
	var best *tally
	var cpuAtMiss float64
	passed, missed := 0.0, math.Inf(1)
	for range searchSteps {
		t.tally = newTally()
		t.tally.patience = r.plan.SearchP99
		r.take(ctx, &t, result, round)
		if ctx.Err() != nil {
			break
		}
		step := Step{Round: round + 1, Rate: t.rate, P99: percentile(t.tally.latency, 99), OK: t.tally.ok, Failed: t.tally.failed}
		step.Passed = step.OK > 0 && t.tally.misses <= (step.OK+step.Failed)/100
		result.Steps = append(result.Steps, step)
		if step.Passed {
			passed, best = t.rate, t.tally
		} else {
			missed, cpuAtMiss = t.rate, t.tally.cpu
			if passed == 0 {
				best = t.tally
			}
		}
		switch {
		case passed == 0:
			t.rate = max(t.rate/searchLeap, 1)
		case math.IsInf(missed, 1):
			t.rate = min(t.rate*searchLeap, maxRate)
		default:
			t.rate = math.Round(math.Sqrt(passed * missed))
		}
		if t.rate == passed || t.rate == missed {
			break
		}
	}
	if best != nil {
		// If the generator gave out at the next rate up, it set this result, however idle it was here.
		best.cpu = max(best.cpu, cpuAtMiss)
		result.add(best, passed)
	}
}
