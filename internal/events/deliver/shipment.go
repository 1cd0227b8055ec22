package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"hotpath/internal/events/deliver/batch"
	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/tracing"
)

const noteEvery = time.Second

// errOutdated ends the delivery of a batch that was read before an erasure, or before a rule that hides more.
var errOutdated = errors.New("the batch is outdated")

// A shipment is one batch on its way from the spool to a destination. It supervises the sender.
type shipment struct {
	*worker
	to    *destination
	batch batch.Batch
	// since is when the first event began to wait, by the monotonic clock.
	since time.Time
	// caughtUp is when the batch last had all that the spool had, if it ever did.
	caughtUp time.Time
	// sending is for its requests.
	sending context.Context
	// noted is when the attempt began, or last told the ledger how much has gone through.
	noted time.Time
	// search is set while refusals are doubted.
	search *search
}

// collect gathers events until the batch is ready, or the cursor should move without one.
func (s *shipment) collect() (finished bool, err error) {
	if _, end, ok := s.ledger.Promised(); ok {
		_, err := s.fill(s.schedule.bounds(), end)
		return false, err
	}
	for {
		looked, bounds := time.Now(), s.schedule.bounds()
		// This comes between the bounds and the reading, so that no event which a lift has let in is
		// dropped by the list from before.
		if s.isOutdated() {
			return false, nil
		}
		until := backlogLimit{s.worker}.clip(bounds.until)
		full, err := s.fill(bounds, until)
		if full || until != bounds.until || err != nil {
			return false, err
		}
		s.caughtUp = looked

		var due <-chan time.Time
		switch {
		case s.isOutdated():
			return false, nil
		case bounds.cut:
			return bounds.last, nil
		case s.batch.Events > 0:
			left := s.linger() - time.Since(s.since)
			// The cursor waits for the batch even where the filter has left out all that is asked for.
			if left <= 0 || s.ledger.At().Seq < bounds.flushBelow {
				return false, nil
			}
			due = time.After(left)
		case s.batcher.Position() != s.ledger.At(), s.trouble.isOnlyLocal():
			return false, nil
		case !s.ledger.IsSaved():
			due = time.After(ledger.SaveEvery)
		}
		select {
		case <-bounds.grown:
		case <-bounds.replanned:
		case <-due:
			s.caughtUp = time.Now()
			return false, nil
		case <-s.service.finishing.Done():
		case <-s.ctx.Done():
		}
		if s.ctx.Err() != nil {
			return false, s.ctx.Err()
		}
		if s.batch.Events == 0 {
			s.storedAfter = time.Now()
		}
	}
}

func (s *shipment) fill(b bounds, until spool.Position) (full bool, err error) {
	full, err = s.batcher.Fill(&s.batch, s.to.Sender, s.chain(b.filters, s.batcher.Position()), until)
	if s.since.IsZero() && s.batch.Events > 0 {
		s.since = time.Now().Add(-max(0, min(time.Since(s.batch.Time), time.Since(s.storedAfter))))
		s.oldest.Store(s.batch.Time.UnixMilli())
	}
	return full, err
}

func (s *shipment) linger() time.Duration {
	if s.service.ackSinks.Load() && s.pipeline.settings.Load().Required {
		return min(s.to.Policy().Linger, ackLinger)
	}
	return sink.LingerOf(*s.to.opened.Load())
}

func (s *shipment) isOutdated() bool { return s.missesErasure() || s.rules != s.to.rules.Load() }

// deliver gets the batch to the destination, through any number of failures.
func (s *shipment) deliver() error {
	if s.to.Policy().Exact {
		s.promise()
		if err := s.trouble.retry(s.save); err != nil {
			return err
		}
	}
	var cancel context.CancelFunc
	s.sending, cancel = context.WithCancel(s.to.ctx)
	defer cancel()
	defer context.AfterFunc(s.stopped, cancel)()

	err := s.awaitNextAttempt() // The destination may have asked the last batch to stay away.
	if err == nil {
		err = s.flush()
	}
	if !errors.Is(err, errOutdated) {
		return err
	}
	s.noteUnsent()
	return cmp.Or(s.trouble.retry(s.to.empty), errStartOver)
}

// flush is a trace of its own, since a batch has the events of many requests.
func (s *shipment) flush() error {
	ctx, span := tracing.Start(s.sending, "sink flush")
	defer span.End()
	span.Set("hotpath.sink", s.to.settings.Name)
	span.SetInt("hotpath.events", s.to.Pending())
	err := s.to.Deliver(ctx, s.identity(), s)
	if err != nil {
		span.Fail("interrupted")
	}
	return err
}

func (s *shipment) promise() { s.ledger.Promise(s.terms(), s.batcher.Position()) }

// terms are those that the batch was promised under, and otherwise what it is now.
func (s *shipment) terms() ledger.Promise {
	p, _, _ := s.ledger.Promised()
	p.Sink, p.Format = cmp.Or(p.Sink, s.to.settings.Name), s.to.format
	if p.Time == 0 {
		p.First, p.Last, p.Time = s.batch.First, s.batch.Last, s.batch.Time.UnixMilli()
	}
	return p
}

