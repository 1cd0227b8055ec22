package fetch

import (
	"context"
	"sync"
)

// memory is a store's budget for requests, for bodies being read, and for objects that a reply has
// yet to send. An object counts once however many replies hold it, and even if it is in the cache,
// which may drop it at any time.
type memory struct {
	used, limit int64
	// headroom is one whole reply's worth that only the oldest batch may read into. Otherwise many
	// half-filled batches could use up the budget, and each wait for the others until its deadline.
	headroom int64
	waiting  int
	freed    chan struct{}
}

func (m *memory) take(n int64, useHeadroom bool) bool {
	ceiling := m.limit
	if !useHeadroom {
		ceiling -= m.headroom
	}
	if n > 0 && m.used+n > ceiling {
		return false
	}
	m.used += n
	return true
}

func (m *memory) give(n int64) {
	m.used -= n
	if n > 0 {
		m.wake()
	}
}

// pin counts an object until the matching unpin, if it fits.
func (m *memory) pin(o *object) bool {
	if o.pins == 0 && !m.take(o.size, true) {
		return false
	}
	o.pins++
	return true
}

// hold is pin for a new object, whose memory is spent already.
func (m *memory) hold(o *object) {
	m.used += o.size
	o.pins++
}

func (m *memory) unpin(o *object) {
	o.pins--
	if o.pins == 0 {
		m.give(o.size)
	}
}

// await releases mu until it is worth trying to take again.
func (m *memory) await(ctx context.Context, mu *sync.Mutex) {
	if m.freed == nil {
		m.freed = make(chan struct{})
	}
	freed := m.freed
	m.waiting++
	mu.Unlock()
	select {
	case <-freed:
	case <-ctx.Done():
	}
	mu.Lock()
	m.waiting--
}

func (m *memory) wake() {
	if m.freed != nil {
		close(m.freed)
		m.freed = nil
	}
}
