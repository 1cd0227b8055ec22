package streams

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// An alarm has the writers run a carrier's send whenever it has been woken.
type alarm struct {
	// wakes counts the calls of wake that send has yet to answer. The call that raises it from zero
	// queues the carrier, so send never runs twice at once. After the last send it stays above zero.
	wakes   atomic.Int64
	writers *writerPool
	carrier interface{ send() }
	next    *alarm // in the writers' queue
}

// hold sets the alarm up as woken, which keeps the writers off until the owner's own first send.
func (a *alarm) hold(writers *writerPool, carrier interface{ send() }) {
	a.writers, a.carrier = writers, carrier
	a.wakes.Store(1)
}

func (a *alarm) wake() {
	if a.wakes.Add(1) == 1 {
		a.writers.enqueue(a)
	}
}

// A writerPool runs send for woken carriers, in the order of their waking, on up to one
// goroutine a core. It has none while there is nothing to send.
type writerPool struct {
	limit int

	mu         sync.Mutex
	head, tail *alarm
	writers    int
	running    int       // goroutines: the writers, and connections that are catching up
	idle       sync.Cond // signalled when running falls to zero
}

func newWriterPool() *writerPool {
	w := &writerPool{limit: runtime.GOMAXPROCS(0)}
	w.idle.L = &w.mu
	return w
}

func (w *writerPool) enqueue(p *alarm) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.head == nil {
		w.head = p
	} else {
		w.tail.next = p
	}
	w.tail = p
	if w.writers < w.limit {
		w.writers++
		w.start(w.write)
	}
}

func (w *writerPool) write() {
	for n := 1; ; n++ {
		p := w.dequeue()
		if p == nil {
			return
		}
		p.carrier.send()
		if n%64 == 0 {
			runtime.Gosched() // A large audience takes long enough to hold up requests.
		}
	}
}

// dequeue returns nil, and counts the writer out, if the queue is empty.
func (w *writerPool) dequeue() *alarm {
	w.mu.Lock()
	defer w.mu.Unlock()
	p := w.head
	if p == nil {
		w.writers--
		w.tail = nil
		return nil
	}
	w.head, p.next = p.next, nil
	return p
}

// run gives f a goroutine for which wait waits.
func (w *writerPool) run(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.start(f)
}

func (w *writerPool) start(f func()) {
	w.running++
	go func() {
		f()
		w.mu.Lock()
		defer w.mu.Unlock()
		w.running--
		if w.running == 0 {
			w.idle.Broadcast()
		}
	}()
}

func (w *writerPool) wait() {
	w.mu.Lock()
	defer w.mu.Unlock()
	for w.running > 0 {
		w.idle.Wait()
	}
}
