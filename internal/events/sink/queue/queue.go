// Package queue holds a sink's pending events, and cuts them into pieces of a size that the
// destination takes.
package queue

import (
	"fmt"
	"slices"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
)

// Ordinary is the size up to which an event is never set aside on a destination's word. One that
// refuses so little is broken, and would otherwise have the whole spool set aside.
const Ordinary = 4 << 10

// A Queue is events in order. The lines that it returns last until it is empty and added to again.
type Queue struct {
	buffer []byte
	lines  []event.Line
	seqs   []uint64 // of the lines
	gone   int      // lines at the front

	maxBytes, maxEvents int
	// limit is below maxBytes after a refusal. It creeps back up, since the destination's own limit
	// is unknown and may be raised.
	limit int
	// eventLimit is below maxEvents during the search for an event that the destination rejects.
	eventLimit int
}

// New returns a queue whose pieces have at most maxEvents, and maxBytes with a byte between each two.
func New(maxBytes, maxEvents int) *Queue {
	return &Queue{maxBytes: maxBytes, maxEvents: maxEvents, limit: maxBytes}
}

// Add copies an event to the end.
func (q *Queue) Add(r deliver.Record) {
	line := r.Line
	if q.Len() == 0 {
		clear(q.lines)
		q.buffer, q.lines, q.seqs = q.buffer[:0], q.lines[:0], q.seqs[:0]
		q.gone, q.eventLimit = 0, q.maxEvents
	}
	if cap(q.buffer)-len(q.buffer) < len(line) {
		// Earlier lines keep the old buffer alive, so nothing is copied.
		q.buffer = make([]byte, 0, 2*cap(q.buffer)+len(line))
	}
	q.buffer = append(q.buffer, line...)
	q.lines = append(q.lines, q.buffer[len(q.buffer)-len(line):])
	q.seqs = append(q.seqs, r.Seq)
}

// Unsent is for deliver.Partial.
func (q *Queue) Unsent() []uint64 { return slices.Clone(q.seqs[q.gone:]) }

// Len is how many events wait.
func (q *Queue) Len() int { return len(q.lines) - q.gone }

// Next returns the piece to send, and the same one until it is settled or refused. An event that is
// over the limit makes a piece by itself.
func (q *Queue) Next() []event.Line {
	waiting := q.lines[q.gone:]
	n, size := 1, len(waiting[0])
	for ; n < min(len(waiting), q.eventLimit); n++ {
		size += 1 + len(waiting[n])
		if size > q.limit {
			break
		}
	}
	return waiting[:n]
}

// Settle removes the first n events. Those of them that failed, given by their places in rising
// order, stay at the front.
func (q *Queue) Settle(n int, failed ...int) {
	start := q.gone
	q.gone += n - len(failed)
	for i, place := range slices.Backward(failed) {
		q.lines[q.gone+i], q.seqs[q.gone+i] = q.lines[start+place], q.seqs[start+place]
	}
	if len(failed) == 0 {
		q.limit = min(q.maxBytes, q.limit+q.limit/16)
		q.eventLimit = min(q.maxEvents, 2*q.eventLimit)
	}
}

// Rejected records that the destination turned down a piece for what is in it. It returns nil if
// Next now has a smaller one to try, and otherwise the error for Flush.
func (q *Queue) Rejected(piece []event.Line, cause error) error {
	q.eventLimit = max(1, len(piece)/2)
	if len(piece) > 1 {
		return nil
	}
	return q.blocked(cause)
}

func (q *Queue) blocked(cause error) error {
	return &deliver.Blocked{Line: q.lines[q.gone], Err: cause, Drop: func() { q.gone++ }}
}

// TooLarge records that the destination found a piece too large. It returns nil if Next now has a
// smaller one to try, and otherwise the error for Flush.
func (q *Queue) TooLarge(piece []event.Line, cause error) error {
	if len(piece) > 1 {
		size := 0
		for _, line := range piece {
			size += len(line)
		}
		q.limit = size / 2
		return nil
	}
	q.limit = q.maxBytes
	size := len(piece[0])
	if size <= Ordinary {
		return q.blocked(fmt.Errorf("even one event of %d bytes is refused, so the destination's size limit must be raised: %w", size, cause))
	}
	return q.GiveUp(fmt.Sprintf("an event of %d bytes was refused: %v", size, cause))
}

// GiveUp removes the first event, and returns the error that has it set aside.
func (q *Queue) GiveUp(reason string) error {
	q.gone++
	return &deliver.Refused{Line: q.lines[q.gone-1], Seq: q.seqs[q.gone-1], Reason: reason}
}
