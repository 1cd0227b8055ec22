package live_test

import (
	"context"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live"
	"hotpath/internal/platform/health/healthtest"
)

func lacking(context.Context) ([]byte, error) { return nil, live.ErrMissing }

var removal = []string{`removed {"removed":true}`, `status {"stale":true,"no_version":true,"missing":true}`}

func TestADeletedDocumentIsWithdrawnAfterAMinuteAndMayReturn(t *testing.T) {
	run(t, counted(1), nil, func(t *testing.T, f *fixture) {
		f.hearChannel()
		v := f.watch("?patch=1")
		f.behave(lacking)
		pass(59 * time.Second)
		assert.Equal(t, counted(1), f.body())
		v.take()

		pass(time.Second)
		assert.Equal(t, removal, v.take())
		assert.Equal(t, removal, f.watch("").take())
		assert.Equal(t, http.StatusNotFound, f.get("").Status)
		assert.Contains(t, f.body(), `"withdrawn"`)
		assert.NoError(t, f.Ready())
		assert.Equal(t, []string{"warning LiveWithdrawn doc"}, healthtest.Findings(f.Assess))
		assert.Equal(t, "withdrawn", f.status().Troubled[0].State)

		f.behave(refusing)
		assert.Equal(t, http.StatusNotFound, f.get("").Status, "an outage does not bring it back")
		f.put(counted(1))
		assert.Equal(t, []string{"snapshot " + counted(1), `status {"stale":false}`}, v.take())
		assert.Empty(t, healthtest.Findings(f.Assess))
	})
}

func TestAnAnnouncementWithdrawsAtOnce(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.hearChannel()
		one, many := follow(f.poll("race-1/events")), f.watchMany("name=race-2")
		one.take()
		many.take()
		f.locked(func() { f.read = lacking })
		assert.Contains(t, string(f.refresh("race-1", "").Body), `"withdrawn"`)
		f.listener.Heard("race-2")
		pass(0)
		assert.Equal(t, removal, one.take())
		assert.Equal(t, `removed {"name":"race-2","removed":true}`, many.take()[0])
		assert.Equal(t, 2, f.status().Withdrawn)
		assert.Empty(t, healthtest.Findings(f.Assess), "races end")

		one.Close()
		many.Close()
		pass(2 * time.Minute)
		assert.Zero(t, f.status().Withdrawn)
		assert.Equal(t, removal, follow(f.poll("race-1/events", "Last-Event-ID", "000000000000000000000000")).take(), "though the node has forgotten it")
	})
}

func TestOnlyTheSourcesOwnWordWithdraws(t *testing.T) {
	run(t, `[1]`, nil, func(t *testing.T, f *fixture) {
		for _, failure := range []func(context.Context) ([]byte, error){refusing, holding(`[`), holding(``)} {
			f.behave(lacking)
			f.behave(failure)
			pass(5 * time.Minute)
			assert.Equal(t, http.StatusBadGateway, f.refresh("doc", "").Status)
			assert.Equal(t, `[1]`, f.body())
			f.put(`[1]`)
		}
	})
}

func TestALongIntervalDelaysNeitherAWithdrawalNorMaxAge(t *testing.T) {
	run(t, `[1]`, func(c *live.Config) { c.Documents[0].Every, c.Documents[0].MaxAge = time.Hour, time.Minute }, func(t *testing.T, f *fixture) {
		pass(time.Minute)
		assert.True(t, f.status().Stale)
		f.behave(lacking)
		pass(time.Hour)
		assert.Equal(t, http.StatusNotFound, f.get("").Status)
	})
}

func TestANodeThatStartsAfterAWithdrawalBecomesReady(t *testing.T) {
	start(t, &fixture{read: lacking}, "doc", nil, func(t *testing.T, f *fixture) {
		assert.Error(t, f.Ready())
		pass(time.Minute)
		assert.NoError(t, f.Ready())
		assert.Equal(t, http.StatusNotFound, f.get("").Status)
	})
}
