package send

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
)

// ordinarySize is that up to which an event is never set aside as too large. A destination that
// refuses so little is broken, and would otherwise have the whole spool set aside.
const ordinarySize = 4 << 10

var whileBusy = backoff.Policy{First: 25 * time.Millisecond, Max: 500 * time.Millisecond}

// An attempt sends what is pending, until each lane is empty or has failed.
type attempt struct {
	*Sender
	ctx         context.Context
	batch       sink.Batch
	listVersion string

	// mu guards the rest, and is held by a lane except while it sends or sleeps.
	mu           sync.Mutex
	supervisor   Supervisor
	lastProgress time.Time
	retryAfter   time.Duration
	// ended is the error with which the supervisor has ended the delivery.
	ended error
}

func (a *attempt) run(ctx context.Context, listVersion string) error {
	a.ctx, a.listVersion = ctx, listVersion
	if a.gatherer != nil {
		return a.sendWhole()
	}
	// A lane that fails does not cancel the others, whose requests might then be stored twice.
	var lanes errgroup.Group
	for _, l := range a.queue.inLanes() {
		lanes.Go(func() error { return a.drain(l) })
	}
	err := lanes.Wait()
	if a.queue.len() == 0 {
		a.queue.clear()
	}
	return err
}

func (a *attempt) sendWhole() error {
	if !a.mayProceed() {
		return nil
	}
	if err := a.sink.Send(a.ctx, sink.Request{Batch: a.batch, ListVersion: a.listVersion}); err != nil {
		a.retryAfter = failureOf(err).RetryAfter
		return err
	}
	a.supervisor.Sent(a.gathered)
	a.gathered = 0
	return nil
}

func (a *attempt) mayProceed() bool {
	if a.ended == nil {
		a.ended = a.supervisor.Proceed()
	}
	return a.ended == nil
}

// unlocked lets the other lanes go on while this one waits.
func (a *attempt) unlocked(wait func() error) error {
	a.mu.Unlock()
	defer a.mu.Lock()
	return wait()
}

func (a *attempt) drain(l *lane) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	// A destination that has asked one lane to stay away is left alone by all.
	for len(l.records) > 0 && a.retryAfter == 0 && a.mayProceed() {
		waiting := len(l.records)
		request := sink.Request{Batch: a.batch, Records: l.next(), ListVersion: a.listVersion}
		err := a.unlocked(func() error { return a.sink.Send(a.ctx, request) })
		if err == nil {
			l.sent(len(request.Records))
			a.progressed(len(request.Records))
			continue
		}
		if partial, ok := errors.AsType[*sink.Partial](err); ok {
			l.keep(len(request.Records), partial.Unsent)
			a.supervisor.Withheld(len(partial.Withheld))
			a.progressed(waiting - len(l.records) - len(partial.Withheld))
			continue
		}
		failure := failureOf(err)
		suspects := l.failed(len(request.Records), failure)
		a.progressed(waiting - len(l.records))
		if err := a.handle(l, failure, suspects); err != nil {
			a.retryAfter = max(a.retryAfter, failure.RetryAfter)
			return err
		}
	}
	return nil
}

func (a *attempt) progressed(events int) {
	if events > 0 {
		a.lastProgress = time.Now()
		a.supervisor.Sent(events)
	}
}

// handle returns nil if the lane has something else to try.
func (a *attempt) handle(l *lane, failure *sink.Failure, suspects extent) error {
	switch {
	case failure.Cause == sink.Outage:
		return failure
	case failure.Cause == sink.Busy:
		return a.waitWhileBusy(l, failure)
	case suspects.events == 1:
		return a.handleAlone(l, failure)
	case failure.Cause == sink.TooLarge, failure.Cause == sink.TooCostly:
		l.limit.bytes = suspects.bytes / 2
	default:
		l.limit.events = suspects.events / 2
	}
	return nil
}

func (a *attempt) waitWhileBusy(l *lane, failure *sink.Failure) error {
	if time.Since(a.lastProgress) > a.policy.BusyPatience {
		return failure
	}
	pause := whileBusy.Pause(l.busy)
	l.busy++
	if a.unlocked(func() error { return backoff.Sleep(a.ctx, pause) }) != nil {
		return failure
	}
	return nil
}

// handleAlone is for the lane's first event, which has failed by itself.
func (a *attempt) handleAlone(l *lane, failure *sink.Failure) error {
	size := len(l.records[0].Line)
	switch failure.Cause {
	case sink.Invalid:
		return a.setAside(l, failure.Error())
	case sink.Rejected:
		return a.block(l, failure.Err)
	case sink.TooLarge:
		l.limit.bytes = l.most.bytes
		if size > ordinarySize {
			return a.setAside(l, fmt.Sprintf("an event of %d bytes was refused: %v", size, failure))
		}
		return a.block(l, fmt.Errorf("even one event of %d bytes is refused, so the destination's size limit must be raised: %w", size, failure.Err))
	}
	return failure
}

func (a *attempt) setAside(l *lane, reason string) error {
	if err := a.supervisor.SetAside(l.records[0], reason); err != nil {
		return err
	}
	l.dropFirst()
	return nil
}

func (a *attempt) block(l *lane, cause error) error {
	blocked := &Blocked{Record: l.records[0], Err: cause}
	blocked.Line = bytes.Clone(blocked.Line) // The error outlives the batch.
	if !a.supervisor.Skips(blocked) {
		l.limit.events = 1
		return blocked
	}
	l.dropFirst()
	return nil
}
