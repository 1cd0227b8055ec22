package cpu

import (
	"container/list"
	"time"
)

const (
	// laneCount gives a lane to jobs under 1 ms, 10 ms, 100 ms and 1 s, and one to the rest.
	laneCount = 5
	// rushPeriod is how long a lane serves its newest jobs first after a caller gave up.
	rushPeriod = time.Second
)

func laneFor(cost time.Duration) (i int) {
	for limit := time.Millisecond; cost >= limit && i < laneCount-1; limit *= 10 {
		i++
	}
	return i
}

// A lane queues the jobs of one size that have chunks left to start.
type lane struct {
	jobs list.List
	// backlog is the estimated cost of those chunks.
	backlog time.Duration
	// served is the slot time that the lane has had. The lane with the least goes next.
	served    time.Duration
	rushUntil time.Time
}

func (l *lane) add(j *job, clock time.Duration) {
	if l.jobs.Len() == 0 {
		l.served = max(l.served, clock) // An idle lane saves up no turns.
	}
	j.place = l.jobs.PushBack(j)
	l.setCost(j, j.pace.times(j.items))
}

func (l *lane) remove(j *job) {
	if j.place != nil {
		l.jobs.Remove(j.place)
		j.place = nil
		l.setCost(j, 0)
	}
}

// setCost sets j's part of the backlog.
func (l *lane) setCost(j *job, cost time.Duration) {
	l.backlog += cost - j.backlog
	j.backlog = cost
}

// next returns the job that has started, or else the oldest. But when callers are giving up, the
// queue is longer than their patience, and the oldest job would be cancelled halfway, as would each
// one after it. Then the newest goes first.
func (l *lane) next() *job {
	if l.jobs.Front().Value.(*job).next == 0 && time.Now().Before(l.rushUntil) {
		l.jobs.MoveToFront(l.jobs.Back())
	}
	return l.jobs.Front().Value.(*job)
}
