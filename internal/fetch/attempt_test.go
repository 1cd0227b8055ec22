package fetch

import (
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/objstore"
)

// firstly makes the first n attempts at every key go as a says.
func (r *rig) firstly(n int, a answer) {
	r.behave(func(_ string, attempt int) answer {
		if attempt <= n {
			return a
		}
		return answer{wait: usual}
	})
}

func TestAReadIsHedgedWhetherItIsSlowToStartOrToFinish(t *testing.T) {
	for name, slow := range map[string]answer{"start": {wait: never}, "finish": {stall: never}} {
		t.Run(name, func(t *testing.T) {
			simulate(t, nil, func(t *testing.T, r *rig) {
				r.warm()
				before := r.State()
				r.firstly(1, slow)
				got := r.fetch("a")
				assert.Equal(t, "a", got.body())
				assert.Equal(t, usual*5/4+usual, got.took)
				time.Sleep(2 * usual)
				assert.Equal(t, before.HedgesWon+1, r.State().HedgesWon)
				assert.Zero(t, r.State().ReadsInFlight, "the loser is cancelled")
			})
		})
	}
}

func TestAnAttemptThatLosesNarrowlyIsLeftToFinish(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.warm()
		r.firstly(1, answer{wait: 3 * usual})
		r.fetch("a")
		time.Sleep(usual / 2)
		assert.Equal(t, 1, r.State().ReadsInFlight)
	})
}

func TestAHedgeThatStallsIsHedgedOnceMore(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.firstly(2, answer{wait: never})
		assert.True(t, r.fetch("a").Complete)
		r.always(answer{wait: never})
		r.fetch("b")
		assert.Equal(t, maxParallelAttempts, r.seen().calls["b"])
	})
}

func TestTheHedgeDelayFollowsTheStore(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		for round, latency := range []time.Duration{300 * ms, 15 * ms, ms} {
			r.always(answer{wait: latency})
			for i := range 6 {
				r.fetch(keys(fmt.Sprint(round, i, "-"), 100)...)
			}
			assert.Equal(t, milliseconds(max(latency*5/4, minHedgeDelay)), r.State().HedgeDelayMS)
		}
	})
}

func TestHedgesStayWithinTheirBudget(t *testing.T) {
	for _, percent := range []int{0, 5, 10} {
		simulate(t, func(c *StoreConfig) { c.HedgePercent = float64(percent) }, func(t *testing.T, r *rig) {
			r.always(answer{wait: never})
			for i := range 10 {
				r.fetch(keys(fmt.Sprint(i, "-"), 100)...)
			}
			assert.InDelta(t, 1000+10*percent, r.requests(), float64(min(percent, 1)*hedgeSavings))
		})
	}
}

func TestABatchThatIsAllALittleLateLeavesAHedgeForTheReadThatStalled(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.warm()
		r.behave(func(key string, attempt int) answer {
			if key == "k99" && attempt == 1 {
				return answer{wait: never}
			}
			return answer{wait: 3 * usual}
		})
		assert.True(t, r.fetch(keys("k", 100)...).Complete)
	})
}

func TestSlowDownStopsHedgingForAWhile(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.firstly(1, answer{err: objstore.ErrSlowDown})
		got := r.fetch("throttled")
		assert.True(t, got.Complete)
		assert.GreaterOrEqual(t, got.took, afterSlowDown.First/2)

		r.firstly(1, answer{wait: never})
		assert.False(t, r.fetch("a").Complete)
		assert.Equal(t, 1, r.seen().calls["a"])
		time.Sleep(slowDownPause)
		assert.True(t, r.fetch("b").Complete)
	})
}

func TestOnlyErrorsThatMayPassAreRetried(t *testing.T) {
	for err, attempts := range map[error]int{io.ErrUnexpectedEOF: 4, objstore.ErrForbidden: 1, objstore.ErrInvalid: 1} {
		simulate(t, noHedging, func(t *testing.T, r *rig) {
			r.always(answer{err: err})
			got := r.fetch("a")
			assert.Equal(t, Result{Key: "a", Status: StatusError, Error: err.Error()}, got.Results[0])
			assert.Equal(t, attempts, r.requests(), err)
		})
	}
}

func TestNoRetryIsMadeThatCannotFitTheDeadline(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.always(answer{wait: 90 * ms, err: errors.New("reset")})
		got := r.send(t.Context(), within(100*ms, "a"))
		assert.Equal(t, []Status{StatusError}, got.statuses())
		assert.Equal(t, 1, r.requests())
	})
}

func TestEveryReadGetsOneRetryButAStoreThatIsDownNoMore(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.always(answer{err: errors.New("refused")})
		r.fetch(keys("down", 2000)...)
		assert.Equal(t, 2*2000+retryBurst, r.requests())

		r.firstly(1, answer{err: io.ErrUnexpectedEOF})
		assert.True(t, r.fetch(keys("cut", 2000)...).Complete)
	})
}

func TestAFailedHedgeLeavesTheFirstAttemptToFinish(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.behave(func(_ string, attempt int) answer {
			if attempt == 1 {
				return answer{wait: time.Second}
			}
			return answer{err: errors.New("reset")}
		})
		assert.True(t, r.fetch("a").Complete)
	})
}
