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
	// maxStreaks bounds the table, which starts again when it is full.
	maxStreaks = 1000
	// usualSize is Segment's limit for an event. A larger one can take any script to its limits.
	usualSize = 32 << 10
)

var errPaused = errors.New("the script is paused for this kind of event, on which it keeps reaching its limits")

// A breaker pauses a script for the kinds of event on which it always runs out of time or memory.
// Without it, a batch of those would take minutes, and its sender would give up and lose it.
//
// Anyone can send any name, so a pause reaches beyond one request only if the script has never finished
// with an event of that kind.
type breaker struct {
	// waryUntil is in Unix nanoseconds. From then on, streaks is out of date.
	waryUntil atomic.Int64
	// finished is by kindOf. Kinds that share a place are only tried more often.
	finished [1 << 12]atomic.Bool

	mu      sync.Mutex
	streaks map[group]streak
}

// A group is the events that are paused together. receivedAt stands for their request, and is 0 for any.
type group struct {
	kind       uint64
	receivedAt int64
}

// A streak is the failures since the last success.
type streak struct {
	wasted      time.Duration
	pausedUntil time.Time
}

// isWary reports whether the script has reached a limit lately.
func (b *breaker) isWary(now time.Time) bool { return now.UnixNano() < b.waryUntil.Load() }

// kindOf stands for the event's type and name.
func kindOf(e *step.Event) uint64 { return xxh3.HashSeed(e.Get("event"), xxh3.Hash(e.Get("type"))) }

func (b *breaker) hasFinished(kind uint64) *atomic.Bool {
	return &b.finished[kind%uint64(len(b.finished))]
}

func (b *breaker) groupOf(e *step.Event) group {
	g := group{kind: kindOf(e)}
	if len(e.Line) > usualSize || b.hasFinished(g.kind).Load() {
		g.receivedAt = e.ReceivedAt
	}
	return g
}

func (b *breaker) isPaused(e *step.Event, now time.Time) bool {
	if !b.isWary(now) {
		return false
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return now.Before(b.streaks[b.groupOf(e)].pausedUntil)
}

// noteEnd is for a run that came to its end, if only by throwing.
func (b *breaker) noteEnd(e *step.Event, now time.Time) {
	b.hasFinished(kindOf(e)).CompareAndSwap(false, true)
	if !b.isWary(now) {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.streaks, b.groupOf(e))
}

// noteLimit is for one that was stopped.
func (b *breaker) noteLimit(e *step.Event, started, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.isWary(now) || len(b.streaks) == maxStreaks {
		b.streaks = map[group]streak{}
	}
	g, took := b.groupOf(e), now.Sub(started)
	s := b.streaks[g]
	s.wasted += took
	if s.wasted >= patience {
		s.pausedUntil = now.Add(pauseFactor * took)
	}
	b.streaks[g] = s
	b.waryUntil.Store(max(b.waryUntil.Load(), now.Add(pauseFactor*took+memory).UnixNano()))
}
