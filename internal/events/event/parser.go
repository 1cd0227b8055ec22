// Package event turns the body of a Segment request into stored lines, and reads such lines back.
// It does no I/O. docs/ingest.md has the rules.
package event

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// The limits of a request.
const (
	MaxBodySize   = 8 << 20
	MaxMergedSize = 32 << 20
	MaxEvents     = 10_000
	MaxEventSize  = 768 << 10
	MaxDepth      = 64
)

// ErrTooLarge marks a request that is over a limit, as against one that does not parse.
var ErrTooLarge = errors.New("the request is too large")

// ErrNoMemory is the error of a Scan that was refused the memory for its events.
var ErrNoMemory = errors.New("there is no memory for the request's events")

// DuplicatesHeader is where a 200 says how many of its accepted events were duplicates, if any were.
const DuplicatesHeader = "X-Hotpath-Duplicates"

// A Parser reads one body at a time: [Parser.Scan], then [Parser.Build]. It keeps its memory for
// the next, so all that it returns lasts only until [Parser.Reset].
type Parser struct {
	scanner  scanner
	top      outline
	isBatch  bool
	outlines []outline
	// hugeRoom, if set, is what outlines lies in.
	hugeRoom *[MaxEvents]outline

	builder  builder
	events   []Event
	rejected []Rejection
}

// Scan checks a body of at most MaxBodySize and finds its events: those of a "batch" array if
// mayBeBatch, and otherwise the body itself.
func (p *Parser) Scan(body []byte, mayBeBatch bool) error {
	return p.ScanWithin(body, mayBeBatch, func(int) bool { return true })
}

// ScanWithin is Scan for a caller that limits memory. It asks reserve before it keeps track of more
// than a few events, and fails with ErrNoMemory if that returns false.
func (p *Parser) ScanWithin(body []byte, mayBeBatch bool, reserve func(bytes int) bool) error {
	s := &p.scanner
	s.b = bytes.TrimPrefix(body, []byte("\ufeff"))
	s.marks.fill(s.b)
	var item func(int) int
	var overLimit error
	room := 8
	if mayBeBatch {
		item = func(i int) int {
			if len(p.outlines) == room {
				room, overLimit = p.makeRoom(i, reserve)
				if overLimit != nil {
					return ^i
				}
			}
			p.outlines = append(p.outlines, outline{})
			return s.outline(i, &p.outlines[len(p.outlines)-1], nil)
		}
	}
	end := s.outline(s.space(0), &p.top, item)
	if end >= 0 && s.space(end) < len(s.b) {
		end = ^s.space(end)
	}
	switch {
	case overLimit != nil:
		return overLimit
	case end < 0:
		return syntaxError(s.b, ^end)
	}
	return p.chooseEvents(mayBeBatch)
}

// chooseEvents leaves in p.outlines the batch's events, or else the body as one event.
func (p *Parser) chooseEvents(mayBeBatch bool) error {
	batch := p.top.members[fieldBatch]
	kind := p.top.get(fieldBatch).kind()
	p.isBatch = mayBeBatch && kind == '['
	if p.isBatch {
		overruled := 0 // If the key came twice, the last one counts.
		for overruled < len(p.outlines) && p.outlines[overruled].whole.start < batch.value {
			overruled++
		}
		p.outlines = slices.Delete(p.outlines, 0, overruled)
		return nil
	}
	if mayBeBatch && batch.end > 0 && p.top.get(fieldType).kind() == 0 && p.top.get(fieldEvent).kind() == 0 {
		return errors.New(`"batch" must be an array of events`)
	}
	if mayBeBatch && batch.end > 0 {
		// An overruled batch array was scanned as events, and so its flaws were not the body's.
		end := p.scanner.outline(int(p.top.whole.start), &p.top, nil)
		if end < 0 {
			return syntaxError(p.scanner.b, ^end)
		}
	}
	clear(p.outlines)
	p.outlines = append(p.outlines[:0], p.top)
	return nil
}

func syntaxError(body []byte, at int) error {
	switch {
	case len(body) == 0:
		return errors.New("the body is empty")
	case at >= len(body):
		return errors.New("the body is not valid JSON: it ends too soon")
	case bytes.HasPrefix(body, []byte("\x1f\x8b")):
		return errors.New("the body is gzip, but the request lacks Content-Encoding: gzip")
	}
	return fmt.Errorf("the body is not valid JSON: unexpected %q at byte %d, on line %d", body[at:at+1], at+1, bytes.Count(body[:at], []byte("\n"))+1)
}

// IsBatch reports whether the body is an envelope, and not one event.
func (p *Parser) IsBatch() bool { return p.isBatch }

// WriteKey returns the key in the body, or "". After a failed Scan it looks at what came before
// the mistake.
func (p *Parser) WriteKey() string {
	for _, f := range [...]field{fieldWriteKey, fieldAppID} {
		if key := p.top.get(f).text(); len(key) > 0 {
			return string(key)
		}
		for i := range p.outlines {
			if key := p.outlines[i].get(f).text(); len(key) > 0 {
				return string(key)
			}
		}
	}
	return ""
}

// SizeHint is about the most that Build will append.
func (p *Parser) SizeHint(a *Arrival) int {
	const serverFields = 256
	each := serverFields + len(a.Source) + len(a.UserAgent) + p.inheritedSize()
	return min(len(p.top.b)+len(p.outlines)*each, MaxMergedSize)
}

// Overflow is the memory that Build has taken beyond its buffer and what it has reserved, if it is above zero.
func (p *Parser) Overflow() int { return p.builder.overflow() }

// An Event is ready to store.
type Event struct {
	// Line is one JSON object, without a line break.
	Line   []byte
	Source string
	// ID is the messageId by which a repeat is known, or nil if the client gave none.
	ID []byte
	// TimeUnreadable says that the client gave a time that could not be read, so that the event
	// has the time of its arrival.
	TimeUnreadable bool
	Fate           Fate
	// IsExtra says that a step has made the event from the one before it.
	IsExtra bool
}

// A Fate is what the steps have decided for an event.
type Fate uint8

// Only the first two are stored. Build returns no event that is TooLarge.
const (
	Passed Fate = iota
	Blocked
	Discarded
	Erased
	TooLarge
)

// A Rejection is an invalid event.
type Rejection struct {
	Index  int    `json:"index"`
	Reason string `json:"reason"`
	// Raw is the event as it was sent.
	Raw []byte `json:"-"`
}

// Build appends the scanned events' lines to buffer. Its only errors are ErrTooLarge and ErrNoMemory.
func (p *Parser) Build(buffer []byte, a *Arrival) ([]Event, []Rejection, error) {
	b := &p.builder
	b.begin(buffer, a)
	if p.isBatch {
		b.useEnvelope(&p.top, len(p.outlines))
	}
	for i := range p.outlines {
		before := b.merged
		e, reason := b.build(&p.outlines[i])
		if reason != "" { // A rejected event is kept with its envelope, so that counts too.
			b.merged = max(b.merged, before+p.inheritedSize())
		}
		if b.merged > MaxMergedSize {
			return nil, nil, fmt.Errorf("%w: its events come to over %d MiB once each has the envelope's context and integrations", ErrTooLarge, MaxMergedSize>>20)
		}
		if b.Steps != nil && !b.reserve() {
			return nil, nil, ErrNoMemory
		}
		if reason != "" {
			p.rejected = append(p.rejected, Rejection{i, reason, p.outlines[i].raw()})
			continue
		}
		p.events = append(p.events, e)
		if len(b.extra) > 0 {
			p.events = b.appendExtra(p.events, e)
		}
	}
	return p.events, p.rejected, nil
}
