package fetch

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

func TestACopyIsServedForItsTTLAndThenRevalidated(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.always(answer{body: "old"})
		assert.False(t, r.fetch("a").Results[0].Cached)
		time.Sleep(r.config.Cache.TTL - ms)
		assert.True(t, r.fetch("a").Results[0].Cached)
		assert.Equal(t, 1, r.requests())

		time.Sleep(ms)
		assert.Equal(t, Result{Key: "a", Status: StatusOK, Body: new("old"), ETag: `"old"`, ContentType: "text/plain", Cached: true}, r.fetch("a").Results[0])
		assert.EqualValues(t, 1, r.State().Revalidations)

		r.always(answer{body: "new"})
		assert.Equal(t, "old", r.fetch("a").body(), "revalidation renews the TTL")
		time.Sleep(r.config.Cache.TTL)
		assert.Equal(t, "new", r.fetch("a").body())
	})
}

func TestACopyThatIsEvictedDuringItsRevalidationIsReadAgain(t *testing.T) {
	simulate(t, func(c *StoreConfig) { c.Cache.TTL = 0 }, func(t *testing.T, r *rig) {
		r.fetch("a")
		pending := r.start(t.Context(), Request{Keys: []string{"a"}})
		r.cache.drop("a")
		assert.Equal(t, "a", (<-pending).body())
	})
}

func TestAMissingKeyIsRememberedBriefly(t *testing.T) {
	simulate(t, nil, func(t *testing.T, r *rig) {
		r.firstly(1, answer{err: objstore.ErrMissing})
		r.fetch("a")
		assert.Equal(t, Result{Key: "a", Status: StatusMissing, Cached: true}, r.fetch("a").Results[0])
		time.Sleep(r.config.Cache.MissingTTL)
		assert.Equal(t, "a", r.fetch("a").body())
	})
}

func TestBypassingTheCacheSeesTheLatestWriteAndAnOlderReadDoesNotUndoIt(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.always(answer{wait: time.Second, body: "first"})
		older := r.start(t.Context(), Request{Keys: []string{"a"}})
		for _, body := range []string{"second", "third"} {
			time.Sleep(ms)
			r.always(answer{body: body})
			assert.Equal(t, body, r.send(t.Context(), Request{Keys: []string{"a"}, NoCache: true}).body())
		}
		assert.Equal(t, "first", (<-older).body())
		assert.Equal(t, "third", r.fetch("a").body())
	})
}

func TestAReadThatJustMissesItsDeadlineWarmsTheCache(t *testing.T) {
	simulate(t, noHedging, func(t *testing.T, r *rig) {
		r.always(answer{wait: time.Second})
		assert.False(t, r.send(t.Context(), within(900*ms, "a")).Complete)
		time.Sleep(101 * ms)
		assert.True(t, r.fetch("a").Results[0].Cached)

		r.always(answer{wait: never})
		r.fetch("b")
		time.Sleep(r.config.Linger + ms)
		assert.Zero(t, r.State().ReadsInFlight)
	})
}

func TestTheCacheStaysWithinItsSize(t *testing.T) {
	for _, size := range []config.Size{0, 64 * config.KiB} {
		simulate(t, func(c *StoreConfig) { c.Cache.MaxSize = size }, func(t *testing.T, r *rig) {
			r.always(answer{body: strings.Repeat("x", 1000)})
			assert.True(t, r.fetch(keys("k", 1000)...).Complete)
			assert.InDelta(t, int64(size)*9/10, r.State().CacheBytes, float64(size/10))
		})
	}
}

func allowStale(c *StoreConfig) { c.Cache.TTL, c.Cache.StaleFor = time.Second, time.Minute }

func TestStaleCopiesStandInOnlyForAStoreThatOptsIn(t *testing.T) {
	for status, fault := range map[Status]answer{StatusError: {err: errors.New("refused")}, StatusTimeout: {wait: never}} {
		simulate(t, allowStale, func(t *testing.T, r *rig) {
			r.fetch("a")
			time.Sleep(time.Second)
			r.always(fault)
			got := r.fetch("a")
			assert.Equal(t, "a", got.body())
			assert.True(t, got.Results[0].Stale)
			assert.Equal(t, []Status{status}, r.send(t.Context(), Request{Keys: []string{"a"}, NoCache: true}).statuses())
			time.Sleep(time.Minute)
			assert.Equal(t, []Status{status}, r.fetch("a").statuses(), "the copy is too old now")
		})
		simulate(t, nil, func(t *testing.T, r *rig) {
			r.fetch("a")
			time.Sleep(r.config.Cache.TTL)
			r.always(fault)
			assert.Equal(t, []Status{status}, r.fetch("a").statuses())
		})
	}
}

func TestWhatTheStoreHasWithdrawnIsNeverServedStale(t *testing.T) {
	for _, err := range []error{objstore.ErrMissing, objstore.ErrForbidden} {
		simulate(t, allowStale, func(t *testing.T, r *rig) {
			r.fetch("a")
			for _, fault := range []answer{{err: err}, {wait: never}} {
				time.Sleep(5 * time.Second)
				r.always(fault)
				assert.Nil(t, r.fetch("a").Results[0].Body)
			}
		})
	}
}

func TestPastCapacityStaleCopiesSpareABatchItsRefusal(t *testing.T) {
	simulate(t, func(c *StoreConfig) { allowStale(c); c.Concurrency, c.MaxQueue = 1, 0 }, func(t *testing.T, r *rig) {
		r.fetch("a")
		time.Sleep(time.Second)
		pending := r.start(t.Context(), Request{Keys: []string{"b"}})
		assert.True(t, r.fetch("a").Results[0].Stale)
		assert.NotNil(t, r.fetch("a", "c").refusal)
		<-pending
	})
}
