package event

import (
	"bytes"
	"fmt"
	"math/bits"
	"net/netip"
	"slices"
	"time"

	"github.com/google/uuid"
)

// Types are the kinds of event.
var Types = []string{"track", "identify", "page", "screen", "group", "alias"}

// An Arrival is what the server knows about a request besides its body.
type Arrival struct {
	ReceivedAt time.Time
	// Type is the route's, or "".
	Type   string
	Source string
	// SourceOf is set if the write key came from the body. Events that bring their own key then go
	// to that key's source.
	SourceOf       func(key string) (source string, ok bool)
	ClockTolerance time.Duration
	// Direct says that the request came from the user's own device, so that IP and UserAgent are theirs.
	Direct    bool
	IP        netip.Addr
	UserAgent string
	// Steps, if set, has the last word on each valid event.
	Steps Steps
	// NewID, if set, gives the messageId of each event that has none, by which a repeat is then known.
	NewID func() []byte
}

// Steps are what an event passes once its line is built.
type Steps interface {
	// Run may set e.Fate, put another line in e.Line, and return the lines of more events. Those are
	// the caller's to keep, while e.Line need not last beyond the next call.
	Run(e *Event, ids IDs) (extra [][]byte)
	// Reserve is asked for the memory that the events take beyond their buffer, as the steps make them.
	Reserve(bytes int) bool
}

var (
	reasonTooLarge = fmt.Sprintf("the event is over %d KiB as stored", MaxEventSize>>10)
	reasonTooDeep  = fmt.Sprintf("the event nests deeper than %d levels", MaxDepth)
)

// A builder writes the lines of one request. It copies each event as it came, less the members that
// change, and then appends those.
type builder struct {
	*Arrival
	envelope
	out    []byte
	merged int // bytes built, those of events that turned out too large included
	// room is the memory that the lines may take, and extraSize what the events outside out have of it.
	room, extraSize int
	stamp           [len(timeLayout)]byte
	scanner         scanner
	scratch         []byte
	// event is here so that it need not be allocated for Steps.
	event   Event
	extra   [][]byte
	cleaned outline
	memos   memos
}

// memos last from one request to the next.
type memos struct {
	library libraryMemo
	// given is for the client's time, and corrected for the stored one.
	given, corrected minuteMemo
}

func (b *builder) begin(buffer []byte, a *Arrival) {
	b.out, b.Arrival, b.room, b.extraSize = buffer, a, cap(buffer), 0
	appendTime(b.stamp[:0], a.ReceivedAt.UnixMilli())
}

// A fieldSet has a bit for each field.
type fieldSet uint32

func (s fieldSet) has(f field) bool { return s>>f&1 != 0 }

const alwaysRewritten fieldSet = 1<<fieldReceivedAt | 1<<fieldSourceName | 1<<fieldTimestamp | 1<<fieldOriginalTimestamp | 1<<fieldWriteKey | 1<<fieldBlocked

var idFields = [...]field{fieldUserID, fieldAnonymousID, fieldGroupID, fieldPreviousID}

// build returns the event, or why it is invalid.
func (b *builder) build(o *outline) (e Event, reason string) {
	if o.raw().kind() != '{' {
		return e, "the event is not a JSON object"
	}
	if b.fault != "" {
		return e, b.fault
	}
	if o.flaws&^notes != 0 {
		o, reason = b.clean(o)
		if reason != "" {
			return e, reason
		}
	}
	eventType, reason := b.validate(o)
	if reason != "" {
		return e, reason
	}
	source, rewritten, ok := b.sourceOf(o)
	if !ok {
		return e, "the event has a write key of its own, which is unknown"
	}

	rewritten |= b.changes(o, eventType)
	start := len(b.out)
	b.copyExcept(o, rewritten)
	e.ID = b.appendIdentity(o, rewritten, eventType)
	b.appendInherited(o, rewritten)
	e.TimeUnreadable = !b.appendTimes(o)
	b.out = append(append(append(b.out, `"sourceName":"`...), source...), `"}`...)

	e.Line, e.Source = b.out[start:], source
	if b.Steps != nil {
		b.event = e
		b.extra = b.Steps.Run(&b.event, o.ids())
		for _, line := range b.extra {
			b.merged += len(line)
			b.extraSize += len(line) + memoryPerEvent
		}
		b.out = append(b.out[:start], b.event.Line...)
		e.Line, e.Fate = b.out[start:], b.event.Fate
	}
	b.merged += len(e.Line)
	if len(e.Line) > MaxEventSize || e.Fate == TooLarge {
		b.out = b.out[:start]
		return e, reasonTooLarge
	}
	if o == &b.cleaned {
		e.ID = bytes.Clone(e.ID) // out of the scratch buffer
	}
	return e, ""
}

// overflow is the memory that the events take beyond their room, if it is above zero.
func (b *builder) overflow() int { return len(b.out) + b.extraSize - b.room }

// reserve reports whether there is memory for what the steps have made so far. They can make a hundred
// times what was sent, and many requests may be under way, so this cannot wait for the last event.
func (b *builder) reserve() bool {
	more := b.overflow()
	if more <= 0 {
		return true
	}
	b.room += more
	return b.Steps.Reserve(more)
}

// appendExtra appends the events that the steps have made from the last one built.
func (b *builder) appendExtra(events []Event, first Event) []Event {
	for _, line := range b.extra {
		e := Event{Line: line, Source: first.Source, IsExtra: true}
		if first.ID != nil {
			_, e.ID = Line(e.Line).Identity()
		}
		events = append(events, e)
	}
	return events
}

