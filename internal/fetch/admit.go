package fetch

import (
	"context"
	"net/http"
	"time"

	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

func overloaded(format string, args ...any) *route.Error {
	return route.Errorf(http.StatusServiceUnavailable, "overloaded", format, args...)
}

// begin admits a batch or refuses it. The caller closes one that is admitted.
func (s *Store) begin(ctx context.Context, q *query) (*batch, *route.Error) {
	b := newBatch(s, q)
	b.span = tracing.Current(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	if refusal := s.admit(b, now); refusal != nil {
		s.noteRefusal()
		b.release()
		return nil, refusal
	}
	s.counts.Batches++
	switch {
	case b.unsettled == 0:
		b.finish()
	case !now.Before(b.deadline): // The request's own body took that long.
		b.giveUp()
	default:
		s.enqueue(ctx, b, now)
	}
	s.revalidate(b, now)
	return b, nil
}

// enqueue asks for the reads that a batch lacks.
func (s *Store) enqueue(ctx context.Context, b *batch, now time.Time) {
	b.element = s.open.PushBack(b)
	b.timer = time.AfterFunc(b.deadline.Sub(now), b.expire)
	b.unwatch = context.AfterFunc(ctx, b.expire)
	for _, w := range b.wants {
		if w.status == "" {
			s.join(w, now)
		}
	}
	s.pool.add(b)
	s.dispatch(now)
}

// revalidate reads again the keys that a batch was given stale copies of as it arrived. The reads
// are a batch of their own, so they take turns with callers', and are left out if there is no room.
func (s *Store) revalidate(b *batch, now time.Time) {
	var keys []string
	for _, w := range b.wants {
		if w.stale && s.joinable(w, now) == nil {
			keys = append(keys, w.key)
		}
	}
	if keys != nil && s.capacity(len(keys), s.config.Timeout) == nil {
		s.enqueue(context.Background(), newBatch(s, &query{purpose: forCache, keys: keys, arrival: now, timeout: s.config.Timeout}), now)
	}
}

// admit settles what needs no read, and judges whether the rest can be read in time.
func (s *Store) admit(b *batch, now time.Time) *route.Error {
	if s.closed {
		return route.Errorf(http.StatusServiceUnavailable, "draining", "the server is shutting down")
	}
	reads := 0
	for _, w := range b.wants {
		if w.invalid != nil {
			w.settle(outcome{status: StatusError, cause: w.invalid})
		} else if e, ok := s.cache.fresh(w.key, now); !ok || b.noCache {
			if !w.offerWithoutWaiting(now) && s.joinable(w, now) == nil {
				reads++
			}
		} else if e.object == nil {
			w.settle(outcome{status: StatusMissing, cached: true})
		} else if !w.offer(outcome{status: StatusOK, object: e.object, cached: true}) {
			return s.memoryRefusal()
		}
	}
	refusal := s.capacity(reads, b.deadline.Sub(now))
	if refusal == nil {
		return nil
	}
	for _, w := range b.wants {
		if w.status == "" && !w.offerStale(now) {
			return refusal
		}
	}
	return nil
}

// capacity refuses reads that would mostly wait. Taking them on would not only fail their caller,
// but also use up slots without which other callers fail too.
func (s *Store) capacity(reads int, timeout time.Duration) *route.Error {
	if reads == 0 {
		return nil
	}
	if s.memory.waiting > 0 {
		return s.memoryRefusal()
	}
	if s.pool.queued+reads-s.pool.free() > s.config.MaxQueue {
		return overloaded("store %q has %d reads waiting, and %d more would exceed max_queue", s.config.Name, s.pool.queued, reads)
	}
	// Those who come later get their share of the pool too, which in a steady stream doubles the wait.
	if wait := 2 * s.pool.wait(reads, s.hedging.mean); wait > timeout/2 {
		return overloaded("store %q is past its capacity: this batch would wait about %v for its turn", s.config.Name, wait.Round(time.Millisecond))
	}
	return nil
}

func (s *Store) memoryRefusal() *route.Error {
	return overloaded("store %q has used up its max_memory of %v on replies in progress", s.config.Name, s.config.MaxMemory)
}
