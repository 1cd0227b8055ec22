package event

import (
	"bytes"
	"fmt"
	"sync"
	"time"
)

// A Past reads events that were received before, here or elsewhere, and so bring their own times
// and source. Use [Past.Scan], [Past.Check] and [Past.AppendStored] in turn. What they return lasts
// until the next Scan.
type Past struct {
	scanner scanner
	top     outline
	builder builder
	arrival Arrival
	// checked is top, or its cleaned copy.
	checked *outline
}

// Scan reads the JSON value at the start of text, and returns where it ends. If there is none, it
// returns where the mistake is, which for a value that is cut short is at or near the end of text.
func (p *Past) Scan(text []byte) (end int, ok bool) {
	p.scanner = scanner{b: text, keys: p.scanner.keys[:0], marks: p.scanner.marks}
	// The text may go on with many more events, so only what is likely to be the first is marked.
	const longestMarked = 4 << 10
	firstLine, _, _ := bytes.Cut(text[:min(len(text), longestMarked)], []byte("\n"))
	p.scanner.marks.fill(text[:len(firstLine)])
	p.top = outline{}
	end = p.scanner.outline(0, &p.top, nil)
	if end < 0 {
		return ^end, false
	}
	return end, true
}

// IsBatch reports whether the value is an envelope around events.
func (p *Past) IsBatch() bool {
	isEvent := p.top.get(fieldEvent).kind() != 0 || p.HasUser() && p.top.get(fieldType).kind() != 0
	return p.top.get(fieldBatch).kind() == '[' && !isEvent
}

// HasUser reports whether the value has a userId or an anonymousId, as every valid event does.
func (p *Past) HasUser() bool {
	return p.top.get(fieldUserID).kind() != 0 || p.top.get(fieldAnonymousID).kind() != 0
}

// Facts are what a valid event says of itself.
type Facts struct {
	Type string
	// ID and Source are empty if the event has none.
	ID, Source []byte
	// Timestamp is the event's own, or is worked out from its other times. ReceivedAt is its own, or
	// else Timestamp. Neither has a meaning unless HasTime.
	Timestamp, ReceivedAt time.Time
	HasTime, HasTimestamp bool
	// DatedBySentAt says that sentAt is the only time that it has.
	DatedBySentAt bool
	// BadReceivedAt says why a receivedAt that it has was not used.
	BadReceivedAt string
	// Stored says that it has all that Hotpath gives an event, in the form in which Hotpath does.
	Stored bool
	// Blocked says that it has the mark of a blocked event, which AppendStored leaves out.
	Blocked bool
}

// Check applies intake's rules to the scanned value. It returns why it is invalid, or "".
func (p *Past) Check() (f Facts, reason string) {
	b, o := &p.builder, &p.top
	b.Arrival = &p.arrival
	if o.raw().kind() != '{' {
		return f, "the event is not a JSON object"
	}
	if o.flaws&^notes != 0 {
		b.scanner.keys = b.scanner.keys[:0]
		o, reason = b.clean(o)
		if reason != "" {
			return f, reason
		}
	}
	p.checked = o
	f.Type, reason = b.validate(o)
	if reason != "" {
		return f, reason
	}
	f.ID = o.get(fieldMessageID).text()
	f.Source = o.get(fieldSourceName).text()
	f.Stored = len(f.ID) > 0 && len(f.Source) > 0 && isStoredTime(o.get(fieldTimestamp)) && isStoredTime(o.get(fieldReceivedAt))
	f.Blocked = o.get(fieldBlocked).kind() != 0
	reason = f.readTimes(o)
	return f, reason
}

func isStoredTime(v value) bool { return len(v) == len(timeLayout)+2 && v[len(v)-2] == 'Z' }

// isGiven is false also for the zero time of Go and C#, which exporters write for one that is not set.
func isGiven(v value) bool {
	return v.kind() != 0 && string(v) != `""` && !bytes.HasPrefix(v, []byte(`"0001-01-01`))
}

func unreadableTime(key string, v value) string {
	return fmt.Sprintf("the %s %.40s cannot be read; write it like 2026-03-01T09:00:00Z", key, []byte(v))
}

