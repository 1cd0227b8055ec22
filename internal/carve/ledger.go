package carve

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"

	"hotpath/internal/carve/compare"
)

const (
	// maxPaths bounds a route's differing paths, and its noisy ones.
	maxPaths    = 100
	maxExamples = 10
	// exampleInterval is how often a full list of examples takes a new one for paths already seen.
	exampleInterval = time.Second
	// sightingsToLearn keeps a field that changed once between two requests from counting as noise.
	sightingsToLearn = 3
)

// An outcome is how a user's request or a shadow copy ended.
type outcome int

const (
	servedByMonolith outcome = iota
	servedByCandidate
	servedByFallback
	servedFailure
	servedDenial

	copyMatched
	copyDiffered
	copyFailed
	copyDropped
	copySkipped
	copyDenied

	outcomeCount
)

type side int

const (
	monolithSide side = iota
	candidateSide
)

func (s side) String() string {
	return [...]string{monolithSide: "monolith", candidateSide: "candidate"}[s]
}

// A ledger is what has been seen on a route. Unlike its metrics, it can start afresh.
type ledger struct {
	metrics *routeMetrics

	mu          sync.Mutex
	since       time.Time
	counts      [outcomeCount]int64
	latency     [2]*hdrhistogram.Histogram // in microseconds, by side
	timeouts    [2]int64
	failures    [2]int64
	paths       map[string]*PathReport // by the path before redaction
	noise       map[string]*noisyPath
	examples    []Example // newest first
	lastFailure *Failure
}

type noisyPath struct {
	shown     string
	sightings int
}

func newLedger(metrics *routeMetrics) *ledger {
	l := &ledger{metrics: metrics}
	l.reset()
	return l
}

func (l *ledger) reset() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.since, l.counts, l.examples, l.lastFailure = time.Now().UTC(), [outcomeCount]int64{}, nil, nil
	l.paths, l.noise = map[string]*PathReport{}, map[string]*noisyPath{}
	l.timeouts, l.failures = [2]int64{}, [2]int64{}
	for side := range l.latency {
		l.latency[side] = hdrhistogram.New(1, (24 * time.Hour).Microseconds(), 2)
	}
}

func (l *ledger) count(o outcome) {
	l.metrics.outcomes[o].Inc()
	l.mu.Lock()
	defer l.mu.Unlock()
	l.counts[o]++
}

// noteLatency records the time to the head of a reply. A request that timed out, or that its user
// gave up on, counts with all the time that it was waited for: left out, it would make a side that
// hangs look the faster. Any other failure, a 5xx too, is only counted, since failing is quick.
func (l *ledger) noteLatency(ctx context.Context, s side, start time.Time, took time.Duration, response *http.Response, err error) {
	if errors.As(err, new(clientError)) {
		return
	}
	timedOut := err != nil && (ctx.Err() != nil || isTimeout(err))
	if !timedOut && failureOf(ctx, response, err) != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.failures[s]++
		return
	}
	if timedOut {
		took = time.Since(start)
	}
	l.metrics.latency[s].Observe(took.Seconds())
	l.mu.Lock()
	defer l.mu.Unlock()
	_ = l.latency[s].RecordValue(took.Microseconds()) // No timeout is beyond its range.
	if timedOut {
		l.timeouts[s]++
	}
}

func (l *ledger) noteFailure(err error) {
	failure := newFailure(err)
	l.mu.Lock()
	defer l.mu.Unlock()
	l.lastFailure = failure
}

// countKnownPaths counts the differences and returns true, unless it wants an example of them.
func (l *ledger) countKnownPaths(differences []compare.Difference) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	isNew := func(d compare.Difference) bool { return l.paths[d.Path] == nil && len(l.paths) < maxPaths }
	if len(l.examples) < maxExamples || time.Since(l.examples[0].Time) >= exampleInterval || slices.ContainsFunc(differences, isNew) {
		return false
	}
	for _, d := range differences {
		if p := l.paths[d.Path]; p != nil {
			p.Count++
		}
	}
	return true
}

// addExample counts the differences, which the example shows in the same order.
func (l *ledger) addExample(differences []compare.Difference, e Example) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for i, d := range differences {
		if l.paths[d.Path] == nil && len(l.paths) < maxPaths {
			l.paths[d.Path] = new(PathReport)
		}
		if p := l.paths[d.Path]; p != nil {
			*p = PathReport{e.Differences[i], p.Count + 1, e.Request.Method + " " + e.Request.URL}
		}
	}
	l.examples = slices.Insert(l.examples, 0, e)
	if len(l.examples) > maxExamples {
		// The oldest that a newer one repeats goes first, so that a rare difference keeps its own.
		drop := maxExamples
		for i := 1; i < len(l.examples); i++ {
			if slices.ContainsFunc(l.examples[:i], l.examples[i].hasSamePaths) {
				drop = i
			}
		}
		l.examples = slices.Delete(l.examples, drop, drop+1)
	}
}

func (e Example) hasSamePaths(other Example) bool {
	return slices.EqualFunc(e.Differences, other.Differences, func(a, b Difference) bool { return a.Path == b.Path })
}

func (l *ledger) noteNoise(path, shown string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.noise[path] == nil && len(l.noise) < maxPaths {
		l.noise[path] = &noisyPath{shown: shown}
	}
	if p := l.noise[path]; p != nil {
		p.sightings++
	}
}

func (l *ledger) withoutKnownNoise(differences []compare.Difference) []compare.Difference {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(differences, func(d compare.Difference) bool {
		p := l.noise[d.Path]
		return d.Stable && p != nil && p.sightings >= sightingsToLearn
	})
}
