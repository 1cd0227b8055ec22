package deliver

import (
	"context"
	"sync"
	"time"

	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/health"
)

// A trial is what is known of a sink's settings until they have delivered an event.
type trial struct {
	// deliveredBefore is the sink's count of delivered events when these settings took over.
	deliveredBefore int64

	mu        sync.Mutex
	passed    bool
	checkErr  error
	checkTime time.Time
}

// beginTrial is called when the sink's own loop takes up a destination.
func (f *feed) beginTrial(settings *Config) {
	t := &trial{deliveredBefore: health.Total(f.counters.delivered)}
	f.trial.Store(t)
	// Another kind's check would be a request that its receiver or its audit log does not expect.
	if settings.URL.Scheme() == "file" {
		f.own.service.running.Go(func() { f.checkUntilSettled(t, settings) })
	}
}

func (f *feed) hasDelivered(t *trial) bool {
	return health.Total(f.counters.delivered) > t.deliveredBefore
}

// checkUntilSettled tells early of a folder that cannot be written to, whose first file may be an hour away.
func (f *feed) checkUntilSettled(t *trial, settings *Config) {
	ctx := f.own.ctx
	for attempt := 0; f.trial.Load() == t && !f.hasDelivered(t); attempt++ {
		err := f.check(ctx, settings)
		if ctx.Err() != nil {
			return
		}
		t.record(err)
		if err == nil {
			return
		}
		if attempt == 0 {
			f.own.log.Warn("the sink's folder cannot be written to; its events will wait in the spool", "error", err)
		}
		if backoff.Sleep(ctx, retries.Pause(attempt)) != nil {
			return
		}
	}
}

// check opens a sink of its own, since the loop's is for one goroutine.
func (f *feed) check(ctx context.Context, settings *Config) error {
	sink, err := settings.Open(ctx, "check", f.own.log)
	if err != nil {
		return err
	}
	defer sink.Close()
	return sink.Check(ctx)
}

func (t *trial) record(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.passed = err == nil
	t.checkErr, t.checkTime = err, time.Now().UTC()
}

// addTrial completes the status of a sink that has neither delivered nor failed to.
func (f *feed) addTrial(status *Status) {
	t := f.trial.Load()
	if status.Failing || f.hasDelivered(t) {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.checkErr == nil {
		status.Untried = !t.passed
		return
	}
	status.Failing = true
	status.LastError, status.LastErrorTime = t.checkErr.Error(), t.checkTime
}
