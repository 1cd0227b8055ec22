package deliver

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"hotpath/internal/events/deliver/send"
)

const (
	logEvery      = time.Minute
	maxPastErrors = 10
)

// trouble is what has gone wrong for a worker. Others only read its report.
type trouble struct {
	log      *slog.Logger
	counters counters
	// ctx is the worker's, and givingUp the stage of a stop at which nothing is retried.
	ctx, givingUp context.Context

	// logged is zero unless the worker is failing.
	logged time.Time
	// destinationFailed says that the present destination is at fault, and not only the local disk.
	destinationFailed bool
	// notBefore is the earliest time for the next request.
	notBefore time.Time
	// blocked is the last error, if it was of that kind.
	blocked *send.Blocked

	mu     sync.Mutex
	report Backlog
}

func (t *trouble) get() Backlog {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.report
}

func (t *trouble) update(change func(*Backlog)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.report)
}

// retry calls attempt, which works on the local disk, until it succeeds. Its error means that the
// worker is to stop.
func (t *trouble) retry(attempt func() error) error {
	for retry := 0; t.ctx.Err() == nil; retry++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if t.ctx.Err() != nil {
			break
		}
		t.fail(err)
		select {
		case <-time.After(send.Retries.Pause(retry)):
		case <-t.ctx.Done():
		case <-t.givingUp.Done():
			return err
		}
	}
	return t.ctx.Err()
}

func (t *trouble) sendFailed(err error, wait time.Duration) {
	t.fail(err)
	t.destinationFailed, t.notBefore = true, time.Now().Add(wait)
}

func (t *trouble) fail(err error) {
	t.blocked, _ = errors.AsType[*send.Blocked](err)
	var blockedBy string
	if t.blocked != nil {
		blockedBy = t.blocked.MessageID()
	}
	isNews := blockedBy != "" && blockedBy != t.get().BlockedBy
	t.update(func(r *Backlog) {
		r.Failing, r.BlockedBy = true, blockedBy
		r.LastError, r.LastErrorTime = err.Error(), time.Now().UTC()
		r.Errors = withError(r.Errors, PastError{r.LastError, 1, r.LastErrorTime})
	})
	t.counters.failures.Inc()
	if isNews || time.Since(t.logged) >= logEvery {
		t.logged = time.Now()
		t.log.Warn("delivery failed and will be retried; the events wait in the spool", "error", err)
	}
}

// withError returns a new list, since readers may have the old one.
func withError(past []PastError, latest PastError) []PastError {
	if len(past) > 0 && past[0].Message == latest.Message {
		latest.Count += past[0].Count
		past = past[1:]
	}
	return append([]PastError{latest}, past[:min(len(past), maxPastErrors-1)]...)
}

// isOnlyLocal is true if the worker is marked as failing for no fault of its present destination,
// so that any batch which ends clears that. Otherwise only a delivery does.
func (t *trouble) isOnlyLocal() bool { return !t.logged.IsZero() && !t.destinationFailed }

// excuse lets the next request go at once, since what made the last one fail is gone.
func (t *trouble) excuse() { t.destinationFailed, t.notBefore = false, time.Time{} }

// unblock is called once the event that blocked the sink is out of the way.
func (t *trouble) unblock() {
	t.excuse()
	t.blocked = nil
	t.update(func(r *Backlog) { r.BlockedBy = "" })
}

// end is called after a success.
func (t *trouble) end() {
	if t.logged.IsZero() {
		return
	}
	t.unblock()
	t.logged = time.Time{}
	t.update(func(r *Backlog) { r.Failing = false })
	t.log.Info("delivery has resumed")
}

// lose counts records that the spool no longer has.
func (t *trouble) lose(first, events uint64) {
	t.counters.lost.Add(float64(events))
	t.update(func(r *Backlog) { r.Lost += events })
	t.log.Error("events are missing from the spool, and the sink will not get them", "events", events, "first_record", first)
}

// giveUp counts events that were over max_backlog. One that blocked the sink was the oldest of them.
func (t *trouble) giveUp(given GivenUp) {
	t.blocked = nil
	t.counters.givenUp.Add(float64(given.Events))
	t.update(func(r *Backlog) {
		r.GivenUp.add(given)
		r.BlockedBy = ""
	})
}
