package fetch

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
)

func TestALargeBatchDoesNotStarveASmallOne(t *testing.T) {
	for name, large := range map[string]time.Duration{"of usual reads": usual, "of reads that hang": never} {
		t.Run(name, func(t *testing.T) {
			simulate(t, func(c *StoreConfig) { c.Concurrency = 128 }, func(t *testing.T, r *rig) {
				r.behave(func(key string, _ int) answer {
					if strings.HasPrefix(key, "large") {
						return answer{wait: large}
					}
					return answer{wait: usual}
				})
				pending := r.start(t.Context(), within(5*time.Second, keys("large", 5000)...))
				time.Sleep(510 * ms)
				got := r.fetch(keys("small", 10)...)
				assert.True(t, got.Complete)
				assert.LessOrEqual(t, got.took, 3*usual)
				<-pending
				assert.LessOrEqual(t, r.seen().peak, 128)
			})
		})
	}
}

func TestBatchesGetEqualSharesOfThePool(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency = 4 }, func(t *testing.T, r *rig) {
		first := r.start(t.Context(), within(time.Minute, keys("a", 1000)...))
		got := r.send(t.Context(), within(time.Minute, keys("b", 100)...))
		assert.InDelta(t, 100/2*usual, got.took, float64(2*usual))
		assert.Equal(t, 1100/4*usual, (<-first).took, "no slot is ever idle")
	})
}

func TestAKeyAtTheBackOfALargeBatchIsReadAtOnceForASmallOne(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency = 16 }, func(t *testing.T, r *rig) {
		large := r.start(t.Context(), within(time.Minute, keys("k", 1000)...))
		assert.Equal(t, usual, r.fetch("k999").took)
		assert.True(t, (<-large).Complete)
		assert.Equal(t, 1000, r.requests())
	})
}

func TestPastCapacityBatchesAreRefusedAtOnceAndTheOthersStayWhole(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency = 32 }, func(t *testing.T, r *rig) {
		r.warm()
		var trips []<-chan trip
		for i := range 400 { // over six times what the pool can read
			trips = append(trips, r.start(t.Context(), Request{Keys: keys(fmt.Sprint(i, "-"), 50)}))
			time.Sleep(5 * ms)
		}
		whole, refused := 0, 0
		for _, pending := range trips {
			if got := <-pending; got.refusal != nil {
				refused++
				assert.Zero(t, got.took)
				assert.Equal(t, http.StatusServiceUnavailable, got.refusal.Status)
			} else if got.Complete {
				whole++
			}
		}
		assert.Greater(t, whole, 55, "the pool can read 60 batches in that time")
		assert.Equal(t, 400, whole+refused)
		assert.Equal(t, 2*usual, r.fetch(keys("after", 50)...).took)

		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, 1, r.seen().trims, "what the spike took is let go once, after it")
	})
}

func TestTheQueueHasALimitThatCachedKeysDoNotMeet(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency, c.MaxQueue = 1, 3 }, func(t *testing.T, r *rig) {
		r.fetch("cached")
		pending := r.start(t.Context(), Request{Keys: keys("k", 4)})
		assert.Contains(t, r.fetch("new").refusal.Message, "max_queue")
		assert.True(t, r.fetch("cached").Complete)
		assert.True(t, (<-pending).Complete)
	})
}

func TestReadsThatNobodyWaitsForMakeWay(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Concurrency, c.Linger = 8, time.Minute }, func(t *testing.T, r *rig) {
		r.always(answer{wait: never})
		r.fetch(keys("hung", 50)...)
		r.always(answer{wait: usual})
		assert.LessOrEqual(t, r.fetch(keys("k", 7)...).took, lingerCheck+usual)
	})
}

func littleMemory(c *StoreConfig) { c.MaxMemory, c.MaxReplySize = 3*config.KiB, config.KiB }

func TestUnsentRepliesHoldMemoryUntilTheyAreSent(t *testing.T) {
	simulate(t, littleMemory, func(t *testing.T, r *rig) {
		r.always(answer{body: strings.Repeat("x", 1024)})
		var unsent []*batch
		for _, key := range []string{"a", "a", "b", "c"} {
			b, refusal := r.begin(t.Context(), &query{keys: []string{key}, arrival: time.Now(), timeout: time.Second})
			require.Nil(t, refusal)
			<-b.done
			unsent = append(unsent, b)
		}
		assert.EqualValues(t, 3*config.KiB, r.State().MemoryBytes, "a shared object counts once")

		waiting := r.start(t.Context(), Request{Keys: []string{"d"}})
		assert.Contains(t, r.fetch("e").refusal.Message, "max_memory")
		time.Sleep(50 * ms)
		for _, b := range unsent {
			b.close()
		}
		got := <-waiting
		assert.True(t, got.Complete)
		assert.Equal(t, 50*ms, got.took)
	})
}

func TestBatchesThatTogetherExceedMemoryFinishInTurn(t *testing.T) {
	simulate(t, littleMemory, func(t *testing.T, r *rig) {
		// Every batch gets its first object before any gets its second.
		r.behave(func(key string, _ int) answer {
			return answer{wait: time.Duration(key[1]-'0'+1) * ms, body: strings.Repeat("x", 256)}
		})
		var trips []<-chan trip
		for name := range strings.SplitSeq("abcdefghijklmnop", "") {
			trips = append(trips, r.start(t.Context(), Request{Keys: keys(name, 4)}))
		}
		for _, pending := range trips {
			assert.True(t, (<-pending).Complete)
		}
	})
}
