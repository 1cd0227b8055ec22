package load

import (
	"context"
	"runtime"
	"slices"
	"sync"
	"time"
)

const (
	// The idle round trip is the median of this many requests, or of as many as start in idleTime.
	idleRequests = 5
	idleTime     = 500 * time.Millisecond

	progressEvery = 200 * time.Millisecond
)

// Progress is how a run stands.
type Progress struct {
	// Done is the finished share of the whole run, from 0 to 1.
	Done float64
	// The rest is about the turn in progress.
	Target        string
	Round, Rounds int
	OK, Failed    int64
	OKPerSecond   float64 // since the last Progress
}

type runner struct {
	plan     *Plan
	progress func(Progress)
	// turns counts those in the plan, and taken those that are over.
	turns, taken int
}

// Run carries out the plan. If ctx ends first, the report has what was measured until then.
// progress may be nil.
func Run(ctx context.Context, plan Plan, progress func(Progress)) (*Report, error) {
	if err := plan.Validate(); err != nil {
		return nil, err
	}
	plan.setDefaults()
	levels := plan.levels()
	r := &runner{plan: &plan, progress: progress, turns: len(levels) * len(plan.Targets) * plan.Rounds}
	if plan.mode() == Search {
		r.turns *= searchSteps
	}
	report := &Report{Mode: plan.mode(), Started: time.Now().UTC().Truncate(time.Second), Cores: runtime.GOMAXPROCS(0), SearchP99: milliseconds(plan.SearchP99)}
	report.Expected = plan.Workload.expected
	for _, l := range levels {
		report.Targets = append(report.Targets, r.compare(ctx, l)...)
	}
	report.Interrupted = ctx.Err() != nil
	return report, nil
}

// compare has the targets take turns at one level, and returns their results, best first.
func (r *runner) compare(ctx context.Context, l level) []*Result {
	p := r.plan
	turns, results := make([]turn, len(p.Targets)), make([]*Result, len(p.Targets))
	for round := range p.Rounds {
		for _, i := range p.order(round) {
			if ctx.Err() != nil {
				break
			}
			if round == 0 {
				turns[i] = turn{endpoint: newEndpoint(p, p.Targets[i]), level: l, duration: p.Duration / time.Duration(p.Rounds), ramp: p.Ramp, timeout: p.Timeout}
				results[i] = newResult(p.mode(), p.Targets[i], &turns[i])
				r.probe(ctx, &turns[i], results[i])
			}
			t, result := turns[i], results[i]
			if p.mode() == Search {
				r.search(ctx, t, result, round)
				continue
			}
			if p.Requests > 0 {
				t.requests = max((p.Requests-result.OK-result.Failed)/int64(p.Rounds-round), 1)
			}
			t.tally = newTally()
			r.take(ctx, &t, result, round)
			result.add(t.tally, t.tally.okPerSecond())
		}
	}
	for i, result := range results {
		if result != nil {
			result.NetworkRoundTrip = milliseconds(turns[i].handshakes.quickest())
			result.finish()
		}
	}
	results = slices.DeleteFunc(results, func(r *Result) bool { return r == nil })
	rank(results)
	return results
}

// probe measures the idle round trip with the workload's own requests. They are counted like any
// other, and come out of Plan.Requests, so the report accounts for all that the server saw.
func (r *runner) probe(ctx context.Context, t *turn, result *Result) {
	n := int64(idleRequests)
	if r.plan.Requests > 0 {
		n = min(n, r.plan.Requests/int64(2*r.plan.Rounds))
	}
	c := &client{endpoint: t.endpoint}
	defer c.close()
	t.tally = newTally()
	var trips []time.Duration
	for start := time.Now(); !t.workload.watches && int64(len(trips)) < n && time.Since(start) < idleTime; {
		if c.connect(ctx, time.Now().Add(t.timeout)) != nil {
			break // The first turn will meet the same failure, and count it.
		}
		sent := time.Now()
		answered, err := t.send(ctx, c, sent)
		if err != nil {
			break
		}
		trips = append(trips, answered.Sub(sent))
	}
	result.count(t.tally)
	if len(trips) > 0 {
		slices.Sort(trips)
		t.roundTrip = trips[(len(trips)-1)/2]
		result.IdleRoundTrip = milliseconds(t.roundTrip)
	}
}

// take runs a turn, and reports on it meanwhile.
func (r *runner) take(ctx context.Context, t *turn, result *Result, round int) {
	over := make(chan struct{})
	var reporter sync.WaitGroup
	if r.progress != nil {
		reporter.Go(func() { r.follow(t, Progress{Target: result.Name, Round: round + 1, Rounds: r.plan.Rounds}, over) })
	}
	t.run(ctx)
	close(over)
	reporter.Wait()
	r.taken++
}

func (r *runner) follow(t *turn, p Progress, over <-chan struct{}) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	start := time.Now()
	for last := start; ; {
		select {
		case <-over:
			return
		case <-ticker.C:
		}
		now, before := time.Now(), p.OK
		p.OK, p.Failed, _ = t.tally.counts()
		p.OKPerSecond, last = ratio(float64(p.OK-before), now.Sub(last).Seconds()), now
		share := ratio(float64(p.OK+p.Failed), float64(t.requests))
		if t.duration > 0 {
			share = max(share, now.Sub(start).Seconds()/(t.ramp+t.duration).Seconds())
		}
		p.Done = (float64(r.taken) + min(share, 1)) / float64(r.turns)
		r.progress(p)
	}
}
