// Package load is the load generator behind `hotpath bench`, and its reports.
//
// A Plan has targets and levels of load. At each level the targets take turns, for several rounds.
// A turn fills a tally, and a target's tallies at one level make its Result.
package load

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"time"
)

// Defaults for what a Plan leaves at zero.
const (
	DefaultConnections = 50
	// DefaultOpenConnections is the most that an open loop opens. It opens more as it needs them.
	DefaultOpenConnections = 1000
	DefaultDuration        = 10 * time.Second
	DefaultSearchDuration  = time.Minute
	DefaultTimeout         = 5 * time.Second
	// DefaultRounds is for several targets. One has nobody to take turns with.
	DefaultRounds = 3
)

const (
	maxConnections = 1_000_000
	minRate        = 0.01
	maxRate        = 10_000_000
	maxRounds      = 100
	maxDuration    = 24 * time.Hour
	maxTimeout     = 10 * time.Minute
)

// A Plan says what load to send where. Its errors name the flags of `hotpath bench`.
type Plan struct {
	Targets  []Target
	Workload Workload

	// Connections has a level for each entry. With Rates or SearchP99 it is one upper limit.
	Connections []int
	// Rates makes the loop open, with a level for each entry, in requests a second.
	Rates []float64
	// SearchP99 asks for the highest rate that keeps p99 within it, starting from Rates[0] if set.
	SearchP99 time.Duration
	// Ramp spreads the opening of a closed loop's connections. It comes on top of Duration.
	Ramp time.Duration

	// Duration and Requests bound each target at each level, over all rounds together.
	Duration time.Duration
	Requests int64
	Rounds   int
	// Timeout bounds a request, from when it was due.
	Timeout time.Duration

	HTTP2 bool
	// Insecure accepts any certificate.
	Insecure bool

	// network stands in for TCP in tests that run on a simulated clock.
	network dialFunc
}

// A level is one amount of load. Its loop is closed if rate is 0.
type level struct {
	connections int
	rate        float64
}

func (p *Plan) mode() Mode {
	switch {
	case p.Workload.watches:
		return Viewers
	case p.SearchP99 != 0:
		return Search
	case len(p.Rates) > 0:
		return OpenLoop
	}
	return ClosedLoop
}

func (p *Plan) setDefaults() {
	connections, duration := DefaultConnections, DefaultDuration
	if p.mode() == Search {
		duration = DefaultSearchDuration
		if len(p.Rates) == 0 {
			p.Rates = []float64{firstSearchRate}
		}
	}
	if len(p.Rates) > 0 {
		connections = DefaultOpenConnections
	}
	if len(p.Connections) == 0 {
		p.Connections = []int{connections}
	}
	if p.Requests == 0 {
		p.Duration = cmp.Or(p.Duration, duration)
	}
	if p.Rounds == 0 {
		p.Rounds = 1
		if len(p.Targets) > 1 {
			p.Rounds = DefaultRounds
		}
	}
	if p.Requests > 0 {
		p.Rounds = int(min(int64(p.Rounds), p.Requests))
	}
	p.Timeout = cmp.Or(p.Timeout, DefaultTimeout)
	if p.network == nil {
		p.network = new(net.Dialer).DialContext
	}
}

// Validate lists all that is wrong with the plan.
func (p Plan) Validate() error {
	p.setDefaults()
	var problems []error
	require := func(holds bool, format string, args ...any) {
		if !holds {
			problems = append(problems, fmt.Errorf(format, args...))
		}
	}
	for _, n := range p.Connections {
		require(n >= 1 && n <= maxConnections, "--connections %d must be from 1 to %d", n, maxConnections)
	}
	for _, rate := range p.Rates {
		require(rate >= minRate && rate <= maxRate, "--rate %v must be from %v to %d", rate, minRate, maxRate)
	}
	require(distinct(p.Connections) && distinct(p.Rates), "a list in --connections or --rate must not repeat a number; --rounds repeats a run")
	require(len(p.Targets) > 0, "name at least one URL")
	require(p.Duration >= 0 && p.Duration <= maxDuration, "--duration %v must be above 0 and at most %v", p.Duration, maxDuration)
	require(p.Requests >= 0, "--requests %d must be above 0", p.Requests)
	require(p.Rounds >= 1 && p.Rounds <= maxRounds, "--rounds %d must be from 1 to %d", p.Rounds, maxRounds)
	require(p.Duration <= 0 || p.Duration >= time.Duration(p.Rounds)*time.Millisecond, "--duration %v must give each round at least 1ms", p.Duration)
	require(p.Timeout > 0 && p.Timeout <= maxTimeout, "--timeout %v must be above 0 and at most %v", p.Timeout, maxTimeout)
	require(p.Ramp >= 0 && p.Ramp <= maxDuration, "--ramp %v must be from 0s to %v", p.Ramp, maxDuration)
	require(p.SearchP99 >= 0 && p.SearchP99 < p.Timeout || p.SearchP99 == 0, "--search-p99 %v must be above 0 and under --timeout", p.SearchP99)
	if len(p.Rates) > 0 {
		require(len(p.Connections) == 1, "with --rate or --search-p99, --connections is one upper limit and not a list")
		require(p.Ramp == 0, "--ramp is for a closed loop; leave it out with --rate or --search-p99")
	}
	switch p.mode() {
	case Search:
		require(len(p.Rates) == 1, "with --search-p99, --rate is the one rate to start from")
		require(p.Requests == 0, "a search is bounded by --duration and not by --requests")
	case Viewers:
		require(len(p.Rates) == 0 && p.SearchP99 == 0 && p.Requests == 0, "viewers take --connections and --duration, and not --rate, --search-p99 or --requests")
	}
	return errors.Join(problems...)
}

func distinct[T cmp.Ordered](values []T) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(values)))) == len(values)
}

func (p *Plan) levels() (levels []level) {
	for _, connections := range p.Connections {
		if len(p.Rates) == 0 {
			levels = append(levels, level{connections, 0})
		}
		for _, rate := range p.Rates {
			levels = append(levels, level{connections, rate})
		}
	}
	return levels
}

// order gives the targets' indexes for a round. Another goes first each time, so that none is
// always the one that meets a cold or a tired machine.
func (p *Plan) order(round int) []int {
	indexes := make([]int, len(p.Targets))
	for i := range indexes {
		indexes[i] = i
	}
	first := round % len(indexes)
	return slices.Concat(indexes[first:], indexes[:first])
}
