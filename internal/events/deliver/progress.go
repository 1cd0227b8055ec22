package deliver

import (
	"sync"
	"time"

	"hotpath/internal/events/spool"
)

// progress is the part of a loop's state that others watch.
type progress struct {
	mu    sync.Mutex
	state progressState
}

type progressState struct {
	at      spool.Position
	moved   chan struct{} // closed when at changes
	oldest  time.Time     // zero between batches
	failing bool
	err     error // stays after the sink has recovered
	errTime time.Time
}

func (p *progress) get() progressState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

func (p *progress) advance(to spool.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.moved != nil {
		close(p.state.moved)
	}
	p.state.at, p.state.moved, p.state.oldest = to, make(chan struct{}), time.Time{}
}

func (p *progress) waitingSince(t time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.state.oldest = t
}

func (p *progress) setError(err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.failing = err != nil; err != nil {
		p.state.err, p.state.errTime = err, time.Now().UTC()
	}
}
