package backoff_test

import (
	"context"
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/backoff"
)

func TestPausesGrowToTheirLimitAndStayInItsUpperHalf(t *testing.T) {
	policy := backoff.Policy{First: time.Second, Max: 20 * time.Second, Factor: 3}
	for retry, full := range map[int]time.Duration{0: time.Second, 1: 3 * time.Second, 2: 9 * time.Second, 3: policy.Max, math.MaxInt: policy.Max} {
		seen := map[time.Duration]bool{}
		for range 100 {
			pause := policy.Pause(retry)
			assert.True(t, full/2 <= pause && pause <= full, "retry %d waits %v", retry, pause)
			seen[pause] = true
		}
		assert.Greater(t, len(seen), 1, "the pauses must be scattered")
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, backoff.Sleep(ctx, time.Hour), context.Canceled)
}
