package live_test

import (
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/live/livetest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
)

func TestAReloadAddsChangesAndRemovesDocumentsUnderTheirViewers(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.store("doc", `{}`)
		f.reload(func(c *live.Config) { c.Documents = append(c.Documents, f.document("doc")) })
		one, many := f.watch(""), f.watchMany("name=race-1&name=doc")
		one.take()
		many.take()

		f.store("moved-1", `"moved"`)
		f.reload(func(c *live.Config) { c.Documents[0].URL = "moved-{id}" })
		assert.Equal(t, []string{`snapshot {"name":"race-1","document":"moved"}`}, many.take())
		assert.Empty(t, one.take())

		f.reload(func(c *live.Config) { c.Documents = []live.DocumentConfig{f.document("race-1")} })
		events := many.take()
		require.Len(t, events, 2)
		assert.Contains(t, events, `snapshot {"name":"race-1","document":[1]}`)
		assert.Contains(t, fmt.Sprint(events), `refused {"name":"doc"`)
		assert.Equal(t, `reconnect {"reason":"refused"}`, one.take()[1])
		assert.Equal(t, http.StatusNotFound, f.get("").Status)

		pass(time.Second)
		assert.EqualValues(t, 1, one.cuts.Load())
		assert.Zero(t, many.cuts.Load())
		assert.Equal(t, 1, f.open, "replaced sources are closed")
		assert.Equal(t, 1, f.readsDuring(func() { pass(time.Second) }))
	})
}

func TestAReloadThatIsAbortedChangesNothing(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		next := f.config
		next.Documents = []live.DocumentConfig{f.document("other")}
		var change reload.Change
		require.NoError(t, f.Prepare(&change, &next))
		change.Abort()
		pass(0)
		assert.Equal(t, `{}`, f.body())
		assert.Equal(t, 1, f.open)
	})
}

func TestAChangedDocumentKeepsItsVersionWhileItsSourceIsDown(t *testing.T) {
	run(t, `{"v":5}`, func(c *live.Config) { c.Documents[0].VersionField = "v" }, func(t *testing.T, f *fixture) {
		f.behave(refusing)
		f.reload(func(c *live.Config) { c.Documents[0].Timeout = time.Minute })
		assert.Equal(t, `{"v":5}`, f.body())
		f.put(`{"v":4,"w":1}`)
		assert.Equal(t, `{"v":5}`, f.body())
		f.reload(func(c *live.Config) { c.Documents[0].VersionField = "w" })
		assert.Equal(t, "1", f.get("").header.Get("Hotpath-Version"))
	})
}

func TestARotatedSecretOrTokenStopsWorking(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		query := "?token=" + livetest.Token(secret, time.Hour, "doc")
		anonymous, holder := f.watch(""), f.watch(query)
		anonymous.take()
		holder.take()

		f.reload(private)
		f.put(`[2]`)
		assert.Equal(t, []string{`snapshot [2]`}, holder.take())
		assert.Regexp(t, `^\[refused .*"unauthorized".* reconnect \{"reason":"refused"\}\]$`, anonymous.take())

		f.reload(func(c *live.Config) { c.Documents[0].Secret, c.RefreshTokens = secrets("new"), []config.Secret{"new"} })
		f.put(`[3]`)
		assert.Regexp(t, `^\[refused .*"unauthorized".* reconnect \{"reason":"refused"\}\]$`, holder.take())
		assert.Equal(t, http.StatusUnauthorized, f.get(query).Status)
		assert.Equal(t, http.StatusUnauthorized, f.refresh("doc", "").Status)
		assert.Equal(t, `[3]`, string(f.get("?token="+livetest.Token("new", time.Hour, "doc")).Body))
	})
}

func TestWhatWasPrivateIsNotServedWhenItsNameGoesToAPublicSource(t *testing.T) {
	run(t, `"paid"`, private, func(t *testing.T, f *fixture) {
		f.behave(refusing)
		f.reload(func(c *live.Config) { c.Documents[0].Secret, c.Documents[0].URL = nil, "teaser" })
		assert.Equal(t, http.StatusServiceUnavailable, f.get("").Status)
	})
}

func TestViewersAreToldOfANewHeartbeat(t *testing.T) {
	run(t, `{}`, nil, func(t *testing.T, f *fixture) {
		v := f.watch("")
		v.take()
		f.reload(func(c *live.Config) { c.Heartbeat = time.Minute })
		assert.Equal(t, []string{"heartbeat: 60000"}, v.take())
		pass(59 * time.Second)
		assert.Empty(t, v.take())
	})
}

func TestReloadsEvictionsAndViewersMayRace(t *testing.T) {
	runRaces(t, func(c *live.Config) { c.MaxDocuments = 6 }, func(t *testing.T, f *fixture) {
		f.behave(holding(`{}`))
		var all sync.WaitGroup
		for worker := range 4 {
			all.Go(func() {
				for i := range 200 {
					v := follow(f.do(http.MethodGet, fmt.Sprint("/v1/live-events?name=race-", (worker+i)%20)))
					f.poll(fmt.Sprint("race-", (worker*i)%20))
					v.take()
					v.Close()
				}
			})
		}
		for i := range 100 {
			next := f.config
			next.Documents = []live.DocumentConfig{f.document("race-{id}"), f.document(fmt.Sprint("race-", i%20))}
			next.Documents[0].Timeout += time.Duration(i)
			var change reload.Change
			require.NoError(t, f.Prepare(&change, &next))
			change.Commit()
		}
		all.Wait()
		pass(2 * time.Minute)
		assert.Equal(t, &live.PatternStatus{}, f.status().Pattern)
		assert.Zero(t, f.Status().Viewers)
		assert.Equal(t, 2, f.open)
		for i := range 6 {
			assert.Equal(t, http.StatusOK, f.poll(fmt.Sprint("race-", i)).Status, "no allowance has leaked")
		}
		assert.Equal(t, 6, f.status().Pattern.Loaded)
	})
}
