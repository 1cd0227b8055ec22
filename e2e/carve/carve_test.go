//go:build unix

// Package carve tests the count example's binary in front of a stand-in for its monolith.
package carve

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

type front struct {
	*testbed.Hotpath
	t                 *testing.T
	address, monolith string
}

// newFront has a monolith that always counts to 7, and that streams /stream back to its sender.
func newFront(t *testing.T) *front {
	monolith := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/stream" {
			fmt.Fprint(w, "Counted to 7 \n")
			return
		}
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		_ = control.Flush()
		_, _ = io.Copy(w, r.Body)
	}))
	t.Cleanup(monolith.Close)
	return &front{testbed.NewCount(t, ""), t, testbed.FreeAddress(t), monolith.URL}
}

func (f *front) settings(route string) string {
	return fmt.Sprintf("carve: {listen: %q, monolith: %q, routes: [{name: count, match: POST /Count, repeatable: true, %s}]}", f.address, f.monolith, route)
}

func startFront(t *testing.T, route string) *front {
	f := newFront(t)
	f.Configure(f.settings(route))
	f.Start()
	return f
}

func (f *front) count(times int) string {
	return testbed.Do(f.t, http.MethodPost, "http://"+f.address+"/Count", fmt.Sprintf(`{"times":%d}`, times)).Body
}

func (f *front) reload(settings, wantInLog string) {
	before := len(f.Output())
	f.Configure(settings)
	f.Signal(syscall.SIGHUP)
	f.WaitFor(wantInLog, func() bool { return strings.Contains(f.Output()[before:], wantInLog) })
}

// openStream starts a request that stays open until finish is called.
func (f *front) openStream() (finish func()) {
	body, upload := io.Pipe()
	f.t.Cleanup(func() { _ = upload.Close() })
	response, err := http.Post("http://"+f.address+"/stream", "text/plain", body) //nolint:bodyclose // finish closes it.
	require.NoError(f.t, err)
	return func() {
		defer response.Body.Close()
		fmt.Fprint(upload, "still here")
		require.NoError(f.t, upload.Close())
		got, err := io.ReadAll(response.Body)
		require.NoError(f.t, err)
		assert.Equal(f.t, "still here", string(got))
	}
}

func TestDiffShowsWhatTheShadowFound(t *testing.T) {
	f := startFront(t, "to: /Count, shadow: 100")
	for _, times := range []int{7, 7, 7, 8} {
		assert.Equal(t, "Counted to 7 \n", f.count(times))
	}
	f.WaitFor("the comparisons", func() bool {
		return f.Metric("hotpath_carve_copies_total") == 4 && f.Metric("hotpath_carve_copies_in_flight") == 0
	})

	printed := f.CLI("diff", "count", "--examples", "--min-match", "75", "--min-copies", "4").Output(t)
	for _, want := range []string{"state      shadow", "75% of 4", "body differed in 1 of 4, as for POST /Count", `candidate: Counted to 8 \n`, "candidate  p50", `|   "times": 8`} {
		assert.Contains(t, printed, want)
	}
	assert.Equal(t, 0.75, gjson.Get(f.CLI("diff", "--json").Output(t), "routes.0.match_rate").Float())

	for args, want := range map[string]string{"--min-match 99 --min-copies 4": "3 of 4 copies matched", "--min-match 1": "too few copies have been compared to judge: 4, and --min-copies is 100",
		"other": `no route is called "other"`, "other --reset": `no route is called "other"`} {
		status, output := f.CLI(append([]string{"diff"}, strings.Fields(args)...)...).Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, want)
	}
	assert.Contains(t, f.CLI("diff", "--reset").Output(t), "nothing compared yet")
}

func TestAReloadDropsNoConnectionAndABadFileChangesNothing(t *testing.T) {
	f := startFront(t, "to: /Count")
	finish := f.openStream()
	assert.Equal(t, "Counted to 7 \n", f.count(9))

	f.reload(f.settings("to: /Count, percent: 100"), "settings reloaded")
	assert.Equal(t, "Counted to 9 \n", f.count(9))

	f.reload(f.settings("to: /Count, percent: 200"), "must be from 0 to 100")
	f.reload(f.settings("to: /Cuont, percent: 100"), "has no handler for POST /Cuont")
	f.reload(strings.Replace(f.settings("to: /Count"), f.monolith, "http://"+f.address, 1), "round in circles")
	f.reload(strings.Replace(f.settings("to: /Count"), f.monolith, "http://"+strings.Replace(f.address, "127.0.0.1", "localhost", 1), 1), "round in circles")
	f.reload(f.settings("to: /v1/count, percent: 100"), "has no handler for POST /v1/count")
	f.reload("", "needs a restart")
	assert.Equal(t, "Counted to 9 \n", f.count(9))
	assert.EqualValues(t, 100, f.Metric("hotpath_carve_percent"))
	finish()
}

