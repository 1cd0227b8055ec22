package ingest

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// A Message is a record that an input has read: a line that another node has stored, or else what a
// request could have had as its body.
type Message struct {
	Value     []byte
	Time      time.Time
	Topic     string
	Partition int32
	Offset    int64
}

// A Feed is the way into the spool for an input's messages. One goroutine uses it: Begin, Add until
// IsFull, and Store.
type Feed struct {
	service  *Service
	settings *settings
	erased   *erased.List
	source   *source
	began    time.Time

	lines   []byte
	pending pendingEvents
	invalid []rejected.Request
	// dropped counts events by their fate.
	dropped [event.TooLarge]int

	past   event.Past
	parser event.Parser
	built  [16 << 10]byte // room for most messages' lines
	roomy  [4 << 10]byte
	event  step.Event
	// chain is for the events of the source chainFor, which the next mostly has too.
	chain    step.Chain
	chainFor string
}

// feedSize is the size of lines at which a Feed is full.
const feedSize = 1 << 20

// NewFeed returns a feed that keeps its memory from one use to the next.
func (s *Service) NewFeed() *Feed { return &Feed{service: s} }

// Begin takes up the present settings and list of erased ids. It fails once a reload has removed the source.
func (f *Feed) Begin(source string) error {
	f.began = time.Now() // before the list is read: see [step.Erasure]
	f.settings, f.erased, f.chainFor = f.service.settings.Load(), f.service.options.Erased.List(), ""
	f.source = f.settings.byName[source]
	if f.source == nil {
		return fmt.Errorf("the source %s is not in the settings", source)
	}
	if cap(f.lines) > 4*feedSize {
		f.lines = nil
	}
	f.lines, f.invalid, f.dropped = f.lines[:0], nil, [event.TooLarge]int{}
	clear(f.pending.records)
	f.pending.records, f.pending.labels = f.pending.records[:0], f.pending.labels[:0]
	return nil
}

// IsFull reports whether it is time for Store.
func (f *Feed) IsFull() bool { return len(f.lines) >= feedSize || len(f.invalid) >= event.MaxEvents }

// Add takes a message, whose Value must last until Store.
func (f *Feed) Add(m *Message) {
	if len(m.Value) > event.MaxBodySize {
		f.reject(m, nil, event.Rejection{Reason: fmt.Sprintf("the record is over %d MiB", event.MaxBodySize>>20), Raw: m.Value[:feedSize]})
		return
	}
	text := bytes.TrimSpace(m.Value)
	if len(text) <= len(f.roomy) { // The scanner is faster where it may read on behind the text.
		text = append(f.roomy[:0], text...)
	}
	if end, ok := f.past.Scan(text); ok && end == len(text) {
		if facts, reason := f.past.Check(); reason == "" && facts.Stored && facts.BadReceivedAt == "" {
			if reason := f.addStored(text, &facts); reason != "" {
				f.reject(m, nil, event.Rejection{Reason: reason, Raw: m.Value})
			}
			return
		}
	}
	f.addSent(m)
}

// addStored keeps the event's ids, source and times. It has met the steps and the plan, and stays blocked if
// they blocked it, since this node need not have the same. It returns why the event is invalid, or "".
func (f *Feed) addStored(text event.Line, facts *event.Facts) (reason string) {
	if string(facts.Source) != f.chainFor {
		if !config.IsName(string(facts.Source)) {
			return "the sourceName is not 1 to 64 letters, digits, dots, dashes or underscores"
		}
		f.useChain(string(facts.Source))
	}
	if facts.ReceivedAt.Unix() < 0 || facts.ReceivedAt.After(f.began.Add(maxClockLead)) {
		return "the receivedAt is before 1970, or over a year ahead"
	}
	start := len(f.lines)
	lines, reason := f.past.AppendStored(f.lines, facts)
	if reason != "" {
		return reason
	}
	e := &f.event
	e.Reset(lines[start:], facts.ReceivedAt.UnixMilli())
	e.MayBeHashed, e.SkipsSteps = true, true
	switch fate := fates[f.chain.Run(e)]; {
	case fate == event.TooLarge:
		return "the event is too large once its values are hashed"
	case fate != event.Passed:
		f.dropped[fate]++
		return ""
	case facts.Blocked:
		lines = slices.Clone(e.Line).AppendBlocked(lines[:start], text.BlockReason())
	case &e.Line[0] != &lines[start]:
		lines = append(lines[:start], e.Line...)
	}
	f.lines = lines
	f.keep(lines[start:], facts.ReceivedAt, store.Forwarded(store.TagOf(f.chainFor, facts.ID)), countLabel{isBlocked: facts.Blocked})
	return ""
}

// maxClockLead keeps a made-up time from sinks that have no place for it.
const maxClockLead = 365 * 24 * time.Hour