func (s *shipment) identity() sink.Batch {
	p := s.terms()
	first := time.UnixMilli(p.Time).UTC()
	name := fmt.Sprintf("%s-%s-%s-%012d-%012d", first.Format("20060102T150405.000Z"), s.service.spool.ID(), p.Sink, p.First, p.Last)
	if s.isReplay() {
		name += "-replay-" + s.ledger.Replay().Run
	}
	return sink.Batch{Name: name, Time: first}
}

// Proceed implements send.Supervisor.
func (s *shipment) Proceed() error {
	if s.isOutdated() {
		return errOutdated
	}
	return nil
}

// Sent implements send.Supervisor.
func (s *shipment) Sent(events int) {
	s.to.doubt.refusedInARow = 0
	s.pipeline.counters.delivered.Add(float64(events))
	// A slow destination may take hours over a batch. A crash must not repeat it, nor one failure mark all that time.
	if time.Since(s.noted) >= noteEvery && s.to.Pending() > 0 {
		s.noteUnsent()
		s.trouble.end()
	}
}

// Withheld implements send.Supervisor.
func (s *shipment) Withheld(events int) {
	s.pipeline.counters.withheld.unsubscribed.Add(float64(events))
}

// SetAside implements send.Supervisor.
func (s *shipment) SetAside(r sink.Record, reason string) error {
	if err := s.to.doubt.check(r.Seq, reason); err != nil {
		return err
	}
	if _, err := s.setAside(r, reason); err != nil {
		return err
	}
	if s.to.Policy().DoubtsRefusals && r.Seq >= s.to.doubt.trustedBelow {
		s.to.doubt.refusedInARow++
	}
	return nil
}

func (s *shipment) setAside(r sink.Record, reason string) (file string, err error) {
	file, err = s.service.aside.Add(s.pipeline.name(), r.Line, reason)
	if err != nil {
		return "", fmt.Errorf("cannot set aside a refused event: %w", err)
	}
	s.pipeline.counters.setAside.Inc()
	s.log.Error("set aside an event that the sink will not take", "reason", reason, "file", file)
	return file, nil
}

// Skips implements send.Supervisor, for an event that was skipped before a crash or before a replay.
func (s *shipment) Skips(b *send.Blocked) bool { return s.service.aside.Has(s.pipeline.name(), b.Line) }

// Pause implements send.Supervisor.
func (s *shipment) Pause(cause error, wait time.Duration) error {
	s.noteUnsent()
	if refusal, ok := errors.AsType[doubted](cause); ok {
		if cause = s.tryLaterEvents(refusal); cause == nil {
			return nil
		}
		if failure, ok := errors.AsType[*sink.Failure](cause); ok {
			wait = max(wait, min(failure.RetryAfter, send.MaxRetryAfter))
		}
	}
	if s.ctx.Err() != nil {
		return s.ctx.Err()
	}
	if s.to.ctx.Err() == nil {
		s.trouble.sendFailed(cause, wait)
	}
	if s.handOver(true) {
		return errStartOver
	}
	return s.awaitNextAttempt()
}

// noteUnsent tells the ledger how much of the batch has gone through.
func (s *shipment) noteUnsent() {
	s.noted = time.Now()
	unsent, ok := s.to.Unsent()
	if !ok || len(unsent) == s.batch.Events {
		return
	}
	s.promise()
	s.ledger.NoteUnsent(unsent)
	_ = s.save() // The next failure tries again, and until then a crash only repeats events.
}

// awaitNextAttempt sits out the pause after a failure, unless something makes it pointless.
func (s *shipment) awaitNextAttempt() error {
	for s.ctx.Err() == nil {
		replanned := s.schedule.bounds().replanned
		if s.isOutdated() {
			return errOutdated
		}
		left := time.Until(s.trouble.notBefore)
		if left <= 0 {
			s.noted = time.Now()
			return nil
		}
		if s.handOver(true) {
			return errStartOver
		}
		if (backlogLimit{s.worker}).isExceeded() && s.to.empty() == nil {
			return errStartOver
		}
		select {
		case <-time.After(min(left, backlogInterval)):
		case <-replanned:
		case request := <-s.skips:
			request.result <- s.skip(request.messageID)
		case <-s.ctx.Done():
		case <-s.service.givingUp.Done():
			return ErrStopping
		}
	}
	return s.ctx.Err()
}

func (s *shipment) skip(messageID string) skipResult {
	blocked := s.trouble.blocked
	if blocked == nil || blocked.MessageID() != messageID {
		return skipResult{err: errNoLongerBlocked}
	}
	file, err := s.setAside(blocked.Record, fmt.Sprintf("skipped by the operator: %v", blocked.Err))
	if err == nil {
		s.to.Skip(blocked.Seq)
		s.trouble.unblock()
	}
	return skipResult{file, err}
}
