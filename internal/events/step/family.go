package step

import (
	"bytes"
	"fmt"
	"strconv"

	"github.com/google/uuid"

	"hotpath/internal/events/event"
)

// The most that the steps may add to one event.
const (
	MaxExtraEvents = 100
	MaxExtraSize   = 4 << 20
)

// A family is the events that the steps have made of one.
type family struct {
	added []relative
	size  int
	// passed has those that came through the chain, and the first event if that did.
	passed [][]byte
}

type relative struct {
	line event.Line
	// next is the step that it goes on with, or 0 while the one that added it runs.
	next int
}

func (f *family) reset() {
	if len(f.added) > 0 {
		*f = family{}
	}
}

// Add makes one more event, which goes on with the next step. Its messageId is derived from that of the
// event in hand. An error is as for Rewrite. Only a step before the spool may add events.
func (e *Event) Add(json []byte) error {
	f := &e.family
	if len(f.added) == MaxExtraEvents || f.size+len(json) > MaxExtraSize {
		return fmt.Errorf("one event may bring %d more, of %d MiB together", MaxExtraEvents, MaxExtraSize>>20)
	}
	_, id := e.origin.Identity()
	name := strconv.AppendInt(append(bytes.Clone(id), '#'), int64(len(f.added)+1), 10)
	line, err := event.Restore(nil, json, e.origin, []byte(uuid.NewSHA1(uuid.Nil, name).String()))
	if err != nil {
		return err
	}
	f.added, f.size = append(f.added, relative{line: line}), f.size+len(line)
	return nil
}

// IsSplit reports whether a step has added events, so that Line need not have the messageId that it came with.
func (e *Event) IsSplit() bool { return len(e.family.added) > 0 }

// Extra returns the events that have passed the chain beside Line. They outlast Reset.
func (e *Event) Extra() [][]byte {
	if len(e.family.passed) == 0 {
		return nil
	}
	return e.family.passed[1:]
}

// goOnAt tells the events that a step has just added which step is next.
func (f *family) goOnAt(next int) {
	for i := len(f.added) - 1; i >= 0 && f.added[i].next == 0; i-- {
		f.added[i].next = next
	}
}

// runFamily runs the added events, once the first has had its verdict. If one cannot be stored, none is:
// the event is then kept as it came, and importing that gives each of them once.
func (c Chain) runFamily(e *Event, first Verdict) Verdict {
	f := &e.family
	for i, verdict := 0, first; ; i++ {
		switch verdict {
		case Pass:
			f.passed = append(f.passed, bytes.Clone(e.Line))
		case Blocked, TooLarge:
			f.passed = nil
			return verdict
		default:
		}
		if i == len(f.added) {
			break
		}
		e.take(f.added[i].line)
		verdict = c.runFrom(f.added[i].next, e)
	}
	if len(f.passed) == 0 {
		return first
	}
	e.take(f.passed[0])
	return Pass
}
