package step

import "hotpath/internal/events/event"

// An Event is a stored line in a chain. One Event serves line after line, and keeps its buffers.
type Event struct {
	// Line lasts until the next Reset. A step changes it with Set, Delete, Rewrite or Replace.
	Line event.Line
	// ReceivedAt is in Unix milliseconds.
	ReceivedAt int64
	// Seq is the line's number in the spool, if it came from there.
	Seq uint64
	// MayBeHashed says that the event has met privacy rules before, which need not be today's.
	MayBeHashed bool
	// SkipsSteps is for a line that has passed the user's steps before. Erasure and privacy still apply.
	SkipsSteps bool
	// Trace, if set, is told what each of the user's steps does. It outlasts Reset.
	Trace func(Note)
	// IsUncounted keeps a look ahead out of the steps' metrics. It outlasts Reset.
	IsUncounted bool

	ids    event.IDs
	hasIDs bool
	fields fieldIndex
	family family

	// Changes go to the buffers in turn, so that a step never writes over what it reads, nor over the
	// line that it began with, to which it may have to go back.
	buffers                [3][]byte
	current, spare, pinned int
	// origin is that line, while one of the user's steps runs.
	origin event.Line
	// isUnchecked says that a change may have taken the line out of the stored form.
	isUnchecked bool
	// failure and blockReason are what the step in hand has said.
	failure, blockReason string
}

// Reset takes up another line, which the steps leave as it is.
func (e *Event) Reset(line event.Line, receivedAt int64) {
	e.take(line)
	e.ReceivedAt, e.Seq, e.MayBeHashed, e.SkipsSteps = receivedAt, 0, false, false
	e.family.reset()
}

func (e *Event) take(line event.Line) {
	e.Line, e.hasIDs = line, false
	e.fields.reset()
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
		e.advance(line)
		e.isUnchecked = true
	}
}

func (e *Event) advance(line event.Line) {
	e.take(line)
	e.buffers[e.spare] = line
	e.current, e.spare = e.spare, (e.spare+1)%len(e.buffers)
	if e.spare == e.pinned {
		e.spare = (e.spare + 1) % len(e.buffers)
	}
}

// begin notes the line that one of the user's steps starts with.
func (e *Event) begin() {
	e.origin, e.pinned, e.isUnchecked, e.failure = e.Line, e.current, false, ""
}

// undo goes back to that line.
func (e *Event) undo() {
	e.take(e.origin)
	e.current, e.spare = e.pinned, (e.pinned+1)%len(e.buffers)
}

// Rewrite makes the event what the JSON says, but for what no step can change. An error says why that
// is no valid event, and holds nothing of it. The event is then as it was.
func (e *Event) Rewrite(json []byte) error {
	line, err := event.Restore((*e.Scratch())[:0], json, e.origin, nil)
	if err != nil {
		return err
	}
	e.advance(line)
	e.isUnchecked = false
	return nil
}

// Fail has the step counted as one that could not do its work. The event goes on.
func (e *Event) Fail(reason string) { e.failure = reason }

// Block returns the verdict Blocked. The reason is stored, so it must hold none of the event's values.
func (e *Event) Block(reason string) Verdict {
	e.blockReason = reason
	return Blocked
}

// BlockReason is for an event that a chain has blocked.
func (e *Event) BlockReason() string { return e.blockReason }
