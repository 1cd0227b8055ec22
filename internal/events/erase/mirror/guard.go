package mirror

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
)

// inFlight is for a request that was cut off at its deadline, and that the destination had whole by then.
const inFlight = 2 * time.Second

var errOverdue = errors.New("no answer in time to a look at the list of erased ids")

// Guard runs an attempt to commit events. The attempt is given the version of the copy, and must then
// make sure that its events were chosen under the process's present list. After [sink.ErrListChanged]
// it may be made again at once.
func (m *Mirror) Guard(ctx context.Context, attempt func(ctx context.Context, version string) error) error {
	if m == nil {
		return attempt(ctx, "")
	}
	if deadline := m.store.Deadline(); deadline > 0 {
		return m.guardByTime(ctx, deadline, attempt)
	}
	err := attempt(ctx, *m.version.Load())
	if errors.Is(err, sink.ErrListChanged) {
		return cmp.Or(m.Look(ctx), err)
	}
	return err
}

// guardByTime cuts the attempt off once its last look is older than the deadline. It keeps looking
// meanwhile, so a large upload may take as long as it needs.
func (m *Mirror) guardByTime(ctx context.Context, deadline time.Duration, attempt func(context.Context, string) error) error {
	var looking sync.WaitGroup
	defer looking.Wait()
	guarded, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)

	asked := time.Now()
	if err := m.Look(ctx); err != nil {
		return err
	}
	version, list := *m.version.Load(), m.own.List()
	if time.Since(asked) >= deadline {
		return errOverdue
	}
	expiry := time.AfterFunc(deadline-time.Since(asked), func() { cancel(errOverdue) })
	defer expiry.Stop()
	looking.Go(func() {
		for backoff.Sleep(guarded, deadline/4) == nil {
			asked := time.Now()
			switch err := m.Look(guarded); {
			case m.own.List() != list:
				cancel(sink.ErrListChanged)
			case err == nil:
				expiry.Reset(deadline - time.Since(asked))
			}
		}
	})

	err := attempt(guarded, version)
	if err != nil && ctx.Err() == nil && guarded.Err() != nil {
		return context.Cause(guarded)
	}
	return err
}

// Settle is how long after a Push a writer may still commit what it chose before.
func (m *Mirror) Settle() time.Duration {
	if m == nil || m.store.Deadline() == 0 {
		return 0
	}
	return m.store.Deadline() + inFlight
}
