// Package pool runs CPU-heavy work on the process's one set of CPU slots, so that a burst of it
// neither thrashes the machine nor holds up the rest of the server.
//
// A job is split into chunks, which run on all slots at once. Jobs of different sizes take turns
// between chunks, so a small job does not wait behind a huge one. The queue is bounded, and a job
// that cannot finish by its context's deadline is refused before it uses any CPU.
//
// There is one slot for each core, unless mounts.pool.slots says otherwise. With its first job the
// pool raises GOMAXPROCS above that number, which leaves the runtime a thread for network I/O.
package pool

import (
	"context"

	"hotpath/internal/carve/cpu"
)

// The refusals of [Task.Run]. Both mean "try later or elsewhere", which in HTTP is a 503.
var (
	// ErrBusy means that the queue for jobs of this size is full.
	ErrBusy = cpu.ErrBusy
	// ErrTooLate means that the job would not finish by its deadline.
	ErrTooLate = cpu.ErrTooLate
)

// A Task is one kind of work, whose items each cost about the same. It learns that cost as it runs,
// so make it once and share it between requests.
type Task struct{ task *cpu.Task }

// NewTask returns a Task whose jobs are split into chunks of that many items. Aim for chunks of 0.1
// to 1 ms: a chunk is never interrupted, so its length is what other jobs wait and what a cancelled
// job wastes. Work that cannot be split is one item, in chunks of one.
//
// It panics if chunk is below 1.
func NewTask(chunk int) *Task {
	if chunk < 1 {
		panic("pool: a chunk must have at least one item")
	}
	return &Task{cpu.Shared().NewTask(chunk)}
}

// Run calls work for ranges [from, to) that cover [0, items) exactly once, from several goroutines
// at a time. It starts no more chunks once ctx ends or work fails, and returns that error.
//
// When Run returns, no call of work is running. If work panics, so does Run. A job that work starts
// with the context it was given runs on the slot that work holds.
func (t *Task) Run(ctx context.Context, items int, work func(ctx context.Context, from, to int) error) error {
	return t.task.Run(ctx, items, work)
}
