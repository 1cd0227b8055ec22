package cpu

import (
	"container/list"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"time"
)

// trustedSamples is how many chunks of an unmeasured task run before their pace can end a job.
const trustedSamples = 3

var errNoReturn = errors.New("a chunk ended without returning")

// A job is one call of Run.
type job struct {
	task     *Task
	ctx      context.Context
	deadline time.Time
	work     func(ctx context.Context, from, to int) error
	items    int
	// done is closed once the job has left its lane and none of its chunks is running.
	done chan struct{}

	lane    *lane
	place   *list.Element // nil once no more chunks will start
	backlog time.Duration
	// pace is the estimate at admission, and bestPace the fastest seen since.
	pace, bestPace pace
	samples        int
	next, running  int

	err      error
	panicked error
}

func (j *job) chunksLeft() int { return (j.items-j.next-1)/j.task.chunk + 1 }

// timeLeft is how long the chunks that have not started would take with the pool to themselves.
func (j *job) timeLeft(slots int) time.Duration {
	return j.bestPace.times(j.items-j.next) / time.Duration(min(slots, j.chunksLeft()))
}

// isHopeless goes by the job's best pace, so that one slow chunk does not condemn it.
func (j *job) isHopeless(slots int) bool {
	return !j.deadline.IsZero() && j.samples >= trustedSamples && j.timeLeft(slots) > time.Until(j.deadline)
}

// split takes the next chunk off the job.
func (j *job) split() chunk {
	c := chunk{j, j.next, j.next + min(j.task.chunk, j.items-j.next)}
	j.next = c.to
	j.running++
	j.lane.setCost(j, j.pace.times(j.items-j.next))
	if j.next == j.items {
		j.lane.remove(j)
	}
	return c
}

// abandon stops a job whose context has ended, unless all its chunks have started.
func (j *job) abandon() {
	if j.place != nil {
		j.lane.rushUntil = time.Now().Add(rushPeriod)
		j.stop(j.ctx.Err())
	}
}

// stop starts no more chunks. The first error stands.
func (j *job) stop(err error) {
	if j.err == nil {
		j.err = err
	}
	j.lane.remove(j)
	j.settle()
}

func (j *job) settle() {
	if j.place != nil || j.running > 0 {
		return
	}
	switch stats := &j.task.pool.stats; {
	case j.err == nil:
		stats.Done++
	case errors.Is(j.err, ErrTooLate):
		stats.TooLate++
	case j.ctx.Err() != nil:
		stats.Cancelled++
	default:
		stats.Failed++
	}
	close(j.done)
}

// A chunk is the items [from, to) of a job.
type chunk struct {
	job      *job
	from, to int
}

func (c chunk) run() {
	start, err := time.Now(), errNoReturn
	defer func() {
		var panicked error
		if cause := recover(); cause != nil {
			panicked = fmt.Errorf("%v\n\nin a chunk of the CPU pool:\n%s", cause, debug.Stack())
		}
		c.finish(time.Since(start), err, panicked)
	}()
	err = c.job.work(c.job.ctx, c.from, c.to)
}

func (c chunk) finish(took time.Duration, err, panicked error) {
	j, p := c.job, c.job.task.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	p.stats.Worked += took
	j.lane.served += took
	j.running--
	if panicked != nil {
		j.panicked = panicked
	}
	if err != nil {
		j.stop(err)
		return
	}
	j.task.learn(c.to-c.from, took)
	if seen := pace(took) / pace(c.to-c.from); j.samples == 0 || seen < j.bestPace {
		j.bestPace = seen
	}
	j.samples++
	j.settle()
}
