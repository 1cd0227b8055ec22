package event

import (
	"fmt"
	"slices"
	"sync"
)

const (
	// memoryPerEvent is about what it takes to keep track of one event, from Scan to the spool. That is
	// far more than a tiny event's own bytes.
	memoryPerEvent = 512
	// A Parser keeps room for up to ownRoom events. For more it borrows from hugeRooms, so that a
	// flood of such batches neither makes megabytes of garbage each nor leaves them in every Parser.
	ownRoom = 2048
)

var hugeRooms = sync.Pool{New: func() any { return new([MaxEvents]outline) }}

// makeRoom prepares for more events, and returns how many there may then be. It goes by how much of
// the body has been scanned, so that a batch which will not fit is refused before it has cost much.
func (p *Parser) makeRoom(scanned int, reserve func(bytes int) bool) (room int, err error) {
	count := len(p.outlines)
	if count == MaxEvents {
		return count, fmt.Errorf("%w: a batch may have %d events", ErrTooLarge, MaxEvents)
	}
	expected := int(int64(count) * int64(len(p.scanner.b)) / int64(scanned))
	room = max(2*count, expected+expected/4)
	if room > ownRoom {
		room = MaxEvents
	}
	if !reserve((room - count) * memoryPerEvent) {
		return count, ErrNoMemory
	}
	if room == MaxEvents {
		p.hugeRoom = hugeRooms.Get().(*[MaxEvents]outline)
		p.outlines = append(p.hugeRoom[:0], p.outlines...)
	} else {
		p.outlines = slices.Grow(p.outlines, room-count)
	}
	return room, nil
}

// Reset lets go of the last body, and of memory that the next is unlikely to need.
func (p *Parser) Reset() {
	const spare = 128
	clear(p.outlines)
	if p.hugeRoom != nil {
		hugeRooms.Put(p.hugeRoom)
	}
	if p.hugeRoom != nil || cap(p.outlines) > 4*len(p.outlines)+spare || cap(p.builder.scratch) > spare<<8 || cap(p.scanner.marks.bits) > spare<<10 {
		*p = Parser{}
		return
	}
	clear(p.events)
	clear(p.rejected)
	*p = Parser{
		scanner: scanner{keys: p.scanner.keys[:0], marks: marks{bits: p.scanner.marks.bits[:0]}}, outlines: p.outlines[:0], events: p.events[:0], rejected: p.rejected[:0],
		builder: builder{scanner: scanner{keys: p.builder.scanner.keys[:0]}, scratch: p.builder.scratch[:0], memos: p.builder.memos},
	}
}
