package ingest

import (
	"sync"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// maxAttemptedLines is how much an attempt may build. Each event of a batch gets the envelope's context, so
// a small body can make megabytes.
const maxAttemptedLines = 256 << 10

// attempt takes the steps of accept that only compute, and leaves the rest to a round.
func (s *Service) attempt(at *endpoint) route.Attempt {
	return func(w *route.Reply, r *route.Request) bool {
		current := s.settings.Load()
		// A small body may inflate to megabytes, and a request waits for memory when that is short.
		if current.stepsMayWait || r.Header("Content-Encoding") != "" || !s.budget.IsAmple() {
			return false
		}
		if s.lacksSources(current) || current.refusesProxy(r) {
			return false
		}
		sub := s.newSubmission(current, at, r)
		defer func() {
			if w.Postponed.To == nil {
				sub.release()
			}
		}()
		sub.loan.NeverWait()
		if !sub.readsCleanly(r) {
			return false // A broken body is written to the disk.
		}
		if sub.parser.SizeHint(&sub.arrival) > maxAttemptedLines {
			return false
		}
		if refusal := sub.prepare(r); refusal != nil {
			s.refused.addEvents(r, sub.source, refusal)
			at.reply(w, receipt{}, refusal)
			return true
		}
		w.Postponed = route.Postponed{To: rounds{s}, Work: sub, Alone: sub.waitsAlone()}
		return true
	}
}

// readsCleanly is read without a trace of any refusal.
func (sub *submission) readsCleanly(r *route.Request) bool {
	return sub.useKeyInHead(r) == nil && sub.parse(r) == nil && sub.requireKey() == nil
}

// waitsAlone reports whether there is more to wait for than the sync: sinks, whose refusal may be for
// this request alone, or the log of rejected events.
func (sub *submission) waitsAlone() bool { return sub.settings.Ack == AckSinks || len(sub.invalid) > 0 }

// rounds store the events of many requests with one Put.
type rounds struct{ service *Service }

// A round is the working memory of one.
type round struct {
	records  []spool.Record
	outcomes []outcome
}

type outcome struct {
	at      *endpoint
	taken   receipt
	refusal *route.Error
}

var spareRounds = sync.Pool{New: func() any { return new(round) }}

func submissionOf(w *route.Reply) *submission { return w.Postponed.Work.(*submission) }

// Complete implements route.Completer.
func (c rounds) Complete(replies []*route.Reply) {
	r := spareRounds.Get().(*round)
	defer r.release()
	ticket := r.store(c.service, replies)
	var unsafe *route.Error
	if ticket != 0 {
		unsafe = c.service.options.Store.Await(ticket)
	}
	for i, o := range r.outcomes {
		if o.refusal == nil && unsafe != nil {
			o.taken.discard()
			o.taken, o.refusal = receipt{}, unsafe
		}
		o.at.reply(replies[i], o.taken, o.refusal)
	}
}

// store gives each submission its outcome, and releases it.
func (r *round) store(s *Service, replies []*route.Reply) (ticket uint64) {
	defer func() {
		for _, w := range replies {
			submissionOf(w).release()
		}
	}()
	for _, w := range replies {
		r.records = append(r.records, submissionOf(w).records()...)
	}
	down := s.options.Store.Down()
	failed := down
	if down == nil && len(r.records) > 0 {
		ticket, failed = s.options.Store.Put(r.records)
	}
	stored := r.records
	for _, w := range replies {
		sub := submissionOf(w)
		o := outcome{at: sub.at, refusal: down}
		own := copy(sub.records(), stored) // Repeats have lost their Data.
		stored = stored[own:]
		if own > 0 {
			o.refusal = failed
		}
		if o.refusal == nil {
			o.taken, o.refusal = sub.conclude()
		}
		r.outcomes = append(r.outcomes, o)
	}
	return ticket
}

func (r *round) release() {
	clear(r.records)
	clear(r.outcomes)
	r.records, r.outcomes = r.records[:0], r.outcomes[:0]
	spareRounds.Put(r)
}
