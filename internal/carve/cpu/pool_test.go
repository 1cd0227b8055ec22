package cpu

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// spend stands in for computing: on synctest's clock, each item takes a millisecond.
func spend(_ context.Context, from, to int) error {
	time.Sleep(time.Duration(to-from) * time.Millisecond)
	return nil
}

// measured returns a task with chunks of one item, whose cost the pool knows.
func measured(t *testing.T, p *Pool) *Task {
	task := p.NewTask(1)
	require.NoError(t, task.Run(t.Context(), 4, spend))
	synctest.Wait()
	return task
}

func within(t *testing.T, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), d)
	t.Cleanup(cancel)
	return ctx
}

func TestEveryItemRunsExactlyOnce(t *testing.T) {
	p := New(3, 8)
	for chunk := 1; chunk < 12; chunk++ {
		for items := range 40 {
			runs := make([]atomic.Int32, items)
			require.NoError(t, p.NewTask(chunk).Run(t.Context(), items, func(_ context.Context, from, to int) error {
				assert.LessOrEqual(t, to-from, chunk)
				for i := from; i < to; i++ {
					runs[i].Add(1)
				}
				return nil
			}))
			for i := range runs {
				require.EqualValues(t, 1, runs[i].Load(), "item %d of %d, in chunks of %d", i, items, chunk)
			}
		}
	}
}

func TestAJobUsesEverySlotAndNoMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		require.NoError(t, New(4, 8).NewTask(1).Run(t.Context(), 400, spend))
		assert.Equal(t, 100*time.Millisecond, time.Since(start))
	})
}

func TestACancelledJobStopsAfterItsRunningChunks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(2, 8)
		ctx, cancel := context.WithCancel(t.Context())
		time.AfterFunc(15*time.Millisecond, cancel)
		require.ErrorIs(t, p.NewTask(10).Run(ctx, 10_000, spend), context.Canceled)
		synctest.Wait()
		assert.Equal(t, Stats{Slots: 2, Cancelled: 1, Worked: 40 * time.Millisecond}, p.Stats())
	})
}

func TestAFailingChunkEndsItsJobAndFreesItsSlot(t *testing.T) {
	task, broken, calls := New(1, 8).NewTask(1), errors.New("broken"), 0
	run := func(work func() error) error {
		return task.Run(t.Context(), 100, func(context.Context, int, int) error { calls++; return work() })
	}
	assert.ErrorIs(t, run(func() error { return broken }), broken)
	assert.ErrorIs(t, run(func() error { runtime.Goexit(); return nil }), errNoReturn)
	func() {
		defer func() { assert.ErrorContains(t, recover().(error), "out of range") }()
		_ = run(func() error { panic("out of range") })
	}()
	assert.Equal(t, 3, calls)
	assert.NoError(t, run(func() error { return nil }))
}

func TestAJobWithinAJobDoesNotDeadlock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task, start := New(1, 8).NewTask(2), time.Now()
		require.NoError(t, task.Run(t.Context(), 1, func(ctx context.Context, _, _ int) error { return task.Run(ctx, 5, spend) }))
		assert.Equal(t, 5*time.Millisecond, time.Since(start))
	})
}

func TestSmallJobsPassAFullQueueOfHugeOnes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := measured(t, New(2, 4))
		var huge sync.WaitGroup
		defer huge.Wait()
		for range 4 {
			huge.Go(func() { assert.NoError(t, task.Run(t.Context(), 2000, spend)) })
		}
		time.Sleep(500 * time.Millisecond)

		start := time.Now()
		assert.ErrorIs(t, task.Run(t.Context(), 2000, spend), ErrBusy)
		assert.NoError(t, task.Run(t.Context(), 2, spend))
		assert.LessOrEqual(t, time.Since(start), 3*time.Millisecond)
	})
}

func TestSmallJobsDoNotStarveAHugeOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := measured(t, New(2, 64))
		ctx, cancel := context.WithCancel(t.Context())
		var small sync.WaitGroup
		for range 20 {
			small.Go(func() {
				for ctx.Err() == nil {
					_ = task.Run(ctx, 2, spend)
				}
			})
		}
		start := time.Now()
		assert.NoError(t, task.Run(t.Context(), 1000, spend))
		assert.InDelta(t, time.Second, time.Since(start), float64(20*time.Millisecond), "it has half of the pool")
		cancel()
		small.Wait()
	})
}

func TestAJobThatWouldBeLateIsRefusedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := measured(t, New(2, 8))
		start := time.Now()
		assert.ErrorIs(t, task.Run(within(t, 100*time.Millisecond), 300, spend), ErrTooLate, "too big")

		var ahead sync.WaitGroup
		defer ahead.Wait()
		ahead.Go(func() { assert.NoError(t, task.Run(t.Context(), 900, spend)) })
		synctest.Wait()
		assert.ErrorIs(t, task.Run(within(t, 400*time.Millisecond), 300, spend), ErrTooLate, "too far back")
		assert.Zero(t, time.Since(start))
		assert.NoError(t, task.Run(within(t, 850*time.Millisecond), 300, spend))
	})
}

func TestAnUnmeasuredJobEndsOnceItsPaceShowsItWillBeLate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		assert.ErrorIs(t, New(1, 8).NewTask(1).Run(within(t, time.Second), 5000, spend), ErrTooLate)
		assert.Equal(t, trustedSamples*time.Millisecond, time.Since(start))
	})
}

func TestAStallDoesNotShutATaskOutForGood(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		task := New(1, 8).NewTask(1)
		require.NoError(t, task.Run(t.Context(), 1, func(ctx context.Context, _, _ int) error { return spend(ctx, 0, 60_000) }))
		for range 2 {
			assert.ErrorIs(t, task.Run(within(t, time.Second), 10, spend), ErrTooLate)
			time.Sleep(doubtAfter + time.Second)
		}
		assert.NoError(t, task.Run(within(t, time.Second), 10, spend))
	})
}

func TestThroughputHoldsAtTenTimesCapacity(t *testing.T) {
	const patience = 300 * time.Millisecond
	for name, caller := range map[string]func(*testing.T) context.Context{
		"callers wait":          (*testing.T).Context,
		"callers set deadlines": func(t *testing.T) context.Context { return within(t, patience) },
		"callers hang up": func(t *testing.T) context.Context {
			ctx, cancel := context.WithCancel(t.Context())
			time.AfterFunc(patience, cancel)
			return ctx
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				p := New(2, DefaultQueue)
				task := measured(t, p)
				var callers sync.WaitGroup
				defer callers.Wait()
				for range 5000 { // Jobs of 10 ms, one a millisecond: there is time for 500.
					callers.Go(func() { _ = task.Run(caller(t), 20, spend) })
					time.Sleep(time.Millisecond)
				}
				assert.Greater(t, p.Stats().Done, int64(475))
			})
		})
	}
}

func TestTheSharedPoolLeavesAThreadForIO(t *testing.T) {
	require.NoError(t, Shared().NewTask(1).Run(t.Context(), 1, func(context.Context, int, int) error { return nil }))
	assert.Greater(t, runtime.GOMAXPROCS(0), Shared().Stats().Slots)
}
