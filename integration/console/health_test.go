//go:build integration

package console_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

// agree waits for the console to tell of a problem, and expects `hotpath status` and the metric to tell of it too.
func agree(b *tab, h *testbed.Hotpath, check, message string) {
	b.t.Helper()
	b.shows(".health", message)
	assert.NotContains(b.t, b.text(".health"), "Everything is healthy")
	assert.NotContains(b.t, b.text(".health"), "No problem")
	assert.Contains(b.t, h.CLI("status").Output(b.t), message)
	assert.Positive(b.t, h.Metric(`hotpath_health_problem{check="`+check+`"`), check)
}

func TestLossesAmongEventsAreNeverCalledHealthy(t *testing.T) {
	t.Parallel()
	settings := fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: test-key}, {name: app, write_key: app-key}, {name: slow, write_key: slow-key, rate_limit: 0.01}]
  sinks:
    - {name: lake, url: "file://lake", format: parquet, roll_age: 1s, filter: {sources: [web]}}
    - {name: picky, url: "%s", set_aside_on: [400], filter: {events: [Poison]}}
shutdown_timeout: 100ms`, picky(t))
	h := testbed.StartHotpath(t, settings)
	post := func(key, path, body string) int {
		return testbed.Do(t, http.MethodPost, "http://"+key+":@"+h.Address+path, body).Status
	}
	b := open(t, h.AdminURL)
	b.shows(".health", "No problem so far")

	for range 100 {
		require.Equal(t, 200, post("test-key", "/v1/track", `{"userId":"ann","event":"Fine","unheardOf":1}`))
	}
	require.Equal(t, 401, post("retired-key", "/v1/track", `{"userId":"ann","event":"Lost"}`))
	agree(b, h, "EventsRefused", "1 request with events had a wrong or missing write key")

	testbed.Do(t, http.MethodGet, h.URL+"/v1/projects/retired-key/settings", "")
	require.Equal(t, 413, post("test-key", "/v1/track", strings.Repeat(" ", 9<<20)))
	require.Equal(t, 200, post("app-key", "/v1/batch", `{"batch":[{"type":"track"},{"type":"page"}]}`))
	post("slow-key", "/v1/track", `{"userId":"ann","event":"Fine"}`)
	require.Equal(t, 429, post("slow-key", "/v1/track", `{"userId":"ann","event":"Fine"}`))
	post("test-key", "/v1/track", `{"userId":"ann","event":"Poison"}`)
	h.Configure(settings + "\nnonsense: 1")
	require.Equal(t, 409, testbed.Do(t, http.MethodPost, h.AdminURL+"/api/reload", "").Status)
	h.Configure(settings)

	agree(b, h, "EventsRefused", "1 request for an SDK's script or settings had a wrong write key")
	agree(b, h, "EventsRefused", "1 request had too large a body")
	agree(b, h, "EventsRejected", "2 of 2 events from “app” were rejected")
	agree(b, h, "RateLimited", "1 request went over a rate limit")
	agree(b, h, "EventsSetAside", "The sink “picky” never got 1 event")
	agree(b, h, "ReloadFailed", "so the old settings are in force")
	b.shows(".health .cool", "The sink “lake” has kept 100 values in its _extra or extra column")
	b.photograph("trouble")

	b.visit("Events")
	for _, want := range []string{"/v1/track", "401 unknown_write_key", "/v1/projects/{key}/settings", "413 too_large", "429 rate_limit"} {
		b.shows("#refused", want)
	}
	assert.NotContains(t, b.text("body"), "-key")
	assert.NotContains(t, b.text("#refused"), "127.0.0.1")
	b.photograph("refused")
	b.visit("Pipeline")
	b.shows("td .badge", "set aside")

	h.Stop()
	h.Start()
	b.visit("Overview")
	agree(b, h, "EventsSetAside", "The sink “picky” never got 1 event")
	require.NoError(t, os.RemoveAll(filepath.Join(h.Command.Dir, "data/set-aside/picky")))
	h.CLI("reload").Output(t)
	b.shows(".health", "The sink “picky” has delivered nothing yet")
	b.shows(".health", "No problem so far")
	b.shows(".health", "The settings were reloaded")
}

func TestABlockingEventAndAnErasureAreShown(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, fmt.Sprintf("ingest: {sinks: [{name: crm, url: %q, set_aside_on: []}]}\nshutdown_timeout: 100ms", picky(t)))
	h.Send(testbed.Track("ann", "first"))
	b := open(t, h.AdminURL+"/#events")
	b.shows("#stored", "ann")
	h.WaitFor("its delivery", func() bool { return h.Metric("hotpath_sink_delivered_events_total") == 1 })
	// The command reports that it cannot reach into a webhook, which is not this test's concern.
	h.CLI("erase", "--user", "ann").Start(t)
	b.shows(".health", "The list of erased users has 1 id")
	b.shows("#stored", "The spool has no events")

	h.Send(testbed.Track("bob", "before"), testbed.Track("bob", "Poison"), testbed.Track("bob", "after"))
	b.visit("Pipeline")
	agree(b, h, "SinkBlocked", `The event "Poison" blocks the sink “crm”`)
	b.shows("td .badge", "blocked")
}

func TestAStoreThatFailsOrRefusesIsNotCalledHealthy(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, fmt.Sprintf(`
fetch:
  tokens: [token]
  stores:
    - {name: locked, url: "s3://bucket", endpoint: "%s"}
    - {name: narrow, url: "s3://bucket", endpoint: "%s", concurrency: 1, max_queue: 1}
