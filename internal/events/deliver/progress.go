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
	at        spool.Position
	moved     chan struct{} // closed when at changes
	movedTime time.Time
	oldest    time.Time // zero between batches

	failing   bool
	blockedBy string // a messageId
	err       error  // stays after the sink has recovered
	errTime   time.Time

	lost    uint64
	givenUp GivenUp
}

func (p *progress) get() progressState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

func (p *progress) update(change func(*progressState)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change(&p.state)
}

// advance never goes back.
func (p *progress) advance(to spool.Position) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state.moved != nil {
		if !p.state.at.Before(to) {
			return
		}
		close(p.state.moved)
	}
	p.state.at = to
	p.state.moved = make(chan struct{})
	p.state.movedTime = time.Now()
}
