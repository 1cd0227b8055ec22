package script

import (
	"errors"
	"sync"
	"time"

	"modernc.org/quickjs"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/goruntime"
)

// A pool runs a script on one source's events, with at most one engine for each core.
type pool struct {
	source string
	// engines has a nil for each that is yet to be made.
	engines chan *engine
	breaker breaker
	// alone is held around each run while the script keeps reaching its limits, which leaves the
	// other cores to other sources.
	alone sync.Mutex
}

func newPool(source string) *pool {
	p := &pool{source: source, engines: make(chan *engine, goruntime.Cores())}
	for range cap(p.engines) {
		p.engines <- nil
	}
	return p
}

// run returns what the script makes of an event, as JSON Lines.
func (p *pool) run(e *step.Event) (_ []byte, err error) {
	// A paused event takes no place in the queue. One that was queued before the pause is asked again.
	if p.breaker.isPaused(e, time.Now()) {
		return nil, errPaused
	}
	engine := <-p.engines
	defer func() { p.engines <- engine }()
	if p.breaker.isWary(time.Now()) {
		p.alone.Lock()
		defer p.alone.Unlock()
	}
	started := time.Now()
	if p.breaker.isPaused(e, started) {
		return nil, errPaused
	}
	// The digits can take ten times the event's memory, so none that waits for an engine has them.
	input, digits := noteDigits(e.Line)
	// The first failure may not be the event's doing: the machine may have stalled, or earlier events
	// may have filled the engine's memory.
	for range 2 {
		if engine == nil {
			if engine, err = newEngine(p.source); err != nil {
				err = errEngine
				break
			}
		}
		var output string
		output, err = engine.run(input)
		if _, wasThrown := errors.AsType[*quickjs.Error](err); err == nil || wasThrown {
			p.breaker.noteEnd(e, started)
			return digits.restore([]byte(output)), err
		}
		engine.close()
		engine = nil
	}
	p.breaker.noteLimit(e, started, time.Now())
	return nil, err
}
