package fetch

import (
	"context"
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

func TestEveryKeyHasItsStatusInRequestOrderByTheDeadline(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.MaxObjectSize = 10 }, func(t *testing.T, r *rig) {
		answers := map[string]answer{
			"late": {wait: 290 * ms}, "gone": {err: objstore.ErrMissing}, "hung": {wait: never}, "stalled": {stall: never},
			"big": {body: "eleven long"}, "denied": {err: objstore.ErrForbidden},
		}
		r.behave(func(key string, _ int) answer { return answers[key] })
		got := r.send(t.Context(), within(300*ms, "late", "gone", "hung", "stalled", "big", "denied", "../out", "", "a"))
		assert.Equal(t, []Status{StatusOK, StatusMissing, StatusTimeout, StatusTimeout, StatusTooLarge, StatusError, StatusError, StatusError, StatusOK}, got.statuses())
		assert.Equal(t, 300*ms, got.took)
		assert.False(t, got.Complete)
		assert.NotContains(t, r.seen().calls, "../out")
		assert.Equal(t, KeyCounts{Total: 9, OK: 2, Missing: 1, Timeout: 2, TooLarge: 1, Error: 1, Invalid: 2}, r.State().Keys)
		assert.EqualValues(t, 1, r.State().DeadlinesMissed)
	})
}

func TestTheDeadlineCoversTheQueueAndWhatIsQueuedIsNeverRead(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency = 1 }, func(t *testing.T, r *rig) {
		got := r.send(t.Context(), within(2*usual+ms, keys("k", 5)...))
		assert.Equal(t, []Status{StatusOK, StatusOK, StatusTimeout, StatusTimeout, StatusTimeout}, got.statuses())
		time.Sleep(time.Minute)
		assert.Equal(t, 3, r.requests())
	})
}

func TestTheDeadlineRunsFromArrival(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.fetch("cached")
		b, refusal := r.begin(t.Context(), &query{keys: []string{"cached", "new"}, arrival: time.Now().Add(-time.Second), timeout: time.Second})
		require.Nil(t, refusal)
		defer b.close()
		assert.Equal(t, StatusOK, b.order[0].status)
		assert.Equal(t, StatusTimeout, b.order[1].status)
	})
}

func TestRepeatedKeysEachGetTheResultOfOneRead(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		got := r.fetch("a", "b", "a")
		assert.Equal(t, "a", got.body())
		assert.Equal(t, got.Results[0], got.Results[2])
		assert.Equal(t, 2, r.requests())
	})
}

func TestAStoreMayCallForbiddenKeysMissing(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.ForbiddenIsMissing = true }, func(t *testing.T, r *rig) {
		r.always(answer{err: objstore.ErrForbidden})
		got := r.fetch("a")
		assert.Equal(t, []Status{StatusMissing}, got.statuses())
		assert.True(t, got.Complete)
	})
}

func TestCallersShareOneReadAndOnesHangingUpFailsNoOther(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Linger = 0 }, func(t *testing.T, r *rig) {
		ctx, hangUp := context.WithCancel(t.Context())
		first, hasty, patient := r.start(ctx, within(time.Second, "a")), r.start(t.Context(), within(ms, "a")), r.start(t.Context(), within(time.Second, "a"))
		hangUp()
		assert.Zero(t, (<-first).took)
		assert.Equal(t, []Status{StatusTimeout}, (<-hasty).statuses())
		assert.Equal(t, "a", (<-patient).body())
		assert.Equal(t, 1, r.requests())
		assert.EqualValues(t, 1, r.State().DeadlinesMissed, "hanging up is no missed deadline")
	})
}

func TestAKeyInConstantDemandIsNotHeldToAReadThatHangs(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.always(answer{wait: never})
		r.fetch("hot")
		r.always(answer{})
		began := time.Now()
		for !r.fetch("hot").Complete {
			require.Less(t, time.Since(began), 5*time.Second)
		}
	})
}

