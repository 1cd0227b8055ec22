package ingest

import (
	"errors"
	"io/fs"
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
	// needs is the number behind the last record that holds one of its events.
	needs uint64
}

// accept returns the body of a 200 once the events are safe, or else a refusal.
func (s *Service) accept(sub *submission) ([]byte, *route.Error) {
	if refusal := s.unavailable(); refusal != nil {
		return nil, refusal
	}
	r, refusal := s.take(sub)
	if refusal == nil && s.options.Ack == AckSinks {
		// The events stay in the spool and the window, so a retry waits for the same delivery.
		if err := s.options.Sinks.Await(r.needs, s.options.AckTimeout); err != nil {
			refusal = route.Errorf(http.StatusServiceUnavailable, "sink_timeout", "%v", err)
		}
	}
	return r.reply, refusal
}

func (s *Service) unavailable() *route.Error {
	if len(s.sources) == 0 && !s.options.Loopback {
		return errNoSources
	}
	if s.options.Ack == AckSinks {
		if err := s.options.Sinks.Down(); err != nil {
			return route.Errorf(http.StatusServiceUnavailable, "sink_down", "%v", err)
		}
	}
	return nil
}

// A workspace is the memory that one submission needs besides its buffers.
type workspace struct {
	parser  event.Parser
	arrival event.Arrival
	tags    []tag
}

func (w *workspace) tagsOf(events []event.Event) []tag {
	if w.tags = w.tags[:0]; cap(w.tags) > 4*len(events)+128 {
		w.tags = nil
	}
	for i := range events {
		w.tags = append(w.tags, tagOf(events[i].Source, events[i].ID))
	}
	return w.tags
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

// take reads, checks and spools a submission. It holds no memory once it returns.
func (s *Service) take(sub *submission) (receipt, *route.Error) {
	w := workspaces.Get().(*workspace)
	defer func() { w.parser.Reset(); workspaces.Put(w) }()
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
	tags := w.tagsOf(events)
	if len(rejected) == 0 {
		// Nothing reads the body again. The next request gets its buffer while that is still in the cache.
		s.budget.giveBack(body)
		body = nil
	}
	needs, err := s.spool(events, tags, a.ReceivedAt)
	if err != nil {
		return receipt{}, spoolRefusal(err)
	}
	s.reject(a, key, rejected)
	if len(rejected) > 0 && !parser.IsBatch() {
		return receipt{}, route.Errorf(http.StatusBadRequest, "invalid_event", "%s", rejected[0].Reason)
	}
	return receipt{successReply(len(events), rejected), needs}, nil
}

// spool makes the events durable, less those that are already in the spool.
func (s *Service) spool(events []event.Event, tags []tag, now time.Time) (needs uint64, err error) {
	if len(events) == 0 {
		return 0, nil
	}
	err = s.options.Spool.Append(func(group *spool.Group) {
		s.window.forgetFrom(group.NextSeq())
		s.window.warm(tags)
		for i, t := range tags {
			e := &events[i]
			seq, repeat := s.window.find(&t)
			if repeat {
				e.Line = nil
			} else {
				seq = group.NextSeq()
				s.window.add(seq, &t)
				group.Add(spool.Record{Time: now.UnixMilli(), Tag: t, Data: e.Line})
			}
			needs = max(needs, seq+1)
		}
	})
	if err == nil {
		s.count(events)
	}
	return needs, err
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

func spoolRefusal(err error) *route.Error {
	if errors.Is(err, spool.ErrFull) {
		return route.Errorf(http.StatusServiceUnavailable, "spool_full", "%v", err)
	}
	if inFile, ok := errors.AsType[*fs.PathError](err); ok {
		err = inFile.Err // The path is for the log, and not for clients.
	}
	return route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot store events: %v", err)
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
