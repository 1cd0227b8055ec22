package batch

import (
	"slices"
	"sync/atomic"

	"hotpath/internal/events/spool"
)

// maxAhead bounds the memory of what is read ahead.
const maxAhead = 8 << 20

// A readAhead inflates a backlog's next records while a batch is being sent, when the worker would only
// wait. It has a reader of its own, and stops at anything but a record, for the batcher's to meet.
type readAhead struct {
	reader *spool.Reader
	// done is nil unless a read has begun whose end has not been awaited. The read has the rest until then.
	done     chan struct{}
	isHalted atomic.Bool

	text          []byte
	entries, left []spool.Entry
}

// begin reads about so many bytes between two positions.
func (a *readAhead) begin(from, until spool.Position, size int) {
	a.halt()
	if len(a.left) > 0 && a.left[0].Seq == from.Seq {
		return
	}
	a.done = make(chan struct{})
	a.isHalted.Store(false)
	go func() {
		defer close(a.done)
		defer a.reader.Close()
		a.read(from, until, min(size, maxAhead))
	}()
}

func (a *readAhead) read(from, until spool.Position, size int) {
	a.text = slices.Grow(a.text[:0], size)
	a.reader.MoveTo(from)
	a.entries = a.entries[:0]
	for free := a.text[:size]; !a.isHalted.Load(); {
		e, ok, _ := a.reader.Next(until) // The batcher's reader will meet the error.
		if !ok || len(e.Data) > len(free) {
			break
		}
		n := copy(free, e.Data)
		e.Data, free = free[:n:n], free[n:]
		a.entries = append(a.entries, e)
	}
	a.left = a.entries
}

// halt ends the read where it is, since from here on the worker would wait for it.
func (a *readAhead) halt() {
	if a.done != nil {
		a.isHalted.Store(true)
		<-a.done
		a.done = nil
	}
}

// take returns the record at a position, if that is the next one here. Its Data lasts until begin.
func (a *readAhead) take(at, until spool.Position) (_ spool.Entry, ok bool) {
	a.halt()
	if len(a.left) == 0 || a.left[0].Seq != at.Seq || !at.Before(until) {
		return spool.Entry{}, false
	}
	e := a.left[0]
	a.left = a.left[1:]
	return e, true
}

// release gives up the memory, once the backlog is gone.
func (a *readAhead) release() {
	a.halt()
	a.text, a.entries, a.left = nil, nil, nil
}
