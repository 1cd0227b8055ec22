package live_test

import (
	"context"
	"errors"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live"
)

func TestARefreshReachesViewersWithoutWaitingForTheInterval(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		v := f.watchMany("name=race-1")
		v.take()
		start := time.Now()
		f.store("race-1", `[11]`)
		assert.Contains(t, string(f.refresh("race-1", "").Body), f.status().Current.ID)
		assert.Equal(t, []string{`snapshot {"name":"race-1","document":[11]}`}, v.take())

		f.store("race-1", `[12]`)
		assert.Equal(t, 1, f.readsDuring(func() {
			for _, message := range []string{"race-1\n", "race-2", "nonsense"} {
				f.listener.Heard(message)
			}
		}))
		assert.Equal(t, []string{`snapshot {"name":"race-1","document":[12]}`}, v.take())

		assert.Equal(t, http.StatusNotFound, f.refresh("race-9", "").Status)
		f.store("race-9", `[9]`)
		assert.Equal(t, http.StatusOK, f.refresh("race-9", "").Status)
		assert.Equal(t, `[9]`, string(f.poll("race-9").Body), "the 404 is forgotten")
		assert.Zero(t, time.Since(start))
	})
}

func TestARefreshSucceedsOnlyIfTheReadDid(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		assert.Zero(t, f.readsDuring(func() {
			for _, header := range []string{"", "Bearer ", "Bearer other", "editor"} {
				assert.Equal(t, http.StatusUnauthorized, f.do(http.MethodPost, "/v1/live/doc/refresh", "Authorization", header).Status)
			}
			assert.Equal(t, http.StatusBadRequest, f.refresh("doc", "?reset=yes").Status)
		}))
		f.put(`{`)
		assert.Equal(t, http.StatusBadGateway, f.refresh("doc", "").Status)
		assert.Contains(t, string(f.refresh("doc", "").Body), "not_json")

		disk := make(chan struct{})
		defer close(disk)
		f.behave(func(context.Context) ([]byte, error) {
			<-disk
			return nil, nil
		})
		assert.Contains(t, string(f.refresh("doc", "").Body), `"timeout"`)
	})
}

func TestRefreshesDuringAReadShareTheNextOne(t *testing.T) {
	run(t, `{}`, func(c *live.Config) { c.Documents[0].Every = time.Hour }, func(t *testing.T, f *fixture) {
		slowly := func(text string) func(context.Context) ([]byte, error) {
			return func(context.Context) ([]byte, error) {
				time.Sleep(2 * time.Second)
				return []byte(text), nil
			}
		}
		f.behave(slowly(`[1]`))
		assert.Equal(t, 2, f.readsDuring(func() {
			f.listener.Heard("doc")
			pass(0)
			f.behave(slowly(`[2]`))
			var requests sync.WaitGroup
			for range 20 {
				requests.Go(func() {
					f.refresh("doc", "")
					assert.Equal(t, `[2]`, f.body())
				})
			}
			requests.Wait()
		}))
	})
}

func TestAMistakenHighVersionCanBeReset(t *testing.T) {
	run(t, `{"v":9999}`, func(c *live.Config) { c.Documents[0].VersionField = "v" }, func(t *testing.T, f *fixture) {
		f.put(`{"v":5}`)
		assert.Equal(t, http.StatusConflict, f.refresh("doc", "").Status)
		assert.Equal(t, http.StatusOK, f.refresh("doc", "?reset=1").Status)
		assert.Equal(t, `{"v":5}`, f.body())

		f.put(`{"v":6}`)
		assert.Equal(t, "9999", f.get("").header.Get("Hotpath-Replaces"))
		assert.Contains(t, string(f.watch("").Next()), "version: 6\nreplaces: 9999\n")

		f.put(`{"v":4}`)
		assert.Equal(t, `{"v":6}`, f.body(), "a reset counts once")
		f.listener.Heard("doc?reset=1")
		pass(0)
		assert.Equal(t, `{"v":4}`, f.body())
	})
}

func TestALostChannelShowsAndWhatItMissedIsReadOnItsReturn(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		pass(0)
		f.listener.Listening(errors.New("NOPERM"))
		assert.Equal(t, &live.ChannelStatus{Message: "NOPERM"}, f.status().Channel)
		assert.Equal(t, 1.0, f.metric("hotpath_live_channel_down"))
		assert.Contains(t, f.log.String(), "NOPERM")

		assert.Equal(t, 1, f.readsDuring(func() { f.listener.Listening(nil) }))
		assert.Zero(t, f.metric("hotpath_live_channel_down"))
	})
}
