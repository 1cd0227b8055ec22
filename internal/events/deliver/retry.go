package deliver

import (
	"context"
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

// retry calls attempt until it succeeds. Its error means that the loop is to stop.
func (l *loop) retry(ctx context.Context, attempt func() error) error {
	var logged time.Time
	for retry := 0; ctx.Err() == nil; retry++ {
		started := time.Now()
		err := attempt()
		if err == nil {
			if !logged.IsZero() {
				l.progress.setError(nil)
				l.log.Info("delivery has resumed")
			}
			return nil
		}
		if ctx.Err() != nil {
			break
		}
		l.progress.setError(err)
		l.counters.failures.Inc()
		if time.Since(logged) >= logEvery {
			logged = time.Now()
			l.log.Warn("delivery failed and will be retried; the events wait in the spool", "error", err)
		}

		// An attempt that ran into its time limit has been a pause already.
		wait := retries.Pause(retry) - time.Since(started)
		if later, ok := errors.AsType[*RetryLater](err); ok {
			wait = max(wait, min(later.After, maxRetryAfter))
		}
		select {
		case <-time.After(max(wait, time.Millisecond)):
		case <-ctx.Done():
		case <-l.givingUp.Done():
			return err
		}
	}
	return ctx.Err()
}