func TestObjectsBeyondTheReplysSizeAreTooLarge(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.MaxReplySize, c.Concurrency = 10, 1 }, func(t *testing.T, r *rig) {
		for _, source := range []string{"the store", "the cache"} {
			got := r.fetch("four", "four", "three", "a")
			assert.Equal(t, []Status{StatusOK, StatusOK, StatusTooLarge, StatusOK}, got.statuses(), source)
			assert.Contains(t, got.Results[2].Error, "max_reply_size")
			assert.True(t, r.fetch("three").Complete)
		}
	})
}

func TestClosingAnswersTheBatchesThatAreLeft(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.always(answer{wait: never})
		pending := r.start(t.Context(), within(time.Minute, keys("k", 1000)...))
		require.NoError(t, r.Close(t.Context()))
		assert.Zero(t, (<-pending).took)
		assert.Equal(t, "draining", r.fetch("a").refusal.Code)
	})
}

// The rig checks at the end that no slot, flight or byte is left over.
func TestNoMixOfFaultsBreaksADeadlineALimitOrABody(t *testing.T) {
	for seed := range uint64(12) {
		simulate(t, func(c *StoreConfig) {
			c.Concurrency, c.MaxMemory, c.MaxReplySize, c.MaxObjectSize = 16, 6*config.KiB, 3*config.KiB, 900
			c.HedgePercent, c.Linger = 50, time.Duration(seed%3)*100*ms
			c.Cache = CacheConfig{MaxSize: 8 * config.KiB, TTL: 50 * ms, MissingTTL: 10 * ms, StaleFor: time.Duration(seed%2) * time.Second}
		}, func(t *testing.T, r *rig) {
			faults := rand.New(rand.NewPCG(seed, 0))
			errs := []error{objstore.ErrMissing, objstore.ErrForbidden, errors.New("reset"), errors.New("reset"), 12: nil}
			delays := []time.Duration{never, 300 * ms, 30 * ms, 5 * ms, 5 * ms, 9: 0}
			content := func(key string) string { return strings.Repeat(key, 12*int(key[1]-'0')*len(key)+1) }
			r.behave(func(key string, _ int) answer {
				return answer{wait: delays[faults.IntN(len(delays))], stall: delays[faults.IntN(len(delays))], body: content(key), err: errs[faults.IntN(len(errs))]}
			})
			var callers sync.WaitGroup
			for caller := range uint64(8) {
				callers.Go(func() {
					random, all := rand.New(rand.NewPCG(seed, caller+1)), keys("k", 40)
					for range 20 {
						timeout := time.Duration(1+random.IntN(400)) * ms
						request := within(timeout)
						for range 1 + random.IntN(20) {
							request.Keys = append(request.Keys, all[random.IntN(len(all))])
						}
						request.NoCache = random.IntN(5) == 0
						ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(1000))*ms)
						got := r.send(ctx, request)
						cancel()
						assert.LessOrEqual(t, got.took, timeout)
						assert.LessOrEqual(t, r.State().MemoryBytes, int64(r.config.MaxMemory))
						if got.refusal != nil {
							time.Sleep(10 * ms)
							continue
						}
						size := 0
						for i, result := range got.Results {
							size += len(result.Bytes())
							if result.Status == StatusOK {
								assert.Equal(t, content(request.Keys[i]), *result.Body)
							}
						}
						assert.LessOrEqual(t, size, int(r.config.MaxReplySize))
					}
				})
			}
			callers.Wait()
			assert.LessOrEqual(t, r.seen().peak, 16)
			assert.Positive(t, r.State().Keys.OK)
		})
	}
}

func TestAtShutdownAPatientBatchGetsWhatHasArrived(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.behave(func(key string, _ int) answer {
			return map[string]answer{"hung": {wait: never}, "a": {wait: usual}}[key]
		})
		patient, brief := r.start(t.Context(), within(time.Minute, "a", "hung")), r.start(t.Context(), within(time.Second, "hung"))
		r.Drain(5 * time.Second)
		assert.Equal(t, time.Second, (<-brief).took)
		got := <-patient
		assert.Equal(t, 5*time.Second, got.took)
		assert.Equal(t, []Status{StatusOK, StatusTimeout}, got.statuses())
	})
}
