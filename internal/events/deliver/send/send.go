// Package send gets a batch to a sink. It cuts the batch into requests, runs them in lanes, retries,
// and finds the events that the destination refuses. Delivery and import both use it.
package send

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/jsongz"
	"hotpath/internal/platform/tracing"
)

// Retries spaces out the attempts after a failure.
var Retries = backoff.Policy{First: 100 * time.Millisecond, Max: 4 * time.Second}

// MaxRetryAfter keeps a mistaken Retry-After from stopping a sink for days.
const MaxRetryAfter = 10 * time.Minute

// maxListChanges is how often a batch is tried again at once for a new list of erased ids. More is a failure.
const maxListChanges = 5

// A Supervisor decides what a [Sender] cannot. It gets one call at a time.
type Supervisor interface {
	// Proceed is asked before each request. Its error ends the delivery.
	Proceed() error
	// Sent is told how many more events the destination has.
	Sent(events int)
	// Withheld is told how many more the sink has had no use for.
	Withheld(events int)
	// SetAside keeps an event that the destination will never take. After an error it stays pending.
	SetAside(r sink.Record, reason string) error
	// Skips reports whether an event that blocks the sink is to be left out.
	Skips(b *Blocked) bool
	// Pause is told of an attempt that failed, and returns when the next is to be made, which is due
	// after wait. Its error ends the delivery.
	Pause(cause error, wait time.Duration) error
}

// Blocked is the cause of a pause when the destination turns down one event by itself. The event
// stays pending, with those behind it in its lane.
type Blocked struct {
	sink.Record
	Err error
}

func (b *Blocked) Error() string {
	return fmt.Sprintf("blocked by the event with messageId %.100q, which `hotpath skip` sets aside: %v", b.MessageID(), b.Err)
}

func (b *Blocked) Unwrap() error { return b.Err }

// MessageID is the event's.
func (b *Blocked) MessageID() string { return gjson.GetBytes(b.Line, "messageId").String() }

// A Sender has a sink's pending batch. One goroutine uses it.
type Sender struct {
	sink   sink.Sink
	policy sink.Policy
	// gatherer is the sink if it holds the batch itself, which has that many events. Otherwise the queue does.
	gatherer sink.Gatherer
	gathered int
	holder   sink.Holder
	queue    queue
	failures int
	// erased is nil unless the destination keeps the list of erased ids.
	erased *mirror.Mirror
}

// New returns a sender with nothing pending.
func New(s sink.Sink) *Sender {
	policy := s.Policy()
	gatherer, _ := s.(sink.Gatherer)
	holder, _ := s.(sink.Holder)
	return &Sender{sink: s, policy: policy, gatherer: gatherer, holder: holder, queue: newQueue(policy)}
}

// Obey makes each attempt heed the destination's list of erased ids. When that brings a change, the
// supervisor's Proceed must end the delivery of a batch that was chosen before.
func (s *Sender) Obey(erased *mirror.Mirror) { s.erased = erased }

// Policy is the sink's.
func (s *Sender) Policy() *sink.Policy { return &s.policy }

// Add puts an event at the end of the batch. Its line may be reused once Add returns.
func (s *Sender) Add(r sink.Record) {
	if s.gatherer == nil {
		s.queue.add(r)
		return
	}
	s.gatherer.Add(r)
	s.gathered++
}

// IsFull reports whether the sink has no memory left for this batch.
func (s *Sender) IsFull() bool { return s.holder != nil && s.gathered > 0 && s.holder.IsFull() }

// CanJoin reports whether Join may be called.
func (s *Sender) CanJoin() bool {
	_, isJoiner := s.sink.(sink.Joiner)
	return isJoiner
}

// Join is [sink.Joiner.Join] for that many events.
func (s *Sender) Join(lines jsongz.Part, events int, earliest, latest int64) bool {
	if !s.sink.(sink.Joiner).Join(lines, earliest, latest) {
		return false
	}
	s.gathered += events
	return true
}

// Pending counts the events that have neither gone through nor been given up.
func (s *Sender) Pending() int { return s.gathered + s.queue.len() }

// Unsent returns the Seq of each pending event. ok is false for a sink that takes a batch whole.
func (s *Sender) Unsent() (seqs []uint64, ok bool) { return s.queue.seqs(), s.gatherer == nil }

// Skip leaves out the event with that Seq, such as one that blocks the sink. It is called between attempts.
func (s *Sender) Skip(seq uint64) {
	for _, l := range s.queue.inLanes() {
		l.records = slices.DeleteFunc(l.records, func(r sink.Record) bool { return r.Seq == seq })
	}
	s.failures = 0
}

// Wanted returns those of the records that the sink would not withhold.
func (s *Sender) Wanted(ctx context.Context, records []sink.Record) ([]sink.Record, error) {
	if chooser, ok := s.sink.(sink.Chooser); ok && len(records) > 0 {
		return chooser.Wanted(ctx, records)
	}
	return records, nil
}

// Try sends one event ahead of the rest, once. If that is pending and goes through, it no longer is.
// It is called between attempts.
func (s *Sender) Try(ctx context.Context, batch sink.Batch, r sink.Record, supervisor Supervisor) error {
	err := s.erased.Guard(ctx, func(ctx context.Context, listVersion string) error {
		if err := supervisor.Proceed(); err != nil {
			return err
		}
		return s.sink.Send(ctx, sink.Request{Batch: batch, Records: []sink.Record{r}, ListVersion: listVersion})
	})
	if err == nil {
		s.Skip(r.Seq)
	}
	return err
}

// Deliver returns nil once nothing is pending, through any number of failures. After the
// supervisor's error, what is left stays pending.
func (s *Sender) Deliver(ctx context.Context, batch sink.Batch, supervisor Supervisor) error {
	for changes := 0; ; {
		started := time.Now()
		a := &attempt{Sender: s, batch: batch, supervisor: supervisor, lastProgress: started}
		span := tracing.Current(ctx).StartCall("attempt")
		err := s.erased.Guard(ctx, a.run)
		if err != nil {
			span.Fail("not_delivered")
		}
		span.End()
		if a.ended != nil {
			return a.ended
		}
		if errors.Is(err, sink.ErrListChanged) && changes < maxListChanges {
			changes++
			continue
		}
		if err == nil {
			s.failures = 0
			return nil
		}
		// An attempt that ran into its time limit has been a pause already.
		wait := max(Retries.Pause(s.failures)-time.Since(started), min(a.retryAfter, MaxRetryAfter), 10*time.Millisecond)
		s.failures++
		if err := supervisor.Pause(err, wait); err != nil {
			return err
		}
	}
}

// Close closes the sink, and drops what is pending.
func (s *Sender) Close() {
	s.sink.Close()
	s.queue.clear()
}

// failureOf takes any error for an outage.
func failureOf(err error) *sink.Failure {
	if failure, ok := errors.AsType[*sink.Failure](err); ok {
		return failure
	}
	return &sink.Failure{Err: err}
}