func (f *Facts) readTimes(o *outline) (reason string) {
	received, hasReceived := readTime(o.get(fieldReceivedAt))
	if !hasReceived && isGiven(o.get(fieldReceivedAt)) {
		f.BadReceivedAt = unreadableTime("receivedAt", o.get(fieldReceivedAt))
	}
	hasReceived = hasReceived && received > 0 // Others write 0.

	var timestamp int64
	timestamp, f.HasTimestamp = readTime(o.get(fieldTimestamp))
	switch {
	case f.HasTimestamp:
		f.HasTime = true
	case isGiven(o.get(fieldTimestamp)):
		return unreadableTime("timestamp", o.get(fieldTimestamp))
	case hasReceived:
		timestamp, f.HasTime = correctedTime(o, received), true
	case f.BadReceivedAt != "":
		return f.BadReceivedAt
	case isGiven(o.get(fieldOriginalTimestamp)):
		timestamp, f.HasTime = readTime(o.get(fieldOriginalTimestamp))
		if !f.HasTime {
			return unreadableTime("originalTimestamp", o.get(fieldOriginalTimestamp))
		}
	default:
		timestamp, f.HasTime = readTime(o.get(fieldSentAt))
		f.HasTime = f.HasTime && timestamp > 0
		f.DatedBySentAt = f.HasTime
	}
	if !hasReceived {
		received = timestamp
	}
	f.Timestamp, f.ReceivedAt = time.UnixMilli(timestamp).UTC(), time.UnixMilli(received).UTC()
	return ""
}

// correctedTime is when an event happened by the server's clock. The device's clock is trusted only
// for how long the event waited before it was sent.
func correctedTime(o *outline, received int64) int64 {
	original, hasOriginal := readTime(o.get(fieldOriginalTimestamp))
	sent, hasSent := readTime(o.get(fieldSentAt))
	corrected := received - (sent - original)
	if !hasOriginal || !hasSent || isUnset(sent) || !inRange(corrected) {
		return received
	}
	return corrected
}

// AppendStored appends the checked event in the stored form, with the id, source and times in f.
// It returns why that cannot be stored, or "". A line that Hotpath stored comes out byte for byte.
func (p *Past) AppendStored(buffer []byte, f *Facts) (_ Line, reason string) {
	b, o := &p.builder, p.checked
	const kept fieldSet = 1<<fieldOriginalTimestamp | 1<<fieldContext | 1<<fieldIntegrations | 1<<fieldSentAt
	rewritten := b.changes(o, f.Type) &^ kept
	if !bytes.Equal(o.get(fieldMessageID).text(), f.ID) {
		rewritten |= 1 << fieldMessageID
	}
	b.out = buffer
	b.copyExcept(o, rewritten)
	b.appendIdentity(o, rewritten&^(1<<fieldMessageID), f.Type)

	out := b.out
	if rewritten.has(fieldMessageID) {
		out = append(out, `"messageId":`...)
		out = appendQuoted(out, f.ID)
		out = append(out, ',')
	}
	out = append(out, `"timestamp":"`...)
	out = appendTime(out, f.Timestamp.UnixMilli())
	out = append(out, `","receivedAt":"`...)
	out = appendTime(out, f.ReceivedAt.UnixMilli())
	out = append(out, `","sourceName":`...)
	out = appendQuoted(out, f.Source)
	out = append(out, '}')
	if len(out)-len(buffer) > MaxEventSize {
		return buffer, reasonTooLarge
	}
	return out, ""
}

var pastReaders = sync.Pool{New: func() any { return new(Past) }}

// Identity returns the line's sourceName and messageId, which may share its memory. Both are empty
// for a line that is not JSON.
func (l Line) Identity() (source, id []byte) {
	p := pastReaders.Get().(*Past)
	defer pastReaders.Put(p)
	if _, ok := p.Scan(l); !ok {
		return nil, nil
	}
	return p.top.get(fieldSourceName).text(), p.top.get(fieldMessageID).text()
}
