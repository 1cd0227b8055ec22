package deliver

import (
	"context"
	"sync/atomic"
	"time"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/health"
)

// A probation is what is known of a sink's settings until they have delivered an event.
type probation struct {
	// deliveredBefore is the sink's count of delivered events when these settings took over.
	deliveredBefore int64
	lastCheck       atomic.Pointer[checkResult]
}

type checkResult struct {
	err  error
	time time.Time
}

// beginProbation is called when the sink's own worker takes up a destination.
func (p *pipeline) beginProbation(settings *Config) {
	current := &probation{deliveredBefore: health.Total(p.counters.delivered)}
	p.probation.Store(current)
	// Another kind's check would be a request that its receiver or its audit log does not expect.
	if settings.BackEnd.Traits().Local {
		p.own.service.running.Go(func() { p.checkUntilSettled(p.own.ctx, current, settings) })
	}
}

func (p *pipeline) hasDelivered(since *probation) bool {
	return health.Total(p.counters.delivered) > since.deliveredBefore
}

// checkUntilSettled tells early of a folder that cannot be written to, whose first file may be an hour away.
func (p *pipeline) checkUntilSettled(ctx context.Context, current *probation, settings *Config) {
	for attempt := 0; p.probation.Load() == current && !p.hasDelivered(current); attempt++ {
		err := settings.Try(ctx, p.own.log)
		if ctx.Err() != nil {
			return
		}
		current.lastCheck.Store(&checkResult{err, time.Now().UTC()})
		if err == nil {
			return
		}
		if attempt == 0 {
			p.own.log.Warn("the sink's folder cannot be written to; its events will wait in the spool", "error", err)
		}
		if backoff.Sleep(ctx, send.Retries.Pause(attempt)) != nil {
			return
		}
	}
}

// addProbation completes the status of a sink that has neither delivered nor failed to.
func (p *pipeline) addProbation(status *Status) {
	current := p.probation.Load()
	switch check := current.lastCheck.Load(); {
	case status.Failing, p.hasDelivered(current):
	case check == nil:
		status.Untried = true
	case check.err != nil:
		status.Failing, status.LastError, status.LastErrorTime = true, check.err.Error(), check.time
	}
}