func TestCheckAsksThisBinaryWhatItServes(t *testing.T) {
	f := newFront(t)
	f.Configure(f.settings("to: /Count, percent: 100, auth_request: none"))
	assert.Equal(t, "hotpath.yaml: valid\n", f.CLI("check").Output(t))

	f.Configure(f.settings("to: /v1/x") + "\ningest:")
	assert.Contains(t, f.CLI("check").Output(t), `warning: carve route "count": this binary has no handler for POST /v1/x`)

	f.Configure(f.settings("to: /v1/x, percent: 1") + "\ningest:")
	for _, command := range []string{"check", "serve"} {
		status, output := f.CLI(command).Run(t)
		assert.Equal(t, 1, status, command)
		assert.Contains(t, output, "has no handler for POST /v1/x", command)
	}
}

func TestARequestInFlightOutlivesSIGTERM(t *testing.T) {
	f := startFront(t, "to: /Count")
	finish := f.openStream()
	f.Signal(syscall.SIGTERM)
	f.WaitFor("the listener to close", func() bool {
		_, err := testbed.Try(http.MethodGet, "http://"+f.address, "")
		return err != nil
	})
	finish()
	assert.Zero(t, f.Wait())
}

func TestBothListenersSpeakTLS(t *testing.T) {
	f := newFront(t)
	f.Configure(f.settings("to: /Count, percent: 100") + "\n" + testbed.WriteCert(t, t.TempDir()).Settings())
	f.Start()
	assert.Equal(t, "Counted to 9 \n", testbed.Do(t, http.MethodPost, "https://"+f.address+"/Count", `{"times":9}`).Body)
	assert.Equal(t, "Counted to 9 \n", testbed.Do(t, http.MethodPost, f.URL+"/Count", `{"times":9}`).Body)
}

func TestTheExampleServesTwirpBesideIngestWithinItsLimits(t *testing.T) {
	h := testbed.NewCount(t, "ingest:\nmounts: {max_body: 100, pool: {slots: 3}}").Start()
	call := func(body string) testbed.Response {
		return testbed.Do(t, http.MethodPost, h.URL+testbed.CountMethod, body, "Content-Type", "application/json")
	}
	assert.InEpsilon(t, 50_000_000, gjson.Get(call(`{"times":1000000}`).Body, "Sum").Int(), 0.01)
	assert.Equal(t, "invalid_argument", gjson.Get(call(`{"times":0}`).Body, "code").String())
	assert.Equal(t, http.StatusRequestEntityTooLarge, call(strings.Repeat(" ", 101)).Status)
	h.Send(testbed.Track("ada", "1"))

	assert.EqualValues(t, 1, h.Metric(`hotpath_pool_jobs_total{outcome="done"`))
	assert.EqualValues(t, 3, gjson.Get(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/mounts", "").Body, "pool.slots").Int())
}

func TestABinaryWithMountsCollectsNoEventsUnlessItIsToldTo(t *testing.T) {
	h := testbed.NewCount(t, "").Start()
	h.CLI("reload").Output(t)
	assert.Equal(t, http.StatusNotFound, testbed.Do(t, http.MethodPost, h.URL+"/v1/track", testbed.Track("ada", "1")).Status)
	assert.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.URL+"/Count", `{"times":9}`).Status)
	assert.NotContains(t, h.Output(), "ingest")
}

func TestPingAndIngestAnswerWhileThePoolRefusesWork(t *testing.T) {
	h := testbed.NewCount(t, "ingest:\nmounts: {pool: {slots: 1, queue: 2}}").Start()
	ctx, stop := context.WithTimeout(t.Context(), testbed.Patience)
	var callers sync.WaitGroup
	defer callers.Wait()
	defer stop()
	for range 12 {
		callers.Go(func() {
			for ctx.Err() == nil {
				_, _ = testbed.Try(http.MethodPost, h.URL+"/Count", `{"times":20000000}`)
			}
		})
	}
	h.WaitFor("a refusal", func() bool { return h.Metric(`hotpath_http_requests_total{code="503"`) > 0 })
	assert.Equal(t, "pong", testbed.Do(t, http.MethodGet, h.URL+"/ping", "").Body)
	h.Send(testbed.Track("ada", "1"))
}
