// Package ledger keeps the durable account of delivery: which sinks a spool has, how far each has
// come, and which batch it has promised. internal/events/FORMATS.md describes the files.
package ledger

import (
	"slices"
	"sync/atomic"
	"time"

	"hotpath/internal/events/spool"
)

// SaveEvery is how far a cursor may lag, and so about how much a crash repeats to a sink that is not
// Exact. A sync for every batch would slow small batches down.
const SaveEvery = 250 * time.Millisecond

// A Ledger is the account of one cursor. Any goroutine may call Progress, Saved and Replay, and one
// calls the rest.
type Ledger struct {
	cursor *spool.Cursor
	replay Replay
	// mark is ahead of the cursor's between saves. Its note has promise.
	mark    spool.Mark
	promise Promise
	saved   time.Time
	// unsent, unless it is nil, has the records of the promised batch that have not gone through.
	unsent map[uint64]bool
	// sentAhead has records that have gone through out of turn. A crash repeats them.
	sentAhead []uint64
	progress  atomic.Pointer[Progress]
}

// Progress is how far the destination has come.
type Progress struct {
	// At is the first record that it may lack.
	At    spool.Position
	Since time.Time
	// Moved is closed when it has come further.
	Moved chan struct{}
}

// Open reads a cursor.
func Open(cursor *spool.Cursor) *Ledger {
	mark := cursor.Mark()
	stored := readNote(mark)
	l := &Ledger{cursor: cursor, replay: stored.Replay, mark: mark, promise: stored.Batch}
	l.advance(spool.Position{Seq: max(mark.At.Seq, stored.Batch.SentBelow)})
	return l
}

// Progress never goes back.
func (l *Ledger) Progress() *Progress { return l.progress.Load() }

func (l *Ledger) advance(to spool.Position) {
	last := l.Progress()
	if last != nil && !last.At.Before(to) {
		return
	}
	l.progress.Store(&Progress{At: to, Since: time.Now(), Moved: make(chan struct{})})
	if last != nil {
		close(last.Moved)
	}
}

// Replay is zero for a sink's own cursor.
func (l *Ledger) Replay() Replay { return l.replay }

// At is where the next batch begins.
func (l *Ledger) At() spool.Position { return l.mark.At }

// Promised returns the batch that the ledger is bound to, and its end.
func (l *Ledger) Promised() (p Promise, end spool.Position, ok bool) {
	return l.promise, l.mark.Promised, l.mark.At.Before(l.mark.Promised)
}

// Promise binds the ledger to the batch from At to end, unless it is bound already.
func (l *Ledger) Promise(p Promise, end spool.Position) {
	if _, _, isBound := l.Promised(); !isBound {
		l.mark.Promised = end
		l.setPromise(p)
	}
}

func (l *Ledger) setPromise(p Promise) {
	if p != l.promise {
		l.promise = p
		l.mark.Note = note{l.replay, p}.String()
	}
}

// NoteUnsent records that the rest of the promised batch has gone through, so that neither changed
// settings nor a restart sends it again.
func (l *Ledger) NoteUnsent(seqs []uint64) {
	l.unsent = make(map[uint64]bool, len(seqs))
	for _, seq := range seqs {
		l.unsent[seq] = true
	}
	p := l.promise
	p.SentBelow = slices.Min(append(seqs, l.mark.Promised.Seq))
	l.setPromise(p)
	l.advance(spool.Position{Seq: p.SentBelow})
}

// NoteSentAhead records that one record has gone through, in the batch in hand or behind it.
func (l *Ledger) NoteSentAhead(seq uint64) { l.sentAhead = append(l.sentAhead, seq) }

// IsUnsent is false for a record that is known to have gone through.
func (l *Ledger) IsUnsent(seq uint64) bool {
	if slices.Contains(l.sentAhead, seq) {
		return false
	}
	if l.unsent != nil && seq < l.mark.Promised.Seq {
		return l.unsent[seq]
	}
	return seq >= l.promise.SentBelow
}

// AreAllUnsent is IsUnsent for every record from this one on.
func (l *Ledger) AreAllUnsent(from uint64) bool {
	return l.unsent == nil && len(l.sentAhead) == 0 && l.IsUnsent(from)
}

// MoveTo records that nothing before p is left to do.
func (l *Ledger) MoveTo(p spool.Position) {
	l.mark.At, l.unsent = p, nil
	l.sentAhead = slices.DeleteFunc(l.sentAhead, func(seq uint64) bool { return seq < p.Seq })
	l.setPromise(Promise{})
	l.advance(p)
}

// Saved is the mark that is on the disk.
func (l *Ledger) Saved() spool.Mark { return l.cursor.Mark() }

// IsSaved reports whether that is up to date.
func (l *Ledger) IsSaved() bool { return l.mark == l.Saved() }

// IsSaveDue reports whether the last save is SaveEvery ago.
func (l *Ledger) IsSaveDue() bool { return time.Since(l.saved) >= SaveEvery }

// Save makes the account durable.
func (l *Ledger) Save() error {
	l.saved = time.Now()
	return l.cursor.Save(l.mark)
}

// Delete lets go of the spool for good.
func (l *Ledger) Delete() error { return l.cursor.Delete() }
