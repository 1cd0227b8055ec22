package fetch

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/health/healthtest"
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

func TestAnObjectsOwnCacheControlShortensItsStayAndNeverLengthensIt(t *testing.T) {
	const ttl = 30 * time.Second
	for header, want := range map[string]time.Duration{
		"": ttl, "public, max-age=86400": ttl, "max-age=99999999999999999999": ttl, "Max-Age=5": 5 * time.Second,
		`max-age=60, s-maxage="2"`: 2 * time.Second, "max-age=0": 0, "max-age=soon": 0, "no-cache": 0, "private,no-store": 0,
	} {
		simulate(t, nil, func(t *testing.T, r *rig) {
			r.always(answer{cacheControl: header})
			began := time.Now()
			r.fetch("a")
			for r.fetch("a"); r.requests() == 1; r.fetch("a") {
				time.Sleep(time.Second)
			}
			assert.Equal(t, want, time.Since(began), header)
		})
	}
}

func TestAnObjectCanForbidStaleCopiesOfItselfEvenWithoutChanging(t *testing.T) {
	for _, header := range []string{"no-store", "no-cache", "max-age=1, must-revalidate"} {
		simulate(t, func(c *StoreConfig) { allowStale(c); c.Cache.StaleWhileRevalidate = time.Minute }, func(t *testing.T, r *rig) {
			r.fetch("old")
			time.Sleep(time.Second)
			r.always(answer{cacheControl: header})
			r.fetch("old", "new")
			time.Sleep(time.Second)
			r.always(answer{err: errors.New("refused")})
			assert.Equal(t, []Status{StatusError, StatusError}, r.fetch("old", "new").statuses(), header)
		})
	}
}

func TestWithinStaleWhileRevalidateNobodyWaitsAndOneReadRenewsTheCopy(t *testing.T) {
	simulate(t, func(c *StoreConfig) { noHedging(c); c.Cache.StaleWhileRevalidate = time.Minute }, func(t *testing.T, r *rig) {
		r.fetch("a")
		time.Sleep(r.config.Cache.TTL)
		r.always(answer{wait: time.Second, body: "new"})
		for range 10 {
			got := r.fetch("a")
			assert.Zero(t, got.took)
			assert.True(t, got.Results[0].Stale)
		}
		time.Sleep(time.Second + ms)
		assert.Equal(t, "new", r.fetch("a").body())
		assert.Equal(t, 2, r.requests())
		assert.Equal(t, KeyCounts{Total: 12, OK: 2}, r.State().Keys)
		assert.Empty(t, healthtest.Findings(r.service(time.Second).Assess), "nothing has failed")

		time.Sleep(r.config.Cache.TTL + time.Minute)
		assert.Equal(t, time.Second, r.fetch("a").took, "the copy is too old now")
	})
}

func TestWhileAStoreIsDownStaleCopiesComeAtOnceAndKeepTheNodeReady(t *testing.T) {
	simulate(t, allowStale, func(t *testing.T, r *rig) {
		service := r.service(time.Second)
		r.fetch("a")
		time.Sleep(time.Second)
		r.always(answer{wait: never})
		r.fetch(keys("b", downAfter)...)
		got := r.fetch("a")
		assert.Zero(t, got.took)
		assert.True(t, got.Results[0].Stale)
		assert.NoError(t, service.Ready())
		assert.Contains(t, healthtest.Findings(service.Assess), "failing FetchErrors test")

		time.Sleep(time.Minute)
		assert.Error(t, service.Ready(), "no copy is young enough")
	})
}

func TestAPurgeLeavesNoCopyAndNoReadThatBeganBeforeIt(t *testing.T) {
	simulate(t, func(c *StoreConfig) { allowStale(c); noHedging(c) }, func(t *testing.T, r *rig) {
		r.fetch("cached", "kept")
		r.always(answer{wait: 500 * ms, body: "old"})
		older := r.start(t.Context(), Request{Keys: []string{"reading"}})
		r.purge("cached", "reading")
		r.always(answer{err: errors.New("refused")})
		for range 2 {
			assert.Equal(t, []Status{StatusError, StatusError, StatusOK}, r.fetch("cached", "reading", "kept").statuses())
			time.Sleep(600 * ms)
		}
		assert.Equal(t, "old", (<-older).body())
	})
}
