package carve

import (
	"cmp"
	"slices"
	"time"

	"hotpath/internal/carve/compare"
)

// The states of a route.
const (
	StateOff        = "off"        // the candidate gets nothing
	StateShadow     = "shadow"     // it gets only copies
	StateRollout    = "rollout"    // it answers some users
	StateLive       = "live"       // it answers all
	StateTripped    = "tripped"    // it was failing, and the monolith answers
	StateRecovering = "recovering" // it has passed a trial since
)

// A Report is the answer to GET /api/carve. It holds no credentials.
type Report struct {
	// Monolith is its URLs, with commas between them.
	Monolith string          `json:"monolith"`
	BackEnds []BackEndReport `json:"back_ends"`
	Routes   []RouteReport   `json:"routes"`
}

// A BackEndReport is how one server has done since the process started.
type BackEndReport struct {
	URL   string `json:"url"`
	State string `json:"state"`
	// Cause says why it is down.
	Cause string `json:"cause,omitzero"`
	// Waiting counts the requests that lack the head of their reply.
	Waiting int64 `json:"waiting"`
	// Requests include copies and auth checks. Failures are those that got a 5xx or no reply.
	Requests    int64    `json:"requests"`
	Failures    int64    `json:"failures"`
	LastFailure *Failure `json:"last_failure"`
}

// A RouteReport is a route's settings, and what has been seen on it since the time in Since.
type RouteReport struct {
	Name    string    `json:"name"`
	Match   string    `json:"match"`
	To      string    `json:"to"`
	Percent float64   `json:"percent"`
	Shadow  float64   `json:"shadow"`
	State   string    `json:"state"`
	Trips   int       `json:"trips"`
	Since   time.Time `json:"since"`

	// BackEnds is empty for a candidate in this process.
	BackEnds []BackEndReport `json:"back_ends"`
	Requests Requests        `json:"requests"`
	Copies   Copies          `json:"copies"`
	// MatchRate is the share of the matched, differed and failed copies that matched, if there are any.
	MatchRate   *float64     `json:"match_rate"`
	Latency     Latencies    `json:"latency"`
	Paths       []PathReport `json:"paths"`
	Noise       []string     `json:"noise"`
	Examples    []Example    `json:"examples"`
	LastFailure *Failure     `json:"last_failure"`
}

// Requests counts users' requests by who answered.
type Requests struct {
	Monolith  int64 `json:"monolith"`
	Candidate int64 `json:"candidate"`
	Fallback  int64 `json:"fallback"`
	Failed    int64 `json:"failed"`
	Denied    int64 `json:"denied"`
}

// Copies counts shadow copies by outcome.
type Copies struct {
	Matched  int64 `json:"matched"`
	Differed int64 `json:"differed"`
	Failed   int64 `json:"failed"`
	Dropped  int64 `json:"dropped"`
	Skipped  int64 `json:"skipped"`
	Denied   int64 `json:"denied"`
	InFlight int64 `json:"in_flight"`
}

// Latencies has both sides' time from a request to the head of its reply.
type Latencies struct {
	Monolith  Latency `json:"monolith"`
	Candidate Latency `json:"candidate"`
}

// A Latency is in milliseconds.
type Latency struct {
	Count int64 `json:"count"`
	// Timeouts are among Count, with the time that they were waited for.
	Timeouts int64 `json:"timeouts"`
	// Failures are the other requests that got a 5xx or no reply. They are not in Count, and not timed.
	Failures int64   `json:"failures"`
	P50      float64 `json:"p50_ms"`
	P90      float64 `json:"p90_ms"`
	P99      float64 `json:"p99_ms"`
	Max      float64 `json:"max_ms"`
}

// A Difference is a path, and what each side has there.
type Difference struct {
	Path      string `json:"path"`
	Monolith  string `json:"monolith"`
	Candidate string `json:"candidate"`
}

// A PathReport is how many replies differed at a path, with a recent case.
type PathReport struct {
	Difference
	Count   int64  `json:"count"`
	Request string `json:"request"`
}

