package live_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/platform/route"
)

func refusing(context.Context) ([]byte, error) { return nil, errors.New("connection refused") }

func TestADocumentOfAPatternIsLoadedByItsFirstRequestAndLetGoWhenIdle(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		assert.NoError(t, f.Ready())
		assert.Zero(t, f.status().Pattern.Loaded)
		assert.Equal(t, 1, f.readsDuring(func() { assert.Equal(t, `[1]`, string(f.poll("race-1").Body)) }))
		watcher := f.watchMany("name=race-2")

		for range 3 {
			pass(50 * time.Second)
			assert.Zero(t, f.readsDuring(func() { f.poll("race-1") }))
		}
		pass(62 * time.Second)
		assert.Equal(t, 1, f.status().Pattern.Loaded, "the one with a viewer stays")
		watcher.Close()
		pass(62 * time.Second)
		assert.Zero(t, f.status().Pattern.Loaded)
	})
}

func TestRequestsThatComeDuringAFirstReadShareIt(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.locked(func() {
			f.read = func(context.Context) ([]byte, error) {
				time.Sleep(300 * time.Millisecond)
				return []byte(`{}`), nil
			}
		})
		assert.Equal(t, 1, f.readsDuring(func() {
			var requests sync.WaitGroup
			for range 50 {
				requests.Go(func() { assert.Equal(t, `{}`, string(f.poll("race-7").Body)) })
			}
			requests.Wait()
		}))
	})
}

func TestOnlyNamesThatFitThePatternReachTheSource(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		assert.Zero(t, f.readsDuring(func() {
			for _, name := range []string{"race-", "race-.", "race-..", "race-.x", "race-a b", `race-a"`, "race-a\\b", "race-1\n", "race-{id}", "race-é", "race-1/x", "race-" + strings.Repeat("1", 60)} {
				assert.Equal(t, http.StatusNotFound, f.poll(name).Status, name)
			}
		}))
	})
}

func TestANamedDocumentComesBeforeAPatternAndEachParameterGoesToItsPlace(t *testing.T) {
	runRaces(t, func(c *live.Config) {
		named, two := c.Documents[0], c.Documents[0]
		named.Name, named.URL = "race-1", "race-2"
		two.Name, two.URL = "{n}.of.{kind}", "{kind}-{n}"
		c.Documents = append(c.Documents, named, two)
	}, func(t *testing.T, f *fixture) {
		assert.Equal(t, `[2]`, string(f.poll("race-1").Body))
		assert.Equal(t, `[1]`, string(f.poll("1.of.race").Body))
	})
}

func TestAnUnknownRaceIsA404ThatIsRememberedBriefly(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.poll("race-1")
		assert.Equal(t, 1, f.readsDuring(func() {
			for _, target := range []string{"race-9", "race-9", "race-9/events"} {
				r := f.poll(target)
				assert.Equal(t, http.StatusNotFound, r.Status)
				assert.Equal(t, "no-store", r.header.Get("Cache-Control"))
			}
		}))
		f.store("race-9", `[9]`)
		for range 4 {
			pass(time.Second)
			assert.Equal(t, http.StatusNotFound, f.poll("race-9").Status)
		}
		pass(2 * time.Second)
		assert.Equal(t, `[9]`, string(f.poll("race-9").Body))
		assert.Zero(t, f.metric("hotpath_live_stale"))
		assert.Empty(t, f.log.String())
	})
}

func TestAViewerOfAnUnknownRaceDoesNotProlongIts404(t *testing.T) {
	runRaces(t, func(c *live.Config) { c.Documents[0].Every = time.Hour }, func(t *testing.T, f *fixture) {
		f.watchMany("name=race-9")
		f.store("race-9", `[9]`)
		pass(6 * time.Second)
		assert.Equal(t, `[9]`, string(f.poll("race-9").Body))
	})
}

