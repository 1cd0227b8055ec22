package cpu

import (
	"context"
	"time"
)

const (
	// assumedChunk is the length of a chunk of a task that has yet to be measured.
	assumedChunk = time.Millisecond
	// memory is about how many chunks an estimate averages over.
	memory = 32
	// doubtAfter is how long an estimate may refuse every job before it is measured afresh. Without
	// that, one stall of the machine could shut a task out for good.
	doubtAfter = 5 * time.Second
	// longestEstimate keeps sums of estimates from overflowing.
	longestEstimate = 24 * time.Hour
)

// A pace is nanoseconds for each item.
type pace float64

func (p pace) times(items int) time.Duration {
	return time.Duration(min(float64(p)*float64(items), float64(longestEstimate)))
}

// A Task is a kind of work and what is known of its cost.
type Task struct {
	pool  *Pool
	chunk int

	// spent and items are sums in which older chunks fade.
	spent, items float64
	refusedSince time.Time
}

// NewTask returns a task whose chunks have that many items.
func (p *Pool) NewTask(chunk int) *Task { return &Task{pool: p, chunk: chunk} }

func (t *Task) pace() (p pace, measured bool) {
	if t.items < float64(t.chunk) {
		return pace(assumedChunk) / pace(t.chunk), false
	}
	return pace(t.spent / t.items), true
}

func (t *Task) learn(items int, took time.Duration) {
	kept := 1 - float64(items)/float64(t.chunk)/memory
	t.spent, t.items = t.spent*kept+float64(took), t.items*kept+float64(items)
	t.refusedSince = time.Time{}
}

func (t *Task) noteRefusal() {
	if t.refusedSince.IsZero() {
		t.refusedSince = time.Now()
	} else if time.Since(t.refusedSince) > doubtAfter {
		t.spent, t.items = 0, 0
	}
}

// slotKey marks the context of work that holds one of the pool's slots.
type slotKey struct{ pool *Pool }

// Run is documented in package pool.
func (t *Task) Run(ctx context.Context, items int, work func(ctx context.Context, from, to int) error) error {
	if err := ctx.Err(); err != nil || items <= 0 {
		return err
	}
	if ctx.Value(slotKey{t.pool}) != nil {
		return t.runInPlace(ctx, items, work) // Waiting for a slot while holding one could deadlock.
	}
	j := &job{task: t, ctx: context.WithValue(ctx, slotKey{t.pool}, true), work: work, items: items, done: make(chan struct{})}
	j.deadline, _ = ctx.Deadline()
	if err := t.pool.admit(j); err != nil {
		return err
	}
	select {
	case <-j.done:
	case <-ctx.Done():
		t.pool.mu.Lock()
		j.abandon()
		t.pool.mu.Unlock()
		<-j.done
	}
	if j.panicked != nil {
		panic(j.panicked)
	}
	return j.err
}

func (t *Task) runInPlace(ctx context.Context, items int, work func(ctx context.Context, from, to int) error) error {
	for from, to := 0, 0; from < items; from = to {
		if err := ctx.Err(); err != nil {
			return err
		}
		to = from + min(t.chunk, items-from)
		if err := work(ctx, from, to); err != nil {
			return err
		}
	}
	return nil
}
