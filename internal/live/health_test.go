package live_test

import (
	"errors"
	"net/http"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/live"
	"hotpath/internal/platform/health/healthtest"
)

func (f *fixture) hearChannel() {
	pass(time.Second)
	f.listener.Listening(nil)
	pass(time.Second)
}

func TestADocumentFailsWithoutAVersionAndWarnsWithAnOldOne(t *testing.T) {
	run(t, `{"half`, nil, func(t *testing.T, f *fixture) {
		f.hearChannel()
		for _, step := range []struct {
			source string
			want   []string
		}{{`{"half`, []string{"failing LiveStale doc"}}, {`{}`, nil}, {`{"half`, []string{"warning LiveStale doc"}}} {
			f.put(step.source)
			pass(10 * time.Second)
			assert.Equal(t, step.want, healthtest.Findings(f.Assess))
		}
	})
}

func TestAPatternIsJudgedByItsLoadedDocumentsAndItsChannel(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.hearChannel()
		f.poll("race-1")
		f.poll("race-made-up")
		assert.Empty(t, healthtest.Findings(f.Assess))
		f.store("race-1", "[")
		f.listener.Listening(errors.New("NOPERM"))
		pass(10 * time.Second)
		assert.Equal(t, []string{"warning LiveChannelDown race-{id}", "warning LiveStale race-{id}"}, healthtest.Findings(f.Assess))
	})
}

func TestViewersThatWereTurnedAwayAreFoundOnceThereIsRoom(t *testing.T) {
	run(t, `{}`, func(c *live.Config) { c.MaxViewers = 1 }, func(t *testing.T, f *fixture) {
		f.hearChannel()
		f.watch("")
		f.get("/events")
		assert.Equal(t, []string{"failing LiveFull", "warning LiveFull doc"}, healthtest.Findings(f.Assess))
		f.reload(func(c *live.Config) { c.MaxViewers = 2 })
		assert.Equal(t, []string{"warning LiveFull doc"}, healthtest.Findings(f.Assess))
	})
}

func TestAPatternsDocumentThatIsBrokenAtItsFirstReadShowsUntilItIsMendedOrIdle(t *testing.T) {
	runRaces(t, nil, func(t *testing.T, f *fixture) {
		f.hearChannel()
		f.poll("race-1")
		for _, end := range []func(){func() { pass(time.Minute) }, func() { f.store("race-2", `[2]`) }} {
			f.store("race-2", `[`)
			assert.Equal(t, http.StatusServiceUnavailable, f.poll("race-2").Status)
			pass(30 * time.Second)
			assert.Equal(t, "race-2", f.status().Problem.Document)
			assert.Equal(t, "no_version", f.status().Troubled[0].State)
			assert.Len(t, healthtest.Findings(f.Assess), 1)
			end()
			pass(6 * time.Second)
			assert.Empty(t, f.status().Troubled)
			assert.Empty(t, healthtest.Findings(f.Assess))
		}
	})
}
