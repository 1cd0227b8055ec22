package main

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"hotpath/internal/testbed"
)

// A B owns the processes and folders of one measurement. It implements testbed.T.
type B struct {
	failed atomic.Bool

	mu       sync.Mutex
	cleanups []func()
}

// run calls f, ends what f started, and reports whether it succeeded.
func run(f func(*B)) bool {
	b, done := new(B), make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			for _, cleanup := range slices.Backward(b.cleanups) {
				cleanup()
			}
		}()
		f(b)
	}()
	<-done
	return !b.Failed()
}

// scoped runs f with a B of its own, so that its servers are gone before the next ones start.
func scoped[T any](b *B, f func(*B) T) (result T) {
	if !run(func(b *B) { result = f(b) }) {
		b.Fatalf("a measurement failed")
	}
	return result
}

func (*B) Helper()                         {}
func (*B) Logf(format string, args ...any) { fmt.Printf(format+"\n", args...) }
func (b *B) Failed() bool                  { return b.failed.Load() }

func (b *B) Cleanup(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.cleanups = append(b.cleanups, f)
}

func (b *B) Fatalf(format string, args ...any) {
	b.failed.Store(true)
	fmt.Fprintf(os.Stderr, format+"\n", args...)
	runtime.Goexit()
}

func (b *B) TempDir() string {
	dir, err := os.MkdirTemp("", "hotpath-bench-")
	testbed.Must(b, err)
	b.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// medianRatio measures ours and theirs by turns, so that a noisy spell hits both. It is for peers;
// compareBuilds is for two builds of Hotpath.
func medianRatio(b *B, rounds int, ours, theirs func(*B) float64) float64 {
	ratios := make([]float64, rounds)
	for i := range ratios {
		ratios[i] = scoped(b, ours) / scoped(b, theirs)
	}
	return quantile(ratios, 0.5)
}

func quantile[T cmp.Ordered](values []T, q float64) T {
	return slices.Sorted(slices.Values(values))[int(q*float64(len(values)-1)+0.5)]
}