// reason says why a value with these flaws cannot be stored, or is "".
func (f flaws) reason() string {
	switch {
	case f&notUTF8 != 0:
		return "the event is not valid UTF-8"
	case f&tooDeep != 0:
		return reasonTooDeep
	}
	return ""
}

func (b *builder) clean(o *outline) (_ *outline, reason string) {
	if reason := o.flaws.reason(); reason != "" {
		return nil, reason
	}
	b.scanner.b = clean(&b.scratch, o.raw(), o.flaws)
	if b.scanner.b == nil {
		return nil, reasonTooLarge
	}
	b.cleaned = outline{}
	b.scanner.outline(0, &b.cleaned, nil)
	return &b.cleaned, ""
}

func (b *builder) validate(o *outline) (eventType, reason string) {
	named := len(o.get(fieldEvent).text()) > 0
	switch given := o.get(fieldType); {
	case given.kind() != 0 && string(given) != `""`:
		text := given.text()
		i := slices.IndexFunc(Types, func(t string) bool { return len(t) == len(text) && bytes.EqualFold([]byte(t), text) })
		if i < 0 {
			return "", fmt.Sprintf("the type %.40s is not one of track, identify, page, screen, group and alias", []byte(given))
		}
		eventType = Types[i]
	case b.Type != "":
		eventType = b.Type
	case named && b.events == 0:
		eventType = "track"
	default:
		return "", `the event has no "type"`
	}
	if len(o.get(fieldUserID).text()) == 0 && len(o.get(fieldAnonymousID).text()) == 0 {
		return "", `the event has neither a "userId" nor an "anonymousId" that is text or a number`
	}
	if eventType == "track" && !named {
		return "", `a track needs an "event" name`
	}
	return eventType, ""
}

// sourceOf also returns appId as a field to drop, if that is what served as the key.
func (b *builder) sourceOf(o *outline) (source string, dropped fieldSet, ok bool) {
	if b.SourceOf == nil || b.hasWriteKey {
		return b.Source, 0, true
	}
	if key := o.get(fieldWriteKey).text(); len(key) > 0 {
		source, ok = b.SourceOf(string(key))
		return source, 0, ok
	}
	if key := o.get(fieldAppID).text(); len(key) > 0 && (len(b.appID) == 0 || bytes.Equal(key, b.appID)) {
		// Beside a key from elsewhere in the batch, an unknown appId is just a field.
		source, ok = b.SourceOf(string(key))
		if ok {
			return source, 1 << fieldAppID, true
		}
	}
	return b.Source, 0, true
}

// changes returns the fields that are not stored as they came.
func (b *builder) changes(o *outline, eventType string) fieldSet {
	set := alwaysRewritten
	if given := o.get(fieldType); len(given) < 2 || string(given[1:len(given)-1]) != eventType {
		set |= 1 << fieldType
	}
	if id := o.get(fieldMessageID); id.kind() != '"' || len(id) == 2 {
		set |= 1 << fieldMessageID
	}
	for _, f := range idFields {
		if o.get(f).kind() == '0' {
			set |= 1 << f
		}
	}
	return set | b.inherits(o)
}

// copyExcept opens the line with the event's other members, each followed by a comma.
func (b *builder) copyExcept(o *outline, rewritten fieldSet) {
	var cuts [fieldCount]span
	n := 0
	for set := rewritten; set != 0; set &= set - 1 {
		if m := o.members[bits.TrailingZeros32(uint32(set))]; m.end > 0 {
			i := n
			n++
			for ; i > 0 && cuts[i-1].start > m.key; i-- {
				cuts[i] = cuts[i-1]
			}
			cuts[i] = span{m.key, m.end + 1} // with the comma or brace behind it
		}
	}
	out, from := b.out, o.whole.start
	for _, cut := range cuts[:n] {
		out, from = append(out, o.b[from:cut.start]...), cut.end
	}
	if from < o.whole.end {
		out = append(append(out, o.b[from:o.whole.end-1]...), ',')
	}
	b.out = out
}

// appendIdentity appends the type and the ids that changed, and returns the client's messageId.
func (b *builder) appendIdentity(o *outline, rewritten fieldSet, eventType string) []byte {
	if rewritten.has(fieldType) {
		b.out = append(append(append(b.out, `"type":"`...), eventType...), `",`...)
	}
	for _, f := range idFields {
		if m := o.members[f]; rewritten.has(f) {
			b.out = append(appendQuoted(append(b.out, o.b[m.key:m.value]...), o.get(f)), ',')
		}
	}
	id := o.get(fieldMessageID)
	if rewritten.has(fieldMessageID) {
		b.out = append(b.out, `"messageId":`...)
		if kind := id.kind(); kind == 0 || kind == '"' {
			if b.NewID != nil {
				made := b.NewID()
				b.out = append(appendQuoted(b.out, made), ',')
				return made
			}
			b.out = append(appendQuoted(b.out, uuid.NewString()), ',')
			return nil
		}
		// The likes of true or {} are kept as text too, but identify nothing.
		b.out = append(appendQuoted(b.out, id), ',')
	}
	return id.text()
}

func (b *builder) appendMember(key string, v []byte) {
	b.out = append(append(append(b.out, key...), v...), ',')
}
