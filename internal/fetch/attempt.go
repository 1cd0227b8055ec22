package fetch

import (
	"errors"
	"slices"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/objstore"
)

var (
	afterFailure  = backoff.Policy{First: 10 * time.Millisecond, Max: time.Hour, Factor: 3}
	afterSlowDown = backoff.Policy{First: 100 * time.Millisecond, Max: time.Hour, Factor: 3}
)

const (
	// A read may always be retried once. Further retries are earned by reads that succeed, so a
	// store that is down gets at most twice its usual requests.
	retryBurst        = 100
	retriesPerSuccess = 0.5
	// maxLoserSize is the largest body worth reading only to keep its connection.
	maxLoserSize = 64 << 10
)

// errUnwanted stops a body for which nobody has room.
var errUnwanted = errors.New("nobody has room for the object")

// mayPass reports whether another attempt could end differently.
func mayPass(err error) bool {
	final := []error{objstore.ErrMissing, objstore.ErrNotModified, objstore.ErrTooLarge, objstore.ErrForbidden, objstore.ErrInvalid, errUnwanted}
	return err != nil && !slices.ContainsFunc(final, func(target error) bool { return errors.Is(err, target) })
}

// An attempt is a goroutine that reads for a flight. It keeps its slot while it pauses before a
// retry, so a store in trouble slows the whole pool down.
type attempt struct {
	flight *flight
	// owner is the batch whose share of the pool the slot counts against, or nil for a hedge.
	owner    *batch
	etag     string
	reserved int64
}

func (f *flight) launch(owner *batch, now time.Time) {
	s := f.store
	f.attempts++
	f.tried = now
	s.pool.take(owner)
	s.attempts.Go((&attempt{flight: f, owner: owner, etag: f.etag}).run)
}

func (a *attempt) run() {
	f, s := a.flight, a.flight.store
	for {
		began, span := a.begin(), f.span.StartCall("read")
		stored, err := s.reader.Get(f.ctx, f.key, objstore.GetOptions{IfNoneMatch: a.etag, MaxSize: int64(s.config.MaxObjectSize), Reserve: a.reserve})
		endRead(span, &s.config, err, a.owner == nil)
		var o *object
		if err == nil {
			o = newObject(stored)
		}
		pause, again := a.conclude(o, err, began)
		if !again {
			return
		}
		if pause == 0 {
			continue
		}
		select {
		case <-time.After(pause):
		case <-f.ctx.Done():
			a.conclude(nil, f.ctx.Err(), time.Time{})
			return
		}
	}
}

// begin restarts the hedge delay, which is about the store's time and not the wait for a CPU.
func (a *attempt) begin() time.Time {
	f := a.flight
	f.store.mu.Lock()
	defer f.store.mu.Unlock()
	f.tried = time.Now()
	return f.tried
}

// conclude acts on the result of one Get. Unless it asks for another, it gives up the slot.
func (a *attempt) conclude(o *object, err error, began time.Time) (pause time.Duration, again bool) {
	f, s := a.flight, a.flight.store
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	s.memory.give(a.reserved)
	a.reserved = 0
	if !began.IsZero() {
		a.record(err, now.Sub(began), now)
	}
	if !f.ended {
		pause, again = a.decide(o, err, now)
		if again {
			s.counts.Retries++
			f.tried = now.Add(pause)
			return pause, true
		}
	}
	f.attempts--
	if f.attempts == 0 {
		f.timer.Stop()
		f.cancel()
		delete(s.started, f)
	}
	s.pool.give(a.owner)
	s.dispatch(now)
	return 0, false
}

func (a *attempt) record(err error, took time.Duration, now time.Time) {
	f, s := a.flight, a.flight.store
	s.counts.Reads++
	switch {
	case errors.Is(err, objstore.ErrSlowDown):
		s.counts.SlowDowns++
		s.hedging.pause(now)
	case f.ended, mayPass(err):
	default:
		s.retries.earn()
		if s.config.isAnswer(err) {
			s.noteAnswer(f.key, err, now)
		}
		s.readSeconds.Observe(took.Seconds())
		// When a hedge wins, the first attempt would have taken at least until now. Counting only
		// the winner's own time would hide the tail, and the delay would shrink without end.
		if a.owner == nil {
			s.counts.HedgesWon++
			took = now.Sub(f.began)
		}
		s.hedging.observe(took)
	}
}

func (a *attempt) decide(o *object, err error, now time.Time) (pause time.Duration, again bool) {
	f, s := a.flight, a.flight.store
	switch {
	case err == nil:
		s.memory.hold(o)
		f.deliver(o, s.cache.termsOf(o.CacheControl), false)
		s.memory.unpin(o)
	case errors.Is(err, objstore.ErrNotModified):
		e, _ := s.cache.get(f.key)
		if e.object == nil || e.object.ETag != a.etag || !s.memory.pin(e.object) {
			a.etag, f.etag = "", "" // The copy is gone, or must wait for memory as any body does.
			return 0, true
		}
		s.counts.Revalidations++
		if same, ok := errors.AsType[*objstore.NotModified](err); ok && same.CacheControl != "" {
			e.terms = s.cache.termsOf(same.CacheControl)
		}
		f.deliver(e.object, e.terms, true)
		s.memory.unpin(e.object)
	case errors.Is(err, errUnwanted) && len(f.waiters) > 0: // They have only just joined.
		return 0, true
	case errors.Is(err, errUnwanted):
		f.end()
	case !mayPass(err):
		f.fail(err, now)
	case f.attempts > 1: // Another attempt is under way, and inherits the retries.
	default:
		pause, again = a.nextRetry(err, now)
		if !again {
			f.fail(err, now)
		}
	}
	return pause, again
}

// nextRetry allows a retry only if its answer can still reach someone.
func (a *attempt) nextRetry(err error, now time.Time) (pause time.Duration, again bool) {
	f, s := a.flight, a.flight.store
	policy := afterFailure
	if errors.Is(err, objstore.ErrSlowDown) {
		policy = afterSlowDown
	}
	pause = policy.Pause(f.failures)
	f.failures++
	return pause, f.failures < s.config.MaxAttempts &&
		now.Add(pause+s.hedging.median).Before(f.lastDeadline()) &&
		(f.failures == 1 || s.retries.spend(0))
}

// reserve finds room for a body, in the waiters' replies and in memory, before it is read.
func (a *attempt) reserve(size int64) error {
	f, s := a.flight, a.flight.store
	s.mu.Lock()
	defer s.mu.Unlock()
	for {
		wanted, oldest := len(f.waiters) > 0, false
		// Backwards, since a failed claim takes its want off the list.
		for _, w := range slices.Backward(f.waiters) {
			oldest = w.claim(size) && w.batch.element == s.open.Front() || oldest
		}
		switch deserted := len(f.waiters) == 0; {
		case f.ctx.Err() != nil, deserted && wanted, f.ended && size > maxLoserSize:
			return errUnwanted
		case s.memory.take(size-a.reserved, oldest):
			a.reserved = size
			return nil
		case deserted:
			return errUnwanted
		}
		s.memory.await(f.ctx, &s.mu)
	}
}
