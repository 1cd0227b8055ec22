package live

import (
	"sync"
	"sync/atomic"
	"time"
)

// heartbeatSteps is in how many steps a viewer's silence is counted, so that none needs a timer.
const heartbeatSteps = 5

// An audience is all the open streams.
type audience struct {
	steps *time.Ticker
	// heartbeat is the setting, in milliseconds.
	heartbeat atomic.Int64

	mu      sync.Mutex
	viewers []*viewer
}

// join fails if there are already `most` viewers.
func (a *audience) join(v *viewer, most int) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if len(a.viewers) >= most {
		return false
	}
	v.index = len(a.viewers)
	a.viewers = append(a.viewers, v)
	return true
}

func (a *audience) leave(v *viewer) {
	a.mu.Lock()
	defer a.mu.Unlock()
	end := len(a.viewers) - 1
	moved := a.viewers[end]
	a.viewers[v.index], moved.index = moved, v.index
	a.viewers[end] = nil
	a.viewers = a.viewers[:end]
}

func (a *audience) size() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.viewers)
}

func (a *audience) each(f func(*viewer)) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, v := range a.viewers {
		f(v)
	}
}

// countSilence wakes the viewers that are due a heartbeat.
func (a *audience) countSilence() {
	a.each(func(v *viewer) {
		if v.silence.Add(1) >= heartbeatSteps {
			v.wake()
		}
	})
}

// setHeartbeat also has the viewers told, as they judge by it whether their stream is dead.
func (a *audience) setHeartbeat(every time.Duration) {
	a.heartbeat.Store(every.Milliseconds())
	a.steps.Reset(every / heartbeatSteps)
	a.each((*viewer).wake)
}
