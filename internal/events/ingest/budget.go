package ingest

import (
	"container/list"
	"sync"
	"time"
)

// A budget bounds the memory that requests hold, and shares it out so that no client can take it all.
type budget struct {
	buffers bufferPool

	mu          sync.Mutex
	limit, lent int
	// keyless is the share of the requests whose write key is not known yet.
	keyless  share
	bySource map[string]*share

	uploads     list.List // of *loan, oldest first
	lastEvicted time.Time
	// leaving counts the evicted requests that have yet to give their memory back, and left is
	// closed when one does.
	leaving int
	left    chan struct{}
}

// A share is what the requests of one source hold. It is guarded by the budget's lock.
type share struct{ held int }

func newBudget() *budget {
	return &budget{bySource: map[string]*share{}, left: make(chan struct{})}
}

func (b *budget) setLimit(limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
}

func (b *budget) inUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lent
}

// shareOf returns the same share across reloads, since requests outlast those.
func (b *budget) shareOf(source string) *share {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bySource[source] == nil {
		b.bySource[source] = new(share)
	}
	return b.bySource[source]
}

// A loan is the memory that one request holds. It starts in the keyless share.
type loan struct {
	budget *budget
	share  *share
	held   int
	// announced is the body's Content-Length while it is arriving, and otherwise 0.
	announced int
	// lastStep says that the request needs no more memory after what it now asks for.
	lastStep bool
	upload   upload
}

func (b *budget) newLoan() loan { return loan{budget: b, share: &b.keyless} }

// fits says whether the loan may grow by size. The caller has the lock.
//
// A share has no fixed size. It may hold some percentage of what is still free, as a queue may in a
// network switch. So one busy source can use most of the budget, and yet any number of them leave
// room for one more. The request's own memory is left out of the count, or the largest could never
// be served.
func (l *loan) fits(size int) bool {
	size = max(size, l.announced-l.held)
	free := l.budget.limit - l.budget.lent - size
	others := l.share.held - l.held
	return free >= 0 && int64(others)*100 <= int64(free)*l.percentOfFree(l.held+size)
}

// percentOfFree is how full the share may be for a loan that wants that total.
func (l *loan) percentOfFree(total int) int64 {
	// A browser's event gets through a share that large uploads have filled.
	var percent int64
	switch {
	case total <= 64<<10:
		percent = 400
	case total <= 2<<20:
		percent = 200
	default:
		percent = 100
	}
	// Those that are further along come first. Otherwise an overload would start many requests and
	// finish none.
	switch {
	case l.held == 0:
		return percent * 2 / 3
	case l.lastStep:
		return percent * 3 / 2
	}
	return percent
}

// add is called with the lock.
func (l *loan) add(size int) {
	l.held += size
	l.share.held += size
	l.budget.lent += size
}

// reserve adds size bytes to the loan, if need be at the cost of stalled uploads, and reports
// whether it could.
func (l *loan) reserve(size int) bool {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if !l.fits(size) && !l.makeRoom(size) {
		return false
	}
	l.add(size)
	return true
}

// borrow returns an empty buffer with room for size bytes, or nil if the loan cannot grow.
func (l *loan) borrow(size int) *buffer {
	class := classOf(size)
	if !l.reserve(1 << class) {
		return nil
	}
	return l.budget.buffers.get(class)
}

// giveBack takes a buffer from borrow, or nil.
func (l *loan) giveBack(buf *buffer) {
	if buf == nil {
		return
	}
	size := cap(buf.bytes)
	l.budget.buffers.put(buf)
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.add(-size)
}

// moveTo puts the loan in a source's share. That may overfill it, and then the loan cannot grow.
func (l *loan) moveTo(to *share) {
	if l.held == 0 { // Nothing else knows of the loan yet.
		l.share = to
		return
	}
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.share.held -= l.held
	l.share = to
	l.share.held += l.held
}

// splitOff moves size bytes to a loan of their own, for something that outlasts the request.
func (l *loan) splitOff(size int) *loan {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	size = min(size, l.held)
	l.held -= size
	return &loan{budget: l.budget, share: l.share, held: size}
}

// end gives back all that the loan still holds.
func (l *loan) end() {
	b := l.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	l.add(-l.held)
	if l.upload.evicted {
		b.leaving--
		close(b.left)
		b.left = make(chan struct{})
	}
}
