package ingest

import (
	"errors"
	"net/http"
	"strconv"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A submission is a request's events on their way in.
type submission struct {
	arrival event.Arrival
	// key is the write key from outside the body, or "".
	key        string
	mayBeBatch bool
	// body returns a 400 together with what could not be decoded.
	body func() (*buffer, *route.Error)
}

// A receipt is what became of a submission that was taken.
type receipt struct {
	reply []byte
	// end is the number behind the last record that holds one of its events.
	end uint64
}

// accept returns the body of a 200 once the events are safe, or else a refusal.
func (s *Service) accept(sub *submission) ([]byte, *route.Error) {
	if refusal := s.unavailable(); refusal != nil {
		return nil, refusal
	}
	r, refusal := s.take(sub)
	if refusal == nil {
		refusal = s.options.Store.Await(r.end)
	}
	return r.reply, refusal
}

func (s *Service) unavailable() *route.Error {
	if len(s.sources) == 0 && !s.options.Loopback {
		return errNoSources
	}
	return s.options.Store.Down()
}

// A workspace is the memory that one submission needs besides its buffers.
type workspace struct {
	parser  event.Parser
	arrival event.Arrival
	records []spool.Record
}

func (w *workspace) recordsOf(events []event.Event, received time.Time) []spool.Record {
	if cap(w.records) > 4*len(events)+128 {
		w.records = nil
	}
	for i := range events {
		e := &events[i]
		w.records = append(w.records, spool.Record{Time: received.UnixMilli(), Tag: tagOf(e.Source, e.ID), Data: e.Line})
	}
	return w.records
}

// release lets go of the request's memory, and returns the workspace to its pool.
func (w *workspace) release() {
	w.parser.Reset()
	clear(w.records)
	w.records = w.records[:0]
	workspaces.Put(w)
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// take reads, checks and spools a submission. It holds no memory once it returns.
func (s *Service) take(sub *submission) (receipt, *route.Error) {
	w := workspaces.Get().(*workspace)
	defer w.release()
	w.arrival = sub.arrival
	parser, a, key := &w.parser, &w.arrival, sub.key

	var unauthorized *route.Error
	if a.Source, unauthorized = s.authenticate(key); unauthorized == errUnknownKey {
		return receipt{}, unauthorized
	}
	body, refusal := sub.body()
	defer func() { s.budget.giveBack(body) }()
	a.ReceivedAt, a.ClockTolerance = time.Now(), s.options.ClockTolerance
	if refusal == nil {
		refusal = parseRefusal(parser.Scan(body.bytes, sub.mayBeBatch))
	}
	if key == "" {
		key, a.SourceOf = parser.WriteKey(), s.sourceOf
		a.Source, unauthorized = s.authenticate(key)
	}
	switch {
	case refusal == nil && unauthorized != nil, unauthorized == errUnknownKey:
		return receipt{}, unauthorized
	case refusal != nil:
		if unauthorized == nil && refusal.Status == http.StatusBadRequest {
			s.reject(a, key, []event.Rejection{{Reason: refusal.Message, Raw: body.bytes}})
		}
		return receipt{}, refusal
	}

	lines := s.budget.borrow(parser.SizeHint(a))
	if lines == nil {
		return receipt{}, errBusy
	}
	defer s.budget.giveBack(lines)
	events, rejected, err := parser.Build(lines.bytes, a)
	if err != nil {
		return receipt{}, parseRefusal(err)
	}
	records := w.recordsOf(events, a.ReceivedAt)
	if len(rejected) == 0 {
		// Nothing reads the body again. The next request gets its buffer while that is still in the cache.
		s.budget.giveBack(body)
		body = nil
	}
	end, refusal := s.store(events, records)
	if refusal != nil {
		return receipt{}, refusal
	}
	s.reject(a, key, rejected)
	if len(rejected) > 0 && !parser.IsBatch() {
		return receipt{}, route.Errorf(http.StatusBadRequest, "invalid_event", "%s", rejected[0].Reason)
	}
	return receipt{successReply(len(events), rejected), end}, nil
}

// store makes the events durable, less those that are already in the spool.
func (s *Service) store(events []event.Event, records []spool.Record) (end uint64, refusal *route.Error) {
	if len(records) == 0 {
		return 0, nil
	}
	end, refusal = s.options.Store.Put(records)
	if refusal == nil {
		s.count(events, records)
	}
	return end, refusal
}

func parseRefusal(err error) *route.Error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, event.ErrTooLarge):
		return route.Errorf(http.StatusRequestEntityTooLarge, "too_large", "%v", err)
	}
	return invalidBody("%v", err)
}

var acceptedOne = []byte(`{"success":true,"accepted":1,"rejected":[]}`)

func successReply(accepted int, rejected []event.Rejection) []byte {
	if accepted == 1 && len(rejected) == 0 {
		return acceptedOne
	}
	b := strconv.AppendInt(append(make([]byte, 0, 64), `{"success":true,"accepted":`...), int64(accepted), 10)
	if len(rejected) == 0 {
		return append(b, `,"rejected":[]}`...)
	}
	return append(append(append(b, `,"rejected":`...), route.Marshal(rejected)...), '}')
}