// An Example is a request whose replies differed.
type Example struct {
	Time        time.Time      `json:"time"`
	Request     ExampleRequest `json:"request"`
	Monolith    ExampleReply   `json:"monolith"`
	Candidate   ExampleReply   `json:"candidate"`
	Differences []Difference   `json:"differences"`
}

// An ExampleRequest is as the monolith got it.
type ExampleRequest struct {
	Method string `json:"method"`
	URL    string `json:"url"`
	compare.Message
}

// An ExampleReply is one side's answer.
type ExampleReply struct {
	Status int `json:"status"`
	compare.Message
}

// A Failure is why a back end last gave no usable answer.
type Failure struct {
	Time  time.Time `json:"time"`
	Error string    `json:"error"`
}

func newFailure(err error) *Failure { return &Failure{time.Now().UTC(), describe(err)} }

// Report describes every route.
func (p *Proxy) Report() Report {
	t := p.table.Load()
	report := Report{Monolith: t.config.Monolith.String(), BackEnds: t.monolith.report()}
	for _, r := range t.routes {
		report.Routes = append(report.Routes, r.report())
	}
	return report
}

// Reset forgets what has been seen on the named route, or with "" on all. It reports whether there
// is such a route.
func (p *Proxy) Reset(name string) bool {
	found := name == ""
	for _, r := range p.table.Load().routes {
		if name == "" || name == r.Name {
			r.ledger.reset()
			found = true
		}
	}
	return found
}

func (r *carvedRoute) report() RouteReport {
	inFlight := r.inFlight.Load() // first, so that a copy which ends meanwhile is not missed
	report := r.ledger.report()
	report.Name, report.Match, report.To, report.Percent, report.Shadow = r.Name, r.Match, r.To.String(), r.Percent, r.Shadow
	report.Copies.InFlight = inFlight
	if !r.isLocal() {
		report.BackEnds = r.candidate.report()
	}
	report.State, report.Trips = r.breaker.state()
	switch {
	case r.Percent == 0 && r.Shadow == 0:
		report.State = StateOff
	case r.Percent == 0:
		report.State = StateShadow
	case r.Percent < 100:
		report.State = cmp.Or(report.State, StateRollout)
	default:
		report.State = cmp.Or(report.State, StateLive)
	}
	return report
}

func (l *ledger) report() RouteReport {
	l.mu.Lock()
	defer l.mu.Unlock()
	n := l.counts
	report := RouteReport{
		Since:       l.since,
		Requests:    Requests{n[servedByMonolith], n[servedByCandidate], n[servedByFallback], n[servedFailure], n[servedDenial]},
		Copies:      Copies{n[copyMatched], n[copyDiffered], n[copyFailed], n[copyDropped], n[copySkipped], n[copyDenied], 0},
		Latency:     Latencies{l.summarize(monolithSide), l.summarize(candidateSide)},
		Examples:    slices.Clone(l.examples),
		LastFailure: l.lastFailure,
	}
	if compared := report.Copies.Compared(); compared > 0 {
		report.MatchRate = new(float64(n[copyMatched]) / float64(compared))
	}
	for _, p := range l.paths {
		report.Paths = append(report.Paths, *p)
	}
	slices.SortFunc(report.Paths, func(a, b PathReport) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Path, b.Path)) })
	for _, p := range l.noise {
		if p.sightings >= sightingsToLearn {
			report.Noise = append(report.Noise, p.shown)
		}
	}
	slices.Sort(report.Noise)
	return report
}

// Compared is how many copies count towards the match rate.
func (c Copies) Compared() int64 { return c.Matched + c.Differed + c.Failed }

func (l *ledger) summarize(s side) Latency {
	h := l.latency[s]
	ms := func(percentile float64) float64 { return float64(h.ValueAtPercentile(percentile)) / 1000 }
	return Latency{h.TotalCount(), l.timeouts[s], l.failures[s], ms(50), ms(90), ms(99), ms(100)}
}
