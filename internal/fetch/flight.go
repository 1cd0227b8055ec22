package fetch

import (
	"context"
	"errors"
	"slices"
	"time"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/tracing"
)

// lingerCheck is how often a flight that nobody waits for looks whether others need its slot. It is
// also the least that such a flight gets, since cancelling a read costs a connection.
const lingerCheck = 100 * time.Millisecond

// A flight is the read of one key, for everyone who wants it meanwhile. It belongs to the store
// and not to a caller, so no caller's leaving fails another.
type flight struct {
	store   *Store
	key     string
	waiters []*want
	// joinBy keeps a stream of newcomers from holding a key to attempts that hang for ever.
	joinBy time.Time
	// etag is that of the expired copy to revalidate.
	etag string
	// span is that of the batch whose turn started it, and is the parent of its attempts'.
	span tracing.Span
	// isOutdated is set if the key was purged after the read began.
	isOutdated bool

	// began is zero while the flight is queued. tried is when its latest attempt began, or will
	// after a pause. deserted is when its last waiter left.
	began, tried, deserted time.Time
	attempts               int // running now
	failures               int
	ended                  bool
	ctx                    context.Context
	cancel                 context.CancelFunc
	timer                  *time.Timer
}

// joinable returns the flight that w may share. One who bypasses the cache shares no read that
// others asked for, as it may predate a write of theirs.
func (s *Store) joinable(w *want, now time.Time) *flight {
	if f := s.flights[w.key]; f != nil && !w.batch.noCache && (f.queued() || now.Before(f.joinBy)) {
		return f
	}
	return nil
}

func (s *Store) join(w *want, now time.Time) {
	f := s.joinable(w, now)
	if f == nil {
		f = &flight{store: s, key: w.key}
		if e, ok := s.cache.get(w.key); ok && e.object != nil && !w.batch.noCache {
			f.etag = e.object.ETag
		}
		s.flights[w.key] = f
		s.pool.queued++
	} else {
		s.counts.SharedReads++
	}
	w.flight, f.waiters = f, append(f.waiters, w)
	if f.queued() {
		// It stands in the queue of every batch that wants it, and goes with the first to get a turn.
		w.batch.queue = append(w.batch.queue, f)
	}
}

func (f *flight) queued() bool { return f.began.IsZero() && !f.ended }

func (f *flight) leave(w *want) {
	w.flight = nil
	if f.ended {
		return
	}
	f.waiters = slices.DeleteFunc(f.waiters, func(other *want) bool { return other == w })
	if len(f.waiters) > 0 {
		return
	}
	if f.queued() {
		f.end()
		return
	}
	f.deserted = time.Now()
	f.store.noteSilence(f.key, f.began, f.deserted)
	if linger := f.store.config.Linger; linger > 0 {
		f.timer.Reset(min(lingerCheck, linger))
	} else {
		f.abort()
	}
}

func (f *flight) start(owner *batch, now time.Time) {
	s := f.store
	f.began, f.joinBy = now, owner.deadline.Add(s.config.Linger)
	f.span = owner.spanForRead()
	f.ctx, f.cancel = context.WithCancel(context.Background())
	f.timer = time.AfterFunc(s.hedging.delay, f.tick)
	s.started[f] = struct{}{}
	s.hedging.tokenBucket.earn()
	f.launch(owner, now)
}

// tick hedges a flight that is slow, and ends one that has lingered enough.
func (f *flight) tick() {
	s := f.store
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	switch age, due := now.Sub(f.began), f.tried.Add(s.hedging.delay).Sub(now); {
	case f.ended:
		f.cancel()
	case len(f.waiters) == 0:
		if left := s.config.Linger - now.Sub(f.deserted); left > 0 && s.pool.queued == 0 {
			f.timer.Reset(min(lingerCheck, left))
			return
		}
		f.abort()
	case due > 0:
		f.timer.Reset(due)
	default:
		if f.attempts < maxParallelAttempts && s.pool.canHedge() && s.memory.waiting == 0 && s.hedging.allow(age, now) {
			s.counts.Hedges++
			f.launch(nil, now)
		}
		f.timer.Reset(max(s.hedging.delay/2, age/4))
	}
}

// lastDeadline is when the most patient waiter gives up, and is zero if there is none.
func (f *flight) lastDeadline() (last time.Time) {
	for _, w := range f.waiters {
		if w.batch.deadline.After(last) {
			last = w.batch.deadline
		}
	}
	return last
}

// abort ends a flight that has no waiters, and cancels its attempts.
func (f *flight) abort() {
	f.end()
	f.cancel()
}

// end returns the waiters, which the caller must settle. Cancelling an attempt that has lost costs
// its connection and so a later handshake. It gets a moment to finish, unless its slot is needed.
func (f *flight) end() (waiters []*want) {
	s := f.store
	switch {
	case f.queued():
		s.pool.queued--
	case s.pool.queued > 0:
		f.cancel()
	case f.attempts > 1:
		f.timer.Reset(min(s.hedging.delay, lingerCheck))
	}
	f.closeToNewcomers()
	waiters, f.waiters, f.ended = f.waiters, nil, true
	return waiters
}

func (f *flight) closeToNewcomers() {
	if f.store.flights[f.key] == f {
		delete(f.store.flights, f.key)
	}
}

// outdate keeps what the flight brings, which may predate a purge, from all but those who wait already.
func (f *flight) outdate() {
	f.isOutdated = true
	f.closeToNewcomers()
}

// remember caches an object or, with nil, that there is none.
func (f *flight) remember(o *object, t terms) {
	if !f.isOutdated {
		f.store.cache.put(f.key, entry{o, f.began, t})
	}
}

// deliver ends the flight with an object that the caller has pinned, so that no offer can fail.
func (f *flight) deliver(o *object, t terms, cached bool) {
	f.remember(o, t)
	for _, w := range f.end() {
		w.offer(outcome{status: StatusOK, object: o, cached: cached})
	}
}

// fail ends the flight without an object.
func (f *flight) fail(err error, now time.Time) {
	s, o := f.store, outcome{status: StatusError, cause: err}
	switch {
	case s.config.isMissing(err):
		o = outcome{status: StatusMissing}
		f.remember(nil, terms{ttl: s.config.Cache.MissingTTL})
	case errors.Is(err, objstore.ErrTooLarge):
		o.status = StatusTooLarge
		s.cache.drop(f.key)
	case !mayPass(err):
		s.cache.drop(f.key) // What the store now withholds must not come back as a stale copy.
		s.noteFailure(f.key, err, now)
	default:
		s.noteFailure(f.key, err, now)
	}
	for _, w := range f.end() {
		if o.status != StatusError || !w.offerStale(now) {
			w.settle(o)
		}
	}
}
