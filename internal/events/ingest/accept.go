package ingest

import (
	"errors"
	"net/http"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// An endpoint is what sets one route that takes events apart from the others.
type endpoint struct {
	// eventType is that of the route's one event, or "" if it also takes a batch.
	eventType string
	// direct says that only a user's own device calls the route.
	direct bool
	// signed says that the route takes no write key, and that read finds the source.
	signed bool
	// read leaves the request's JSON in sub.body. With a 400 it leaves what could not be decoded.
	read func(sub *submission, r *route.Request) *route.Error
	// reply answers with the refusal if there is one, and else with the receipt.
	reply func(w *route.Reply, taken receipt, refusal *route.Error)
}

// accept returns a receipt once the request's events are safe, or else a refusal.
func (s *Service) accept(at *endpoint, r *route.Request) (receipt, *route.Error) {
	current := s.settings.Load()
	if refusal := s.unavailable(current); refusal != nil {
		return receipt{}, refusal
	}
	if current.refusesProxy(r) {
		s.refused.add(causeForwarded, Refused{Route: r.Path}, r, errForwarded)
		return receipt{}, errForwarded
	}
	taken, refusal := s.take(current, at, r)
	if refusal != nil {
		return receipt{}, refusal
	}
	if refusal := s.options.Store.Await(taken.end); refusal != nil {
		taken.discard()
		return receipt{}, refusal
	}
	return taken, nil
}

// take gets a request into the spool. Once it returns, only the receipt holds memory.
func (s *Service) take(current *settings, at *endpoint, r *route.Request) (receipt, *route.Error) {
	sub := s.newSubmission(current, at, r)
	defer sub.release()
	taken, refusal := sub.process(r)
	if refusal != nil {
		s.refused.addEvents(r, sub.source, refusal)
	}
	return taken, refusal
}

// process is a request's way into the spool, step by step.
func (sub *submission) process(r *route.Request) (receipt, *route.Error) {
	if refusal := sub.useKeyInHead(r); refusal != nil {
		return receipt{}, refusal
	}
	if refusal := sub.parse(r); refusal != nil {
		return receipt{}, sub.refuseBody(r, refusal)
	}
	if refusal := sub.requireKey(); refusal != nil {
		return receipt{}, refusal
	}
	if refusal := sub.prepare(r); refusal != nil {
		return receipt{}, refusal
	}
	if refusal := sub.store(); refusal != nil {
		return receipt{}, refusal
	}
	return sub.conclude()
}

// prepare makes the records of a body that has been parsed.
func (sub *submission) prepare(r *route.Request) *route.Error {
	if refusal := sub.build(); refusal != nil {
		return refusal
	}
	if refusal := sub.admitSender(r); refusal != nil {
		return refusal
	}
	sub.dropUnwanted()
	if len(sub.events) > 0 {
		sub.makeRecords()
	}
	if len(sub.invalid) == 0 {
		sub.releaseBody() // The next request gets that memory while it is still in the CPU's cache.
	}
	return nil
}

// conclude follows once the records are durable.
func (sub *submission) conclude() (receipt, *route.Error) {
	if sub.pending != nil {
		sub.duplicates = sub.pending.count()
	}
	sub.countByKey()
	if refusal := sub.keepInvalid(); refusal != nil {
		return receipt{}, refusal
	}
	return sub.receipt(), nil
}

// A submission is a request's events on their way in. Each step fills in more of it.
type submission struct {
	service  *Service
	settings *settings
	at       *endpoint
	loan     budget.Loan
	arrival  event.Arrival

	// source is nil until the sender is known, and key unless it is known by one.
	source *source
	key    *writeKey
	// keyText is that key as it was sent.
	keyText string
	// otherKeys has the key of each event that brought another.
	otherKeys []*writeKey
	// passedGate says that the body inflated further than one without a valid key may.
	passedGate bool

	body, lines *budget.Buffer
	events      []event.Event
	invalid     []event.Rejection

	// end is the number behind the last record that holds one of the events.
	end        uint64
	duplicates int
	// accepted counts the valid events, with those that are dropped, and without those that steps add.
	accepted int

	// Neither is taken before it is needed, since it may be large from its last use, and an upload may take long.
	parser  *event.Parser
	pending *pendingEvents
}

// pendingEvents is what a submission keeps of its events while it waits for the sync.
type pendingEvents struct {
	records []spool.Record
	// labels has one for each record.
	labels []countLabel
}

var (
	submissions = sync.Pool{New: func() any { return new(submission) }}
	parsers     = sync.Pool{New: func() any { return new(event.Parser) }}
	pendings    = sync.Pool{New: func() any { return new(pendingEvents) }}
)

func (p *pendingEvents) release() {
	clear(p.records)
	clear(p.labels)
	p.records, p.labels = p.records[:0], p.labels[:0]
	pendings.Put(p)
}

// releaseBody gives back the body and its parser. The events, valid or not, go with them.
func (sub *submission) releaseBody() {
	sub.loan.GiveBack(sub.body)
	if sub.parser != nil {
		sub.parser.Reset()
		parsers.Put(sub.parser)
	}
	sub.body, sub.parser, sub.events, sub.invalid = nil, nil, nil, nil
}

func (s *Service) newSubmission(current *settings, at *endpoint, r *route.Request) *submission {
	sub := submissions.Get().(*submission)
	sub.service, sub.settings, sub.at, sub.loan = s, current, at, s.budget.NewLoan()
	sub.arrival = event.Arrival{
		Type: at.eventType, ClockTolerance: current.ClockTolerance,
		Direct: at.direct || r.Header("Origin") != "", IP: r.Visitor(), UserAgent: r.Header("User-Agent"),
	}
	return sub
}

func (sub *submission) release() {
	if sub.passedGate && sub.source == nil {
		sub.service.inflation.close()
	}
	if sub.pending != nil {
		sub.pending.release()
	}
	sub.releaseBody()
	sub.loan.GiveBack(sub.lines)
	sub.loan.End()
	*sub = submission{}
	submissions.Put(sub)
}

// parse reads the body, and finds its events.
func (sub *submission) parse(r *route.Request) *route.Error {
	refusal := sub.at.read(sub, r)
	sub.arrival.ReceivedAt = time.Now()
	sub.parser = parsers.Get().(*event.Parser)
	if refusal != nil {
		return refusal
	}
	return parseRefusal(sub.parser.ScanWithin(sub.body.Bytes, sub.at.eventType == "", sub.loan.Reserve))
}

// refuseBody keeps a broken body if it has a valid key and is within the limits, and returns what to answer.
func (sub *submission) refuseBody(r *route.Request, refusal *route.Error) *route.Error {
	if unknown := sub.useKeyInBody(); unknown != nil {
		return unknown
	}
	if refusal.Status != http.StatusBadRequest {
		return refusal
	}
	sub.searchForKey(sub.body.Bytes)
	if sub.source == nil {
		return refusal
	}
	sub.invalid = []event.Rejection{{Reason: refusal.Message, Raw: sub.body.Bytes}}
	if overLimit := sub.admitSender(r); overLimit != nil {
		return overLimit
	}
	sub.reject(sub.invalid)
	return refusal
}

// build makes the lines to store, and sets the invalid events apart.
func (sub *submission) build() *route.Error {
	sub.loan.LastStep()
	sub.lines = sub.loan.Borrow(sub.parser.SizeHint(&sub.arrival))
	if sub.lines == nil {
		return errBusy
	}
	if err := sub.buildLines(); err != nil {
		return parseRefusal(err)
	}
	// The size was only a hint.
	if beyond := sub.parser.Overflow(); beyond > 0 && !sub.loan.Reserve(beyond) {
		return errBusy
	}
	return nil
}

// store makes the events durable, less those that are already in the spool.
func (sub *submission) store() (refusal *route.Error) {
	if records := sub.records(); len(records) > 0 {
		sub.end, refusal = sub.service.options.Store.Put(records)
	}
	return refusal
}

func (sub *submission) records() []spool.Record {
	if sub.pending == nil {
		return nil
	}
	return sub.pending.records
}

func (sub *submission) makeRecords() {
	p := pendings.Get().(*pendingEvents)
	if cap(p.records) > 4*len(sub.events)+128 {
		*p = pendingEvents{}
	}
	received := sub.arrival.ReceivedAt.UnixMilli()
	from := sub.source
	for i := range sub.events {
		e := &sub.events[i]
		if e.Source != from.Name {
			from = sub.settings.byName[e.Source]
		}
		p.records = append(p.records, spool.Record{Time: received, Tag: store.TagOf(e.Source, e.ID), Data: e.Line})
		p.labels = append(p.labels, countLabel{from, e.TimeUnreadable, e.Fate == event.Blocked, e.IsExtra})
	}
	sub.pending = p
}

// keepInvalid keeps the invalid events, and refuses a request whose lone event is one.
func (sub *submission) keepInvalid() *route.Error {
	if len(sub.invalid) == 0 {
		return nil
	}
	sub.reject(sub.invalid)
	if sub.parser.IsBatch() {
		return nil
	}
	return route.Errorf(http.StatusBadRequest, "invalid_event", "%s", sub.invalid[0].Reason)
}

// reject counts and keeps what a submission with a valid key could not store.
func (sub *submission) reject(invalid []event.Rejection) {
	sub.source.counters.rejected.Add(float64(len(invalid)))
	sub.service.options.Rejected.Add(&rejected.Request{
		ReceivedAt: sub.arrival.ReceivedAt, SourceName: sub.source.Name, Type: sub.arrival.Type,
		Envelope: sub.parser.Envelope(), Invalid: invalid, Hide: sub.rejectedHider(),
		IsKey: func(text string) bool { return text == sub.keyText || text != "" && sub.settings.byKey[text] != nil },
	})
}

func parseRefusal(err error) *route.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, event.ErrNoMemory):
		return errBusy
	case errors.Is(err, event.ErrTooLarge):
		return route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "%v", err)
	}
	return invalidBody("%v", err)
}
