package hosts_test

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestSIGTERMUnderLoadFailsNoRequest(t *testing.T) {
	t.Parallel()
	const clients = 32
	h := testbed.StartHotpath(t, "drain_delay: 2s")
	var acked, started atomic.Int64
	var sending sync.WaitGroup
	for c := range clients {
		// Each is a balancer's connection: it sends until told to close, then goes to another node.
		sending.Go(func() {
			client := &http.Client{Transport: new(http.Transport), Timeout: testbed.Patience}
			for n := 0; ; n++ {
				var body io.Reader = strings.NewReader(testbed.Track("u", fmt.Sprint(c, "-", n)))
				if c%2 == 0 {
					body = io.MultiReader(body) // Without a length it goes through net/http.
				}
				response, err := client.Post("http://key:@"+h.Address+"/v1/track", "application/json", body)
				if n == 0 {
					started.Add(1)
				}
				if !assert.NoError(t, err) {
					return
				}
				_, err = io.Copy(io.Discard, response.Body)
				assert.NoError(t, err)
				assert.NoError(t, response.Body.Close())
				assert.Equal(t, http.StatusOK, response.StatusCode)
				acked.Add(1)
				if response.Close {
					return
				}
			}
		})
	}
	h.WaitFor("the load to build up", func() bool { return started.Load() == clients && acked.Load() > 500 })
	h.Signal(syscall.SIGTERM)
	sending.Wait()
	assert.Zero(t, h.Stop(), "Heroku may signal twice")
	assert.Len(t, h.Archived(), int(acked.Load()))
}

func TestDuringTheDrainDelayItIsNotReadyButStillTakesEvents(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "drain_delay: 10m")
	defer h.Kill()
	h.Signal(syscall.SIGTERM)
	h.WaitFor("readiness to end", func() bool {
		return testbed.Do(t, http.MethodGet, h.URL+"/readyz", "").Status == http.StatusServiceUnavailable
	})
	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodGet, h.URL+"/healthz", "").Status)
	assert.Equal(t, http.StatusOK, track(t, h.Address, "key", "late").Status)
}

func TestANewProcessWaitsForTheOldOneToLeaveTheDataFolder(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	successor := func() *testbed.Process {
		p := h.Command.Start(t)
		p.WaitFor("the new process to wait", func() bool { return strings.Contains(p.Output(), "waiting") })
		return p
	}
	assert.Zero(t, successor().Stop(), "a deploy that is called off")

	next := successor()
	h.Send(testbed.Track("u", "to-the-old"))
	assert.Zero(t, h.Stop())

	next.WaitFor("the new process to take over both ports", func() bool { return strings.Contains(next.Output(), "\nadmin: ") })
	h.Send(testbed.Track("u", "to-the-old"), testbed.Track("u", "to-the-new"))
	assert.Zero(t, next.Stop())
	assert.ElementsMatch(t, []string{"to-the-old", "to-the-new"}, testbed.MessageIDs(testbed.ArchiveLines(t, h.Command.Dir+"/data/events")))
}
