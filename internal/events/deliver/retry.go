package deliver

import (
	"errors"
	"time"

	"hotpath/internal/platform/backoff"
)

const (
	// maxRetryAfter keeps a mistaken Retry-After from stopping a sink for days.
	maxRetryAfter = 10 * time.Minute
	logEvery      = time.Minute
)

var retries = backoff.Policy{First: 100 * time.Millisecond, Max: 4 * time.Second}

// retrying is a loop's state between a failure and the next success.
type retrying struct {
	failures int
	logged   time.Time
	// notBefore is the earliest time for the next flush.
	notBefore time.Time
	// blocked is the last flush's error, if it was of that kind.
	blocked *Blocked
}

// retry calls attempt, which works on the local disk, until it succeeds. Its error means that the
// loop is to stop.
func (l *loop) retry(attempt func() error) error {
	for retry := 0; l.ctx.Err() == nil; retry++ {
		err := attempt()
		if err == nil {
			return nil
		}
		if l.ctx.Err() != nil {
			break
		}
		l.report(err)
		select {
		case <-time.After(retries.Pause(retry)):
		case <-l.ctx.Done():
		case <-l.service.givingUp.Done():
			return err
		}
	}
	return l.ctx.Err()
}

// failed reports a flush that began at started, and sets the time for the next.
func (l *loop) failed(err error, started time.Time) {
	l.report(err)
	// An attempt that ran into its time limit has been a pause already.
	wait := retries.Pause(l.failures) - time.Since(started)
	if asked, ok := errors.AsType[*RetryLater](err); ok {
		wait = max(wait, min(asked.After, maxRetryAfter))
	}
	l.notBefore = time.Now().Add(max(wait, 10*time.Millisecond))
	l.failures++
}

func (l *loop) report(err error) {
	blocked, _ := errors.AsType[*Blocked](err)
	l.blocked = blocked
	var blockedBy string
	if blocked != nil {
		blockedBy = blocked.messageID()
	}
	isNews := blockedBy != "" && blockedBy != l.progress.get().blockedBy
	l.progress.update(func(s *progressState) {
		s.failing, s.blockedBy = true, blockedBy
		s.err, s.errTime = err, time.Now().UTC()
	})
	l.feed.counters.failures.Inc()
	if isNews || time.Since(l.logged) >= logEvery {
		l.logged = time.Now()
		l.log.Warn("delivery failed and will be retried; the events wait in the spool", "error", err)
	}
}

// isPastFailure is true if the loop is marked as failing for no fault of its present destination,
// so that any step which ends clears that. Otherwise only a flush does.
func (l *loop) isPastFailure() bool { return !l.logged.IsZero() && l.failures == 0 }

// succeeded ends a run of failures.
func (l *loop) succeeded() {
	if l.logged.IsZero() {
		return
	}
	l.retrying = retrying{}
	l.progress.update(func(s *progressState) { s.failing, s.blockedBy = false, "" })
	l.log.Info("delivery has resumed")
}
