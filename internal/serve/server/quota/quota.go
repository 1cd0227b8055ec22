// Package quota bounds the memory that clients can make the server hold before any handler has a
// say: requests' heads, and streams that wait for their client.
//
// Each connection reports what it holds to an [Account]. While the accounts together are over the
// limit, those that have more than a fair share start no new request. If that lasts, the ones that
// have held most for longest are evicted. A connection with one ordinary request is never touched.
package quota

import (
	"cmp"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Allowance is what each connection may hold outside the pool. It covers one ordinary request.
	Allowance = 16 << 10
	// patience is how long a pool may be full before it evicts. A burst of requests passes sooner.
	patience  = 250 * time.Millisecond
	pollEvery = 2 * time.Millisecond
)

// A Pool is the memory that its accounts share.
type Pool struct {
	limit int64
	used  atomic.Int64

	mu      sync.Mutex
	holders map[*Account]time.Time // since when each has been above its allowance
	// round is set while the pool is being relieved, and is closed when there may be room.
	round chan struct{}
}

// NewPool returns one of that many bytes.
func NewPool(limit int) *Pool {
	return &Pool{limit: int64(limit), holders: map[*Account]time.Time{}}
}

// Used is how many bytes the accounts hold beyond their allowances.
func (p *Pool) Used() int { return int(p.used.Load()) }

// An Account is one connection's part of a pool.
type Account struct {
	pool    *Pool
	evict   func()
	charged atomic.Int64
}

// Open returns an empty account. evict must make the connection let go of what it holds. It is
// called from another goroutine, and again for as long as that has not happened.
func (p *Pool) Open(evict func()) *Account { return &Account{pool: p, evict: evict} }

// Set says how many bytes the connection holds now. It never waits. Calls must not overlap, and the
// last must be with 0.
func (a *Account) Set(held int) {
	before, after := a.charged.Load(), int64(max(held-Allowance, 0))
	if after == before {
		return
	}
	p := a.pool
	a.charged.Store(after)
	isFull := p.used.Add(after-before) > p.limit
	if before > 0 && after > 0 && !isFull {
		return
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	if before == 0 {
		p.holders[a] = time.Now()
	} else if after == 0 {
		delete(p.holders, a)
	}
	if isFull && p.round == nil {
		p.round = make(chan struct{})
		go p.relieve()
	}
}

// MustWait returns nil if a connection that may come to hold that much can go on reading. Otherwise
// it should ask again once the channel is closed.
func (a *Account) MustWait(claim int) <-chan struct{} {
	p := a.pool
	if !p.isFull() {
		return nil
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// The shares are of a quarter, since they come on top of a pool that is full.
	share := p.limit / 4 / int64(len(p.holders)+1)
	if int64(claim) <= Allowance+share {
		return nil
	}
	return p.round
}

func (p *Pool) isFull() bool { return p.used.Load() > p.limit }

// relieve runs for as long as the pool is full.
func (p *Pool) relieve() {
	for {
		for start := time.Now(); p.isFull() && time.Since(start) < patience; {
			time.Sleep(pollEvery)
		}
		if !p.endRound() {
			return
		}
		for _, a := range p.victims() {
			a.evict()
		}
	}
}

// endRound wakes those who wait, and reports whether the pool is still full.
func (p *Pool) endRound() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	close(p.round)
	p.round = nil
	if p.isFull() {
		p.round = make(chan struct{})
	}
	return p.round != nil
}

// victims returns the accounts without which the pool would be half empty. They go by bytes times
// age, so neither a few large holders nor many small ones can push out a request that has just come.
func (p *Pool) victims() (chosen []*Account) {
	type candidate struct {
		account *Account
		bytes   int64
		weight  float64
	}
	now := time.Now()
	p.mu.Lock()
	all := make([]candidate, 0, len(p.holders))
	for a, since := range p.holders {
		bytes := a.charged.Load()
		all = append(all, candidate{a, bytes, float64(bytes) * now.Sub(since).Seconds()})
	}
	p.mu.Unlock()

	slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(b.weight, a.weight) })
	excess := p.used.Load() - p.limit/2
	for _, c := range all {
		if excess <= 0 {
			break
		}
		chosen = append(chosen, c.account)
		excess -= c.bytes
	}
	return chosen
}
