package step

import "hotpath/internal/events/event"

// An Event is a stored line in a chain. One Event serves line after line, and keeps its buffers.
type Event struct {
	// Line lasts until the next Reset. A step changes it with Replace.
	Line event.Line
	// ReceivedAt is in Unix milliseconds.
	ReceivedAt int64
	// Seq is the line's number in the spool, if it came from there.
	Seq uint64
	// MayBeHashed says that the event has met privacy rules before, which need not be today's.
	MayBeHashed bool

	ids    event.IDs
	hasIDs bool
	// Changes go to the two buffers in turn, so that a step never writes over what it reads.
	buffers [2][]byte
	spare   int
}

// Reset takes up another line, which the steps leave as it is.
func (e *Event) Reset(line event.Line, receivedAt int64) {
	e.Line, e.ReceivedAt = line, receivedAt
	e.Seq, e.MayBeHashed, e.hasIDs = 0, false, false
}

// IDs finds the event's ids, the first time that it is asked.
func (e *Event) IDs() event.IDs {
	if !e.hasIDs {
		e.SetIDs(e.Line.IDs())
	}
	return e.ids
}

// SetIDs is for a caller that has found them already.
func (e *Event) SetIDs(ids event.IDs) { e.ids, e.hasIDs = ids, true }

// Scratch is the buffer in which to write the next line.
func (e *Event) Scratch() *[]byte { return &e.buffers[e.spare] }

// Replace takes the line that a step has made: either Line itself, or one in Scratch.
func (e *Event) Replace(line event.Line) {
	if &line[0] != &e.Line[0] {
		e.Line, e.hasIDs = line, false
		e.spare = 1 - e.spare
	}
}
