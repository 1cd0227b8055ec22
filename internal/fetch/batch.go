package fetch

import (
	"container/list"
	"fmt"
	"time"

	"hotpath/internal/platform/objstore"
)

// A batch is one request in progress.
type batch struct {
	store             *Store
	arrival, deadline time.Time
	noCache           bool
	// wants has each distinct key once, and order has an entry for each key of the request.
	wants, order []*want
	// settled receives each want as it gets its outcome, and has room for all.
	settled chan *want
	// done is closed after the last of them.
	done chan struct{}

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
	message       string
}

func newBatch(s *Store, q *query) *batch {
	b := &batch{
		store: s, arrival: q.arrival, deadline: q.arrival.Add(q.timeout), noCache: q.noCache,
		wants: make([]*want, 0, len(q.keys)), order: make([]*want, len(q.keys)),
		done: make(chan struct{}), room: int64(s.config.MaxReplySize), share: share{position: -1},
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
		w.settle(outcome{status: StatusTooLarge, message: fmt.Sprintf("the reply has no room for this object: max_reply_size is %v", b.store.config.MaxReplySize)})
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
	object := w.batch.store.cache.stale(w.key, now)
	return object != nil && !w.batch.noCache && w.offer(outcome{status: StatusOK, object: object, cached: true, stale: true})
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
	if !now.Before(b.deadline) {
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
	for _, w := range b.wants {
		s.counts.add(w.outcome, int64(len(w.indexes)))
	}
	took := time.Since(b.arrival)
	s.batchTimes.add(took)
	s.batchSeconds.Observe(took.Seconds())
	close(b.settled)
	close(b.done)
}

// close ends the batch, once its reply has been sent or cannot be.
func (b *batch) close() {
	b.store.mu.Lock()
	defer b.store.mu.Unlock()
	if b.unsettled > 0 {
		b.giveUp()
	}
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
