package script

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/step"
)

const (
	// patience is how much time a script may waste on one kind of event, with no success between.
	patience = 3 * time.Second
	// After that, each failure pauses it for this many times as long as the failure took.
	pauseFactor = 10
	// memory is how long a breaker remembers, once the last pause is over.
	memory = time.Minute
	// maxKinds bounds the table. Those beyond it share one entry.
	maxKinds = 1000
)

var errPaused = errors.New("the script is paused for this kind of event, on which it keeps reaching its limits")

// A breaker pauses a script for the kinds of event on which it always runs out of time or memory.
// Without it, a batch of those would take minutes, and its sender would give up and lose it.
type breaker struct {
	// waryUntil is in Unix nanoseconds. From then on, kinds is out of date.
	waryUntil atomic.Int64

	mu    sync.Mutex
	kinds map[uint64]streak
}

// A streak is the failures since the last success.
type streak struct {
	wasted      time.Duration
	pausedUntil time.Time
}

// isWary reports whether the script has reached a limit lately.
func (b *breaker) isWary(now time.Time) bool { return now.UnixNano() < b.waryUntil.Load() }

// kindOf stands for the event's type and name. The caller has the lock.
func (b *breaker) kindOf(e *step.Event) uint64 {
	kind := xxh3.HashSeed(e.Get("event"), xxh3.Hash(e.Get("type")))
	if _, isKnown := b.kinds[kind]; !isKnown && len(b.kinds) >= maxKinds {
		return 0
	}
	return kind
}

func (b *breaker) isPaused(e *step.Event, now time.Time) bool {
	if !b.isWary(now) {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return now.Before(b.kinds[b.kindOf(e)].pausedUntil)
}

// noteEnd is for a run that came to its end, if only by throwing.
func (b *breaker) noteEnd(e *step.Event, now time.Time) {
	if !b.isWary(now) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.kinds, b.kindOf(e))
}

// noteLimit is for one that was stopped.
func (b *breaker) noteLimit(e *step.Event, started, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isWary(now) {
		b.kinds = map[uint64]streak{}
	}
	kind, took := b.kindOf(e), now.Sub(started)
	s := b.kinds[kind]
	s.wasted += took
	if s.wasted >= patience {
		s.pausedUntil = now.Add(pauseFactor * took)
	}
	b.kinds[kind] = s
	b.waryUntil.Store(max(b.waryUntil.Load(), now.Add(pauseFactor*took+memory).UnixNano()))
}
