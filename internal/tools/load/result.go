package load

import (
	"io"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const secondsAMonth = 730 * 60 * 60

// A Mode is a way of loading a server.
type Mode string

// The modes.
const (
	ClosedLoop Mode = "closed"
	OpenLoop   Mode = "open"
	Search     Mode = "search"
	Viewers    Mode = "viewers"
)

// A Report is the outcome of a Plan. Times are in milliseconds unless they are called seconds.
type Report struct {
	Mode    Mode      `json:"mode"`
	Started time.Time `json:"started"`
	// Cores is how many the generator could use.
	Cores       int     `json:"generator_cores"`
	SearchP99   float64 `json:"search_p99_ms,omitzero"`
	Interrupted bool    `json:"interrupted"`
	// Expected has the statuses that counted as a success, if that was not every 2xx.
	Expected []int `json:"expected_statuses,omitempty"`
	// Targets has an entry for each target at each level: level by level, and best first.
	Targets []*Result `json:"targets"`
}

// WriteJSON writes the report for programs.
func (r *Report) WriteJSON(w io.Writer) error {
	return json.MarshalEncode(jsontext.NewEncoder(w, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true)), r, json.Deterministic(true))
}

// A Result is how one target did at one level.
type Result struct {
	Name        string  `json:"name"`
	URL         string  `json:"url"`
	Connections int     `json:"connections"`
	Rate        float64 `json:"rate,omitzero"`
	// Rank starts at 1, and targets that tie share one. It is 0 if nothing succeeded.
	Rank int  `json:"rank"`
	Tie  bool `json:"tie"`

	// OK and Failed include the requests of the ramp and of the idle round trip. The rate and the
	// latencies leave those out, and every failure too.
	OK          int64            `json:"ok"`
	Failed      int64            `json:"failed"`
	Failures    map[string]int64 `json:"failures"`
	Seconds     float64          `json:"seconds"`
	OKPerSecond float64          `json:"ok_per_second"`
	Latency     Latency          `json:"latency_ms"`
	// MaxRate is what a search found, as the mean of its rounds.
	MaxRate *float64 `json:"max_rate,omitzero"`

	IdleRoundTrip float64 `json:"idle_round_trip_ms"`
	// NetworkRoundTrip is the quickest TCP handshake, in which the server's own work has no part.
	NetworkRoundTrip float64 `json:"network_round_trip_ms"`
	// GeneratorCPU is the share of its cores that the generator used, from 0 to 1.
	GeneratorCPU float64 `json:"generator_cpu"`
	// BoundBy is set if something other than the server decided the result.
	BoundBy           Bound   `json:"bound_by,omitzero"`
	DollarsPerMillion float64 `json:"dollars_per_million,omitzero"`

	Rounds []Round `json:"rounds"`
	Steps  []Step  `json:"steps,omitzero"`

	mode     Mode
	level    level
	price    float64
	latency  *hdrhistogram.Histogram
	timeline []moment
}

// Latency has percentiles, to three digits.
type Latency struct {
	P50  float64 `json:"p50"`
	P90  float64 `json:"p90"`
	P99  float64 `json:"p99"`
	P999 float64 `json:"p999"`
	Max  float64 `json:"max"`
}

// A Round is one turn of a target.
type Round struct {
	// OKPerSecond is, for a search, the rate that it found.
	OKPerSecond float64 `json:"ok_per_second"`
	P99         float64 `json:"p99_ms"`
}

// A moment is a tick on the time axis of a target's turns, laid end to end.
type moment struct{ seconds, okPerSecond, failedPerSecond, slowest float64 }

func newResult(mode Mode, target Target, t *turn) *Result {
	r := &Result{
		Name: target.Name, URL: t.describe(), Connections: t.connections, Failures: map[string]int64{},
		mode: mode, level: t.level, price: target.Price, latency: newHistogram(),
	}
	if mode == OpenLoop {
		r.Rate = t.rate
	}
	return r
}

func (r *Result) count(t *tally) {
	r.OK += t.ok
	r.Failed += t.failed
	for kind, n := range t.failures {
		r.Failures[kind] += n
	}
}

// add takes in a round that reached the given rate.
func (r *Result) add(t *tally, rate float64) {
	r.count(t)
	if t.elapsed == 0 { // interrupted before it was measuring
		return
	}
	for i, tick := range t.ticks {
		if end := time.Duration(i+1) * t.tick; end <= t.elapsed {
			width := t.tick.Seconds()
			r.timeline = append(r.timeline, moment{r.Seconds + end.Seconds(), float64(tick.ok) / width, float64(tick.failed) / width, milliseconds(tick.slowest)})
		}
	}
	r.latency.Merge(t.latency)
	r.Seconds += t.elapsed.Seconds()
	r.GeneratorCPU += (t.cpu - r.GeneratorCPU) * t.elapsed.Seconds() / r.Seconds
	r.Rounds = append(r.Rounds, Round{rate, percentile(t.latency, 99)})
}

func (r *Result) finish() {
	h := r.latency
	r.OKPerSecond = ratio(float64(h.TotalCount()), r.Seconds)
	r.Latency = Latency{percentile(h, 50), percentile(h, 90), percentile(h, 99), percentile(h, 99.9), percentile(h, 100)}
	if r.mode == Search {
		r.MaxRate = new(0.0)
		for _, round := range r.Rounds {
			*r.MaxRate += round.OKPerSecond / float64(len(r.Rounds))
		}
	}
	if !r.mode.byLatency() { // where the rate is the one that was asked for, and says nothing of capacity
		r.DollarsPerMillion = ratio(r.price*1e6, r.rate()*secondsAMonth)
	}
	r.BoundBy = r.bound()
}

// rate is what the target is credited with.
func (r *Result) rate() float64 {
	if r.MaxRate != nil {
		return *r.MaxRate
	}
	return r.OKPerSecond
}

func (r *Result) failedPercent() float64 { return ratio(100*float64(r.Failed), float64(r.OK+r.Failed)) }
