package fetch

import (
	"container/list"
	"fmt"
	"time"

	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/tracing"
)

// A batch is one request in progress.
type batch struct {
	store             *Store
	arrival, deadline time.Time
	noCache           bool
	purpose           purpose
	// wants has each distinct key once, and order has an entry for each key of the request.
	wants, order []*want
	// settled receives each want as it gets its outcome, and has room for all.
	settled chan *want
	// done is closed after the last of them.
	done chan struct{}

	// span is its request's, and tracedReads counts the reads that have been put in it.
	span        tracing.Span
	tracedReads int

	unsettled int
	// room is what is left of max_reply_size.
	room int64
	share

	// These are set only for a batch that has to wait.
	element *list.Element
	timer   *time.Timer
	unwatch func() bool
}

// A want is a batch's wish for one key.
type want struct {
	key     string
	invalid error
	batch   *batch
	// indexes are the key's places in the request.
	indexes []int
	flight  *flight
	// claimed is the part of the reply's room that is set aside for this key.
	claimed int64
	// outcome is written once, and may be read without the lock after the want is settled.
	outcome
}

type outcome struct {
	status        Status
	object        *object
	cached, stale bool
	// revalidating marks a stale copy that stale_while_revalidate allowed, and no failure called for.
	revalidating bool
	// cause explains an error, or an object that is too large.
	cause error
}

func newBatch(s *Store, q *query) *batch {
	b := &batch{
		store: s, arrival: q.arrival, deadline: q.arrival.Add(q.timeout), noCache: q.noCache, purpose: q.purpose,
		wants: make([]*want, 0, len(q.keys)), order: make([]*want, len(q.keys)),
		done: make(chan struct{}), room: int64(s.config.MaxReplySize), share: share{position: -1},
	}
	if q.purpose == forDownload {
		b.room = min(b.room, objstore.SmallSize)
	}
	byKey := make(map[string]*want, len(q.keys))
	for i, key := range q.keys {
		w := byKey[key]
		if w == nil {
			w = &want{key: key, batch: b, invalid: objstore.CheckKey(key)}
			byKey[key] = w
			b.wants = append(b.wants, w)
		}
		w.indexes = append(w.indexes, i)
		b.order[i] = w
	}
	b.unsettled, b.settled = len(b.wants), make(chan *want, len(b.wants))
	return b
}

// claim makes room in the reply for a body of this size. If there is none, it settles the want.
func (w *want) claim(size int64) bool {
	b, total := w.batch, size*int64(len(w.indexes))
	if total-w.claimed > b.room {
		w.settle(outcome{status: StatusTooLarge, cause: fmt.Errorf("the reply has no room for this object: max_reply_size is %v", b.store.config.MaxReplySize)})
		return false
	}
	b.room -= total - w.claimed
	w.claimed = total
	return true
}

// offer settles the want with an object, or as too large. It fails if there is no memory to hold it.
func (w *want) offer(o outcome) bool {
	if w.claim(o.object.size) {
		if !w.batch.store.memory.pin(o.object) {
			return false
		}
		w.settle(o)
	}
	return true
}

// offerStale reports whether an expired copy settled the want.
func (w *want) offerStale(now time.Time) bool {
	return w.offerExpired(w.batch.store.config.Cache.StaleFor, false, now)
}

// offerWithoutWaiting reports whether an expired copy settled the want before any read was tried.
func (w *want) offerWithoutWaiting(now time.Time) bool {
	s := w.batch.store
	if s.health.state() == HealthDown {
		return w.offerExpired(max(s.config.Cache.StaleFor, s.config.Cache.StaleWhileRevalidate), false, now)
	}
	return w.offerExpired(s.config.Cache.StaleWhileRevalidate, true, now)
}

func (w *want) offerExpired(grace time.Duration, revalidating bool, now time.Time) bool {
	object := w.batch.store.cache.stale(w.key, grace, now)
	return object != nil && !w.batch.noCache && w.offer(outcome{status: StatusOK, object: object, cached: true, stale: true, revalidating: revalidating})
}

func (w *want) settle(o outcome) {
	b := w.batch
	w.outcome = o
	if o.object == nil {
		b.room += w.claimed
	}
	if w.flight != nil {
		w.flight.leave(w)
	}
	b.settled <- w
	b.unsettled--
	if b.unsettled == 0 && b.element != nil {
		b.finish()
	}
}

// expire is called at the deadline, and when the caller hangs up.
func (b *batch) expire() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	if b.unsettled > 0 {
		b.giveUp()
	}
}

func (b *batch) giveUp() {
	now := time.Now()
	if !now.Before(b.deadline) && b.purpose != forCache {
		b.store.counts.DeadlinesMissed++
	}
	for _, w := range b.wants {
		if w.status == "" && !w.offerStale(now) {
			w.settle(outcome{status: StatusTimeout})
		}
	}
	if b.element == nil {
		b.finish()
	}
}

func (b *batch) finish() {
	s := b.store
	if b.element != nil {
		b.timer.Stop()
		b.unwatch()
		s.open.Remove(b.element)
		s.pool.remove(b)
		s.memory.wake() // Another batch may be the oldest now, and so have the headroom.
	}
	if b.purpose == forCache {
		b.release()
	} else {
		b.count()
	}
	close(b.settled)
	close(b.done)
}

func (b *batch) count() {
	s := b.store
	for _, w := range b.wants {
		isLeftToStream := b.purpose == forDownload && w.status == StatusTooLarge
		if !isLeftToStream {
			s.counts.add(w.outcome, int64(len(w.indexes)))
		}
	}
	took := time.Since(b.arrival)
	s.batchTimes.add(took)
	s.batchSeconds.Observe(took.Seconds())
}

// close ends the batch, once its reply has been sent or cannot be.
func (b *batch) close() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	if b.unsettled > 0 {
		b.giveUp()
	}
	b.describeToSpan()
	b.release()
}

func (b *batch) release() {
	for _, w := range b.wants {
		if w.object != nil {
			b.store.memory.unpin(w.object)
			w.object = nil // A lingering flight still points at its owner.
		}
	}
}
