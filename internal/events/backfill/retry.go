package backfill

import (
	"context"
	"fmt"
	"time"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/platform/backoff"
)

// A retrier spaces out the attempts at one batch.
type retrier struct {
	limit  time.Duration
	giveUp time.Time
	// announce is told of the first failure.
	announce func(cause error)
	failures int
}

func newRetrier(limit time.Duration, announce func(error)) *retrier {
	return &retrier{limit: limit, giveUp: time.Now().Add(limit), announce: announce}
}

// progressed starts the time anew, since a destination that takes events is not down.
func (r *retrier) progressed() { r.giveUp = time.Now().Add(r.limit) }

// pause waits, for no less than asked, until the next attempt is due. Its error means that there is to be none.
func (r *retrier) pause(ctx context.Context, cause error, asked time.Duration) error {
	wait := max(send.Retries.Pause(r.failures), asked)
	if ctx.Err() != nil {
		return errInterrupted
	}
	if time.Until(r.giveUp) < wait {
		return fmt.Errorf("gave up within --retry-for %v: %w", r.limit, cause)
	}
	if r.failures == 0 {
		r.announce(cause)
	}
	r.failures++
	if backoff.Sleep(ctx, wait) != nil {
		return errInterrupted
	}
	return nil
}
