package spool

import (
	"errors"
	"fmt"
	"sort"
)

// A Position is a place between two records.
type Position struct {
	// Seq counts the records before it.
	Seq uint64
}

// Before reports whether p is earlier than q.
func (p Position) Before(q Position) bool { return p.Seq < q.Seq }

// A Gap is records that a reader could not be given. It is the error of [Reader.Next], after which
// the reader is at To.
type Gap struct {
	From, To Position
	// Expired means that retention removed the records. Otherwise they were damaged or deleted.
	Expired bool
}

// Records is how many are missing.
func (g *Gap) Records() uint64 { return g.To.Seq - g.From.Seq }

func (g *Gap) Error() string {
	return fmt.Sprintf("%d records are missing from the spool, from number %d", g.Records(), g.From.Seq)
}

// Head returns the end of the synced records, and a channel that is closed when it moves.
func (l *Log) Head() (Position, <-chan struct{}) {
	head, grown := l.end()
	return Position{head.Seq}, grown
}

// Oldest is the position of the first record that is still kept.
func (l *Log) Oldest() Position { return Position{l.oldest().Seq} }

// offsetOf is called with the lock held.
func (l *Log) offsetOf(p Position) uint64 {
	end := l.head
	for i := len(l.segments) - 1; i >= 0 && p.Seq < end.Seq; i-- {
		base := l.segments[i].base
		if base.Seq <= p.Seq {
			return base.Offset + (end.Offset-base.Offset)*(p.Seq-base.Seq)/(end.Seq-base.Seq)
		}
		end = base
	}
	return end.Offset
}

// Bytes estimates the room that the records between two positions take on the disk.
func (l *Log) Bytes(from, to Position) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	end := l.offsetOf(to)
	return end - min(end, l.offsetOf(from))
}

// Recent returns the earliest position that is at most bytes behind the head.
func (l *Log) Recent(bytes uint64) Position {
	oldest := l.Oldest()
	head, _ := l.Head()
	skipped := sort.Search(int(head.Seq-oldest.Seq), func(i int) bool {
		return l.Bytes(Position{oldest.Seq + uint64(i)}, head) <= bytes
	})
	return Position{oldest.Seq + uint64(skipped)}
}

// A Reader goes through the log in order. It is for one goroutine.
type Reader struct {
	raw rawReader
	at  Position
}

// NewReader returns a reader at from.
func (l *Log) NewReader(from Position) *Reader {
	return &Reader{rawReader{log: l, at: l.beforeSeq(from.Seq)}, from}
}

// Position is just behind the last entry that was read.
func (r *Reader) Position() Position { return r.at }

// MoveTo puts the reader at p.
func (r *Reader) MoveTo(p Position) {
	r.Close()
	r.at, r.raw.at = p, r.raw.log.beforeSeq(p.Seq)
}

// Close lets go of the reader's file. The reader can still be used.
func (r *Reader) Close() { r.raw.Close() }

// Next returns the next entry, or false on reaching until. The error may be a [*Gap].
func (r *Reader) Next(until Position) (Entry, bool, error) {
	for r.at.Before(until) {
		head, _ := r.raw.log.end()
		e, ok, err := r.raw.Next(head)
		switch {
		case err != nil:
			return Entry{}, false, err
		case !ok:
			e.Seq = until.Seq
		case e.Seq < r.at.Seq:
			continue
		case e.Seq == r.at.Seq:
			r.at.Seq++
			return e, true, nil
		}
		gap := &Gap{r.at, Position{min(e.Seq, until.Seq)}, r.at.Before(r.raw.log.Oldest())}
		r.MoveTo(gap.To)
		return Entry{}, false, gap
	}
	r.Close()
	return Entry{}, false, nil
}

// NextKept is Next for a reader that only looks, and passes over gaps.
func (r *Reader) NextKept(until Position) (Entry, bool, error) {
	for {
		e, ok, err := r.Next(until)
		if _, isGap := errors.AsType[*Gap](err); !isGap {
			return e, ok, err
		}
	}
}