func TestMadeUpNamesNeitherFloodTheSourceNorPushOutDocuments(t *testing.T) {
	runRaces(t, func(c *live.Config) { c.MaxDocuments, c.Documents[0].MaxMisses = 2, 10 }, func(t *testing.T, f *fixture) {
		f.poll("race-1")
		watcher := f.watchMany("name=race-2")
		watcher.take()
		const seconds = 10
		reads := f.readsDuring(func() {
			for i := range seconds * 200 {
				assert.Contains(t, []int{http.StatusNotFound, http.StatusServiceUnavailable}, f.poll(fmt.Sprint("race-x", i)).Status)
				f.do(http.MethodGet, fmt.Sprint("/v1/live-events?name=race-y", i)) // It stays open.
				pass(5 * time.Millisecond)
			}
		})
		// First reads and retries each have max_misses and a burst; two real documents are read too.
		assert.LessOrEqual(t, reads, 2*(10*seconds+50)+2*seconds+2)
		assert.Positive(t, f.metric("hotpath_live_loads_refused_total"))
		assert.Zero(t, f.readsDuring(func() { assert.Equal(t, `[1]`, string(f.poll("race-1").Body)) }))
		assert.Nil(t, f.status().Problem)

		f.store("race-2", `[22]`)
		pass(time.Second)
		assert.Contains(t, watcher.take(), `snapshot {"name":"race-2","document":[22]}`)
	})
}

func TestAtMaxDocumentsTheLeastUsedWithoutViewersMakesRoom(t *testing.T) {
	runRaces(t, func(c *live.Config) { c.MaxDocuments = 2 }, func(t *testing.T, f *fixture) {
		f.store("race-3", `[3]`)
		for _, name := range []string{"race-1", "race-2", "race-1", "race-3"} {
			assert.Equal(t, http.StatusOK, f.poll(name).Status)
			pass(time.Second)
		}
		assert.Zero(t, f.readsDuring(func() { f.poll("race-1") }))

		watcher := f.watchMany("name=race-1&name=race-3")
		assert.Equal(t, http.StatusServiceUnavailable, f.poll("race-2").Status)
		pass(0)
		assert.Contains(t, f.log.String(), "max_documents")
		assert.Equal(t, 2, f.status().Pattern.Loaded)
		watcher.Close()
		pass(6 * time.Second)
		assert.Equal(t, http.StatusOK, f.poll("race-2").Status)
	})
}

func TestHealthGoesByPattern(t *testing.T) {
	start(t, &fixture{read: refusing, stored: map[string]string{}}, "race-{id}", nil, func(t *testing.T, f *fixture) {
		assert.ErrorContains(t, f.Ready(), "race-{id}")
		assert.Equal(t, 1.0, f.metric("hotpath_live_stale"))
		assert.Equal(t, "unavailable", f.status().Problem.Reason)
		assert.Equal(t, http.StatusServiceUnavailable, f.poll("race-1").Status, "an outage is no 404")

		f.behave(nil)
		assert.NoError(t, f.Ready(), "though nobody has asked, and no race exists")
		assert.Zero(t, f.metric("hotpath_live_stale"))

		for i := range 435 {
			f.store(fmt.Sprint("race-a", i), `{}`)
			require.Equal(t, http.StatusOK, f.poll(fmt.Sprint("race-a", i)).Status)
		}
		f.behave(refusing)
		assert.NoError(t, f.Ready(), "what is stale can be served")
		assert.Equal(t, 435, f.status().Pattern.Stale)
		assert.Equal(t, 1.0, f.metric("hotpath_live_stale"))
		assert.Equal(t, 2, strings.Count(f.log.String(), "cannot refresh"), "once for each outage")
		families, err := f.metrics.Gather()
		require.NoError(t, err)
		for _, family := range families {
			assert.LessOrEqual(t, len(family.GetMetric()), 4, family.GetName())
		}
	})
}

func TestAFlappingSourceIsLoggedOnceAMinute(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		for range 300 {
			f.behave(refusing)
			f.put(`{}`)
		}
		assert.InDelta(t, 3+10, strings.Count(f.log.String(), "cannot refresh"), 1)
		assert.InDelta(t, 3+10, strings.Count(f.log.String(), "good again"), 1)

		f.put(`[`)
		pass(time.Minute)
		lines := strings.Split(strings.TrimSpace(f.log.String()), "\n")
		assert.Contains(t, lines[len(lines)-1], "not_json", "a problem that lasts gets its turn")
	})
}

func TestAPollAllocatesNothing(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		request := route.Request{Method: http.MethodGet, Path: "/v1/live/race-1"}
		handler, w := f.handler(request.Path), new(route.Reply)
		assert.Zero(t, testing.AllocsPerRun(100, func() {
			w.Fields = w.Fields[:0]
			handler(w, &request)
		}))
		assert.Equal(t, `[1]`, string(w.Body))
	})
}
