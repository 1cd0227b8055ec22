package carve

import (
	"math"
	"sync"
	"time"
)

// trialsToRecover is how many requests in a row a failing candidate must answer, one at a time.
const trialsToRecover = 3

// A breaker takes a failing candidate out of service, and tries it again after a while.
type breaker struct {
	cooldown time.Duration
	// limit is how many failures in the window open the breaker.
	limit int

	mu       sync.Mutex
	window   []bool // the latest outcomes, as a ring; true is a failure
	next     int
	failures int
	// era counts openings, so that a slow request from before one is not held against the recovery.
	era     int
	open    bool
	retryAt time.Time
	trying  bool
	passed  int
}

// A permit lets one request reach the candidate.
type permit struct {
	era   int
	trial bool
}

type transition int

const (
	unchanged transition = iota
	tripped
	recovered
)

func newBreaker(c BreakerConfig) *breaker {
	return &breaker{cooldown: c.Cooldown, limit: int(math.Ceil(float64(c.Window) * c.ErrorPercent / 100)), window: make([]bool, c.Window)}
}

// admit returns a permit, which must be released, unless the request has to go to the monolith.
func (b *breaker) admit() (permit, bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.open && (b.trying || time.Now().Before(b.retryAt)) {
		return permit{}, false
	}
	b.trying = b.trying || b.open
	return permit{b.era, b.open}, true
}

// release lets the next trial start, whether or not this one came to a verdict.
func (b *breaker) release(p permit) {
	if p.trial {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.trying = false
	}
}

func (b *breaker) record(p permit, failed bool) transition {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case p.era != b.era:
	case p.trial && failed:
		b.passed, b.retryAt = 0, time.Now().Add(b.cooldown)
	case p.trial:
		b.passed++
		if b.passed == trialsToRecover {
			b.open, b.failures = false, 0
			clear(b.window)
			return recovered
		}
	default:
		if b.window[b.next] {
			b.failures--
		}
		b.window[b.next], b.next = failed, (b.next+1)%len(b.window)
		if failed {
			b.failures++
		}
		if b.failures >= b.limit {
			b.era++
			b.open, b.passed, b.retryAt = true, 0, time.Now().Add(b.cooldown)
			return tripped
		}
	}
	return unchanged
}

// state is StateTripped, StateRecovering or "", with how often the breaker has opened.
func (b *breaker) state() (state string, trips int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.open && b.passed > 0:
		state = StateRecovering
	case b.open:
		state = StateTripped
	}
	return state, b.era
}
