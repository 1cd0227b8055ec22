package server

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

const (
	// minIdle is how long a connection may wait for a request before a new client can take its
	// place. It is enough for a handshake and a request's head on a slow network.
	minIdle = time.Second
	// evictionInterval is how often a waiting client looks for idle connections.
	evictionInterval = 50 * time.Millisecond
)

// Descriptors are the file descriptors that clients' connections may take, on all the listeners
// that share them. When none is free, the connections that have been idle longest give up theirs.
type Descriptors struct {
	limit int
	freed chan struct{}

	mu      sync.Mutex
	used    int
	holders map[*conn]int
}

// NewDescriptors returns a pool of that many.
func NewDescriptors(limit int) *Descriptors {
	return &Descriptors{limit: limit, freed: make(chan struct{}, 1), holders: map[*conn]int{}}
}

// processDescriptors keeps an eighth of the process's descriptors back for the spool, the sinks
// and the admin listener: at least 128, but no more than half.
var processDescriptors = sync.OnceValue(func() *Descriptors {
	limit := openFileLimit()
	reserved := min(max(limit/8, 128), limit/2)
	return NewDescriptors(limit - reserved)
})

// take gives c that many descriptors, if they are free.
func (d *Descriptors) take(c *conn, count int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.used+count > d.limit {
		return false
	}
	d.used += count
	d.holders[c] = count
	return true
}

func (d *Descriptors) release(c *conn) {
	d.mu.Lock()
	d.used -= d.holders[c]
	delete(d.holders, c)
	d.mu.Unlock()
	select {
	case d.freed <- struct{}{}:
	default:
	}
}

// evictIdle closes the connections that have been idle longest. It takes up to an eighth of the
// pool, so that one pass over all connections makes room for many clients.
func (d *Descriptors) evictIdle() {
	type candidate struct {
		conn  *conn
		since int64
	}
	var idle []candidate
	latest := int64(time.Since(processStart) - minIdle)
	d.mu.Lock()
	for c := range d.holders {
		since := c.idleSince.Load()
		if since != 0 && since <= latest {
			idle = append(idle, candidate{c, since})
		}
	}
	d.mu.Unlock()

	slices.SortFunc(idle, func(a, b candidate) int { return cmp.Compare(a.since, b.since) })
	for _, oldest := range idle[:min(len(idle), d.limit/8+1)] {
		// A request may have come meanwhile.
		if oldest.conn.idleSince.CompareAndSwap(oldest.since, 0) {
			_ = oldest.conn.Close()
		}
	}
}

// processStart lets an atomic integer hold a reading of the monotonic clock.
var processStart = time.Now()

// markIdle notes that the connection has no request in progress, and so may be evicted.
func (c *conn) markIdle(now time.Time) { c.idleSince.Store(int64(now.Sub(processStart))) }

func (c *conn) markBusy() { c.idleSince.Store(0) }

// admit waits until a connection that was just accepted has its descriptors. Later clients stay in
// the kernel's queue meanwhile. Once the server stops, the connection is served without.
func (s *Server) admit(c *conn) {
	count := 1
	if s.opts.CatchAll != nil {
		count = 2 // A proxy opens a connection of its own for each client's.
	}
	pool := s.conns.descriptors
	for !pool.take(c, count) && s.conns.admitting() {
		s.warnOfDescriptors.Do(func() {
			s.opts.Log.Warn("connections have taken all the file descriptors that they may, so idle ones are closed and new ones wait; raise the limit on open files (ulimit -n)", "descriptors", pool.limit)
		})
		if time.Now().After(s.nextEviction) {
			pool.evictIdle()
			s.nextEviction = time.Now().Add(evictionInterval)
		}
		select {
		case <-pool.freed:
		case <-time.After(evictionInterval):
		}
	}
}
