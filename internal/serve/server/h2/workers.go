package h2

import (
	"sync"
	"sync/atomic"
)

const (
	// maxIdleWorkers is how many goroutines may wait for a request.
	maxIdleWorkers = 1024
	// maxStarting is how many new ones may wait for a core before connections make way for them.
	maxStarting = 1024
)

// Workers run handlers. A request never waits for one: if none is idle, another starts. They are
// kept because a new goroutine spends a seventh of an event's time on growing its stack. The zero
// value is ready to use.
type Workers struct {
	mu sync.Mutex
	// idle has the workers' inboxes. The last is used first, since its stack is still in the cache.
	idle    []chan *Stream
	stopped bool
	// starting counts the goroutines that have yet to run.
	starting atomic.Int32
}

// areBehind reports whether requests are being read faster than their handlers can begin.
func (w *Workers) areBehind() bool { return w.starting.Load() > maxStarting }

// Stop ends each worker as soon as it is idle.
func (w *Workers) Stop() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, inbox := range w.idle {
		close(inbox)
	}
	w.idle, w.stopped = nil, true
}

func (w *Workers) run(st *Stream) {
	w.mu.Lock()
	var inbox chan *Stream
	if last := len(w.idle) - 1; last >= 0 {
		inbox, w.idle = w.idle[last], w.idle[:last]
	} else {
		inbox = make(chan *Stream, 1)
		w.starting.Add(1)
		go w.work(inbox)
	}
	w.mu.Unlock()
	inbox <- st
}

func (w *Workers) work(inbox chan *Stream) {
	w.starting.Add(-1)
	for st := range inbox {
		st.conn.run(st)
		if !w.rejoin(inbox) {
			return
		}
	}
}

func (w *Workers) rejoin(inbox chan *Stream) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.stopped || len(w.idle) == maxIdleWorkers {
		return false
	}
	w.idle = append(w.idle, inbox)
	return true
}
