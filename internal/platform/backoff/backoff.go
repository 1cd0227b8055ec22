// Package backoff spaces out retries.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

// A Policy is a pause that grows with each failure.
type Policy struct {
	First, Max time.Duration
	// Factor is how many times longer each pause is than the one before. It defaults to 2.
	Factor int
}

// Pause is how long to wait before the retry with this number, counted from 0. It is drawn from
// the upper half of the full pause, so that clients which failed together do not return together.
func (p Policy) Pause(retry int) time.Duration {
	pause := p.First
	for ; retry > 0 && pause < p.Max; retry-- {
		pause *= time.Duration(max(p.Factor, 2))
	}
	half := min(pause, p.Max) / 2
	return half + rand.N(half+1)
}

// Sleep waits for the pause, or returns ctx's error as soon as ctx ends.
func Sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
