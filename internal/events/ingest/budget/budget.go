// Package budget lends requests their memory, within a limit that no one sender can use up.
package budget

import (
	"container/list"
	"sync"
	"time"
)

// A Budget bounds the memory that requests hold, and shares it out so that no client can take it all.
type Budget struct {
	buffers bufferPool

	mu          sync.Mutex
	limit, lent int
	// keyless is the share of the requests whose write key is not known yet.
	keyless  Share
	bySource map[string]*Share

	uploads     list.List // of *Loan, oldest first
	lastEvicted time.Time
	// leaving counts the evicted requests that have yet to give their memory back, and left is
	// closed when one does.
	leaving int
	left    chan struct{}
}

// A Share is what the requests of one source hold. It is guarded by the budget's lock.
type Share struct{ held int }

// New returns a budget that lends nothing until it has a limit.
func New() *Budget {
	return &Budget{bySource: map[string]*Share{}, left: make(chan struct{})}
}

// SetLimit is in bytes, and takes back nothing that has been lent.
func (b *Budget) SetLimit(limit int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limit = limit
}

// InUse is how many bytes are lent.
func (b *Budget) InUse() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lent
}

// IsAmple reports whether half is free, so that any small request fits.
func (b *Budget) IsAmple() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lent <= b.limit/2
}

// ShareOf returns the same share across reloads, since requests outlast those.
func (b *Budget) ShareOf(source string) *Share {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.bySource[source] == nil {
		b.bySource[source] = new(Share)
	}
	return b.bySource[source]
}

// A Loan is the memory that one request holds. It starts in the keyless share.
type Loan struct {
	budget *Budget
	share  *Share
	held   int
	// announced is the body's Content-Length while it is arriving, and otherwise 0.
	announced int
	lastStep  bool
	neverWait bool
	upload    upload
}

// NewLoan returns an empty loan, which must not be copied once it is in use.
func (b *Budget) NewLoan() Loan { return Loan{budget: b, share: &b.keyless} }

// LastStep says that the request will finish with what it now asks for, which puts it ahead of others.
func (l *Loan) LastStep() { l.lastStep = true }

// NeverWait has the loan do without what it could get only by evicting uploads.
func (l *Loan) NeverWait() { l.neverWait = true }

// fits says whether the loan may grow by size. The caller has the lock.
//
// A Share has no fixed size. It may hold some percentage of what is still free, as a queue may in a
// network switch. So one busy source can use most of the budget, and yet any number of them leave
// room for one more. The request's own memory is left out of the count, or the largest could never
// be served.
func (l *Loan) fits(size int) bool {
	size = max(size, l.announced-l.held)
	free := l.budget.limit - l.budget.lent - size
	others := l.share.held - l.held
	return free >= 0 && int64(others)*100 <= int64(free)*l.percentOfFree(l.held+size)
}

// percentOfFree is how full the share may be for a loan that wants that total.
func (l *Loan) percentOfFree(total int) int64 {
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
func (l *Loan) add(size int) {
	l.held += size
	l.share.held += size
	l.budget.lent += size
}

// Reserve adds size bytes to the loan, if need be at the cost of stalled uploads, and reports
// whether it could.
func (l *Loan) Reserve(size int) bool {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	if !l.fits(size) && (l.neverWait || !l.makeRoom(size)) {
		return false
	}
	l.add(size)
	return true
}

// Borrow returns an empty buffer with room for size bytes, or nil if the loan cannot grow.
func (l *Loan) Borrow(size int) *Buffer {
	class := classOf(size)
	if !l.Reserve(1 << class) {
		return nil
	}
	return l.budget.buffers.get(class)
}

// GiveBack takes a buffer from Borrow, or nil.
func (l *Loan) GiveBack(buf *Buffer) {
	if buf == nil {
		return
	}
	size := cap(buf.Bytes)
	l.budget.buffers.put(buf)
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	l.add(-size)
}

// MoveTo puts the loan in a source's share. That may overfill it, and then the loan cannot grow.
func (l *Loan) MoveTo(to *Share) {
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

// SplitOff moves size bytes to a loan of their own, for something that outlasts the request.
func (l *Loan) SplitOff(size int) *Loan {
	l.budget.mu.Lock()
	defer l.budget.mu.Unlock()
	size = min(size, l.held)
	l.held -= size
	return &Loan{budget: l.budget, share: l.share, held: size}
}

// End gives back all that the loan still holds.
func (l *Loan) End() {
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