shutdown_timeout: 100ms`, standIn(t, http.StatusForbidden, ""), hungServer(t)))
	fetch := func(store, body string) (testbed.Response, error) {
		return testbed.Try(http.MethodPost, h.URL+"/v1/fetch/"+store, body, "Authorization", "Bearer token")
	}
	b := open(t, h.AdminURL)
	b.shows(".health", "No problem so far")
	b.shows(".health", "No read has shown yet whether the store “locked” works")

	testbed.Do(t, http.MethodPost, h.URL+"/v1/fetch/locked", `{"keys":["a"]}`, "Authorization", "Bearer retired")
	agree(b, h, "CallersRefused", "1 of 1 requests to “fetch” were refused for their token")

	reply, err := fetch("locked", `{"keys":["a"]}`)
	require.NoError(t, err)
	require.Equal(t, 200, reply.Status)
	agree(b, h, "FetchErrors", "1 of 1 keys from the store “locked” ended in an error")

	for i := range 8 {
		go fetch("narrow", fmt.Sprintf(`{"keys":["a%d","b%[1]d"],"timeout_ms":900}`, i)) //nolint:errcheck // The server's counts tell what became of it.
	}
	agree(b, h, "FetchOverloaded", "batches for the store “narrow” were refused")
	b.visit("Fetch")
	b.shows(".heading .badge", "failing\n")
}

func TestNothingIsVouchedForWhileTheServerHangsOrWantsAnotherToken(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "admin_token: sesame")
	b := open(t, strings.Replace(h.AdminURL, "//", "//admin:sesame@", 1)+"/#events")
	b.shows(".badge", "live")

	h.Signal(syscall.SIGSTOP)
	t.Cleanup(func() { h.Signal(syscall.SIGCONT) })
	b.shows("#connection", "not answering")
	assert.Equal(t, "unknown", b.text(".badge"))
	b.visit("Overview")
	assert.Contains(t, b.text("main"), "fills in once Hotpath answers")
	h.Signal(syscall.SIGCONT)
	b.shows(".health", "Everything is healthy")

	h.Configure("admin_token: another")
	h.CLI("reload").Output(t)
	b.shows("#connection button", "Sign in again")
	assert.NotContains(t, b.text("body"), "Everything is healthy")
}

func TestASlowSinkAWrongPathAndARestartAreNotCalledHealthy(t *testing.T) {
	t.Parallel()
	slow := sinktest.StartReceiver(t, func(sinktest.Request, http.Header) int {
		time.Sleep(200 * time.Millisecond)
		return http.StatusOK
	})
	h := testbed.StartHotpath(t, fmt.Sprintf(`
ingest:
  sources: [{name: web, write_key: test-key}]
  inputs: [{name: edge, url: "kafka://%s/events", group: hotpath}]
  sinks:
    - {name: slow, url: %q, max_batch_events: 1}
    - {name: few, url: %q, filter: {events: [Rare]}}
shutdown_timeout: 100ms`, testbed.FreeAddress(t), slow.URL, standIn(t, http.StatusBadGateway, "")))
	sendMany(h, "ann", 500)
	h.Send(`{"type":"track","userId":"ann","event":"Rare"}`)
	b := open(t, h.AdminURL)
	agree(b, h, "SinkDown", "The sink “few” is failing, with 1 event waiting")

	testbed.Do(t, http.MethodPost, h.URL+"/wp-login.php", "{}")
	testbed.Do(t, http.MethodGet, h.URL+"/v1/batch", "")
	for _, path := range []string{"/test-key/v1/track", "//v1/t", "/v1/v1/batch"} {
		require.Equal(t, 404, testbed.Do(t, http.MethodPost, h.URL+path, "{}").Status)
	}
	testbed.Do(t, http.MethodGet, "http://test-key:@"+h.Address+"/v1/batch", "") // as after a redirect
	agree(b, h, "EventsRefused", "4 requests with events had a wrong path or method")
	b.visit("Events")
	for _, want := range []string{"/v1/v1/batch", "/*/v1/track", "405 method_not_allowed"} {
		b.shows("#refused", want)
	}

	b.visit("Pipeline")
	sendMany(h, "ann", 2000)
	agree(b, h, "SinkBehind", "The sink “slow” is falling behind")
	b.shows(`.sources [data-key="input edge"]`, "0 read")
	b.follow(".flow button[name=few]")
	b.shows("#errors", "502")
	b.photograph("behind")

	h.Kill()
	h.Start()
	b.shows(".health", "Hotpath restarted at")
	b.visit("Overview")
	agree(b, h, "Crashed", "did not stop cleanly")
	h.Stop()
	h.Start()
	b.shows(".health", "Counts and charts begin then")
}
