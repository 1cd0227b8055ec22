// Package cpu is the scheduler behind the public package pool.
//
// Jobs queue in lanes by their estimated cost. The lanes share the slots' time equally, one chunk
// at a time, so no size of job starves another. Within a lane one job runs after another, so under
// overload jobs still finish, where slicing time between them would make them all late.
package cpu

import (
	"cmp"
	"errors"
	"sync"
	"time"

	"hotpath/internal/platform/goruntime"
)

// The two refusals.
var (
	ErrBusy    = errors.New("the CPU pool's queue is full")
	ErrTooLate = errors.New("the CPU pool cannot finish the job by its deadline")
)

// DefaultQueue is how many jobs a lane holds unless [Pool.Resize] says otherwise.
const DefaultQueue = 256

// A Pool is a set of slots. Its mutex guards its lanes, tasks and jobs too.
type Pool struct {
	// beforeWork, if set, is told the number of slots before the first job after each resize.
	beforeWork func(slots int)

	mu           sync.Mutex
	slots, queue int
	prepared     bool
	lanes        [laneCount]lane
	// clock is the time served to the lane that last got a turn.
	clock time.Duration
	stats Stats
}

// Stats is a pool's state, and its totals since the start.
type Stats struct {
	Slots, Busy, Queued                           int
	Done, Failed, Cancelled, RefusedBusy, TooLate int64
	Worked                                        time.Duration
}

// New returns a pool with that many slots, and room for queue jobs in each lane.
func New(slots, queue int) *Pool { return &Pool{slots: slots, queue: queue} }

// Shared returns the process's pool.
var Shared = sync.OnceValue(func() *Pool {
	p := New(goruntime.Cores(), DefaultQueue)
	p.beforeWork = goruntime.LeaveRoomForIO
	return p
})

// Resize changes the limits. With 0 slots there is one for each core.
func (p *Pool) Resize(slots, queue int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slots, p.queue, p.prepared = cmp.Or(slots, goruntime.Cores()), queue, false
}

// Stats returns the state now.
func (p *Pool) Stats() Stats {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.stats
	s.Slots = p.slots
	for i := range p.lanes {
		s.Queued += p.lanes[i].jobs.Len()
	}
	return s
}

// admit queues j or refuses it.
func (p *Pool) admit(j *job) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.prepared && p.beforeWork != nil {
		p.beforeWork(p.slots)
		p.prepared = true
	}
	var measured bool
	j.pace, measured = j.task.pace()
	if measured {
		j.bestPace, j.samples = j.pace, trustedSamples
	}
	cost := j.pace.times(j.items)
	j.lane = &p.lanes[laneFor(cost)]
	if j.lane.jobs.Len() >= p.queue {
		p.stats.RefusedBusy++
		return ErrBusy
	}
	if measured && !j.deadline.IsZero() && p.wait(j.lane, cost)+j.timeLeft(p.slots) > time.Until(j.deadline) {
		p.stats.TooLate++
		j.task.noteRefusal()
		return ErrTooLate
	}
	j.lane.add(j, p.clock)
	for range min(p.slots-p.stats.Busy, j.chunksLeft()) {
		p.stats.Busy++
		go p.work() // It ends when the lanes are empty, and each Run waits for its own chunks.
	}
	return nil
}

// wait estimates how much longer a new job in own takes because of the jobs that are queued. It adds
// half for safety: under overload every admitted job is at the edge of its deadline, and one that
// starts and then runs out of time is pure waste.
func (p *Pool) wait(own *lane, cost time.Duration) time.Duration {
	ahead := own.backlog
	for i := range p.lanes {
		if other := &p.lanes[i]; other != own {
			ahead += min(other.backlog, own.backlog+cost)
		}
	}
	return ahead * 3 / 2 / time.Duration(p.slots)
}

// work is one slot.
func (p *Pool) work() {
	idle := false
	defer func() {
		if !idle { // A chunk called runtime.Goexit.
			go p.work()
		}
	}()
	for {
		c, ok := p.take()
		idle = !ok
		if idle {
			return
		}
		c.run()
	}
}

// take returns the chunk that should run next, or gives up the slot.
func (p *Pool) take() (chunk, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		var turn *lane
		for i := range p.lanes {
			if l := &p.lanes[i]; l.jobs.Len() > 0 && (turn == nil || l.served < turn.served) {
				turn = l
			}
		}
		if turn == nil {
			p.stats.Busy--
			return chunk{}, false
		}
		p.clock = turn.served
		switch j := turn.next(); {
		case j.ctx.Err() != nil:
			j.abandon()
		case j.isHopeless(p.slots):
			j.stop(ErrTooLate)
		default:
			return j.split(), true
		}
	}
}