// addSent takes a message as a request of the input's source. That arrived when the record was made, so
// reading it late corrects no clock, and reading it again gives the same events.
func (f *Feed) addSent(m *Message) {
	defer f.parser.Reset()
	made := 0
	arrival := event.Arrival{
		ReceivedAt: m.Time, Source: f.source.Name, ClockTolerance: f.settings.ClockTolerance,
		NewID: func() []byte {
			// The time tells it from the record at the same place in a topic that was made again.
			id := fmt.Appendf(nil, "%s-%d-%d-%d", m.Topic, m.Partition, m.Offset, max(0, m.Time.UnixMilli()))
			if made++; made > 1 {
				id = fmt.Appendf(id, "-%d", made)
			}
			return id
		},
	}
	if m.Time.Unix() <= 0 || m.Time.After(f.began) {
		arrival.ReceivedAt = f.began
	}
	if f.useChain(f.source.Name); !f.chain.IsEmpty() {
		arrival.Steps = &feedSteps{Feed: f, receivedAt: arrival.ReceivedAt.UnixMilli()}
	}

	var events []event.Event
	var invalid []event.Rejection
	err := f.parser.Scan(m.Value, true)
	if err == nil {
		events, invalid, err = f.parser.Build(f.built[:0], &arrival)
	}
	if err != nil {
		f.reject(m, nil, event.Rejection{Reason: err.Error(), Raw: m.Value})
		return
	}
	for _, e := range events {
		if e.Fate != event.Passed && e.Fate != event.Blocked {
			f.dropped[e.Fate]++
			continue
		}
		start := len(f.lines)
		f.lines = append(f.lines, e.Line...)
		label := countLabel{timeUnreadable: e.TimeUnreadable, isBlocked: e.Fate == event.Blocked, isExtra: e.IsExtra}
		f.keep(f.lines[start:], arrival.ReceivedAt, store.TagOf(e.Source, e.ID), label)
	}
	if len(invalid) > 0 {
		f.reject(m, bytes.Clone(f.parser.Envelope()), invalid...)
	}
}

func (f *Feed) useChain(source string) {
	if source != f.chainFor {
		f.chainFor, f.chain = source, f.settings.Chain(source, f.erased)
	}
}

// feedSteps runs the chain for one message. The parser limits what it may make.
type feedSteps struct {
	*Feed
	receivedAt int64
}

func (s *feedSteps) Run(e *event.Event, ids event.IDs) (extra [][]byte) {
	return runChain(s.chain, &s.event, e, ids, s.receivedAt)
}

func (*feedSteps) Reserve(int) bool { return true }

func (f *Feed) keep(line []byte, receivedAt time.Time, tag [16]byte, label countLabel) {
	// By a clock that is ahead, the event would seem to have been checked against a later list of erased
	// ids. The hour stays, since an archive files the event under it.
	if receivedAt.After(f.began) && receivedAt.Truncate(time.Hour).Before(f.began) {
		receivedAt = f.began
	}
	label.source = f.source
	f.pending.records = append(f.pending.records, spool.Record{Time: receivedAt.UnixMilli(), Tag: tag, Data: line})
	f.pending.labels = append(f.pending.labels, label)
}

func (f *Feed) reject(m *Message, envelope []byte, invalid ...event.Rejection) {
	invalid = slices.Clone(invalid)
	for i := range invalid {
		invalid[i].Reason += fmt.Sprintf(" (topic %s, partition %d, offset %d)", m.Topic, m.Partition, m.Offset)
	}
	request := rejected.Request{
		ReceivedAt: f.began, SourceName: f.source.Name, Envelope: envelope, Invalid: invalid,
		IsKey: func(text string) bool { return f.settings.byKey[text] != nil },
	}
	// What claims to be another node's line may be under any source's rules.
	if claimed := event.Line(m.Value).Source(); claimed != f.source.Name && f.settings.hidesMore(claimed) {
		request.Hide = withholdAll
	} else {
		request.Hide = f.settings.hiderFor(f.source.Name)
	}
	f.invalid = append(f.invalid, request)
}

// Store puts the events with put, and then counts them and keeps the rejections. It returns put's result,
// and how many messages had something invalid. After an error nothing has been counted or kept.
func (f *Feed) Store(put func([]spool.Record) (end uint64, err error)) (end uint64, invalid int, err error) {
	if len(f.pending.records) > 0 {
		if end, err = put(f.pending.records); err != nil {
			return 0, 0, err
		}
	}
	f.pending.count()
	counters := &f.source.counters
	counters.erased.Add(float64(f.dropped[event.Erased]))
	counters.discarded.Add(float64(f.dropped[event.Discarded]))
	for i := range f.invalid {
		counters.rejected.Add(float64(len(f.invalid[i].Invalid)))
		f.service.options.Rejected.Add(&f.invalid[i])
	}
	invalid, f.invalid = len(f.invalid), nil
	return end, invalid, nil
}
