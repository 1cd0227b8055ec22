//go:build integration

// Package tracing follows requests from a Node service, through Hotpath, to others.
package tracing

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/tracing/tracingtest"
	"hotpath/internal/testbed"
)

type rig struct {
	*tracingtest.Collector
	t *testing.T
}

func (r rig) startNode(name, next string) (url string) {
	address := testbed.FreeAddress(r.t)
	env := append(r.Env(), "OTEL_SERVICE_NAME="+name, "NEXT="+next, "PORT="+testbed.Port(address))
	testbed.Command{Args: []string{testbed.Tool(r.t, "node"), "testdata/service.cjs"}, Env: env}.Serve(r.t, address)
	return "http://" + address
}

func (r rig) startHotpath(settings string) *testbed.Hotpath {
	h := testbed.NewHotpath(r.t, "access_log: true\n"+settings)
	h.Command.Env = r.Env()
	testbed.WriteFile(r.t, h.Command.Dir, "objects/hush-key", "text")
	return h.Start()
}

// await returns the first span of that name, once its trace has these branches and no others.
func (r rig) await(name string, branches ...string) (first tracingtest.Span) {
	r.t.Helper()
	require.EventuallyWithT(r.t, func(t *assert.CollectT) {
		named := r.Named(name)
		require.NotEmpty(t, named)
		first = named[0]
		assert.ElementsMatch(t, branches, branchesOf(slices.DeleteFunc(r.Spans(), func(s tracingtest.Span) bool { return s.Trace != first.Trace }), ""))
	}, testbed.Patience, testbed.Patience/1000)
	return first
}

// branchesOf spells each way down from a span, with Hotpath's spans by name and others by service.
func branchesOf(trace []tracingtest.Span, parent string) (branches []string) {
	for _, s := range trace {
		if s.Parent != parent {
			continue
		}
		label := "(" + s.Service + ")"
		if s.Service == "hotpath" {
			label = s.Name
		}
		if s.Failed {
			label += "!"
		}
		below := branchesOf(trace, s.ID)
		if below == nil {
			branches = append(branches, label)
		}
		for _, rest := range below {
			branches = append(branches, label+" > "+rest)
		}
	}
	return branches
}

func (r rig) assertNothingLeaked() {
	for _, s := range r.Spans() {
		if s.Service == "hotpath" {
			assert.NotContains(r.t, fmt.Sprint(s), "hush")
		}
	}
}

func TestARequestIsFollowedThroughTheProxy(t *testing.T) {
	r, front := rig{tracingtest.Start(t), t}, testbed.FreeAddress(t)
	h := r.startHotpath(fmt.Sprintf(`
carve:
  listen: %s
  monolith: %s
  routes:
    - {name: orders, match: "GET /orders/{id}", to: %q, percent: 100, auth: /auth}
    - {name: prices, match: GET /prices, to: %[3]q, shadow: 100}`, front, r.startNode("old", ""), r.startNode("new", "")))
	web := r.startNode("web", "http://"+front)

	require.Equal(t, "fine", testbed.Do(t, http.MethodGet, web+"/call/orders/hush-id?q=hush", "", "X-Request-Id", "req-1", "Cookie", "hush").Body)
	const caller = "(web) > (web) > "
	served := r.await("GET /orders/{id}", caller+"GET /orders/{id} > auth check > monolith > (old)", caller+"GET /orders/{id} > candidate > (new)")
	assert.Equal(t, "candidate", served.Attributes["hotpath.answered_by"])
	assert.Equal(t, "200", served.Attributes["http.response.status_code"])
	assert.Contains(t, h.Output(), "request_id=req-1 trace_id="+served.Trace)

	testbed.Do(t, http.MethodGet, web+"/call/prices", "")
	served = r.await("GET /prices", caller+"GET /prices > monolith > (old)")
	copied := r.await("shadow copy", "shadow copy > candidate > (new)")
	assert.Equal(t, served.Trace, copied.Link)
	assert.Equal(t, "matched", copied.Attributes["hotpath.outcome"])
	r.assertNothingLeaked()
}

func TestAFetchBatchIsInItsCallersTrace(t *testing.T) {
	r := rig{tracingtest.Start(t), t}
	h := r.startHotpath(`fetch: {stores: [{name: files, url: "file://objects", tokens: [hush-token]}]}`)
	web := r.startNode("web", h.URL)
	testbed.Do(t, http.MethodPost, web+"/call/v1/fetch/files", `{"keys":["hush-key","hush-absent"]}`, "Authorization", "Bearer hush-token")
	testbed.WaitFor(t, "the batch's span", func() bool { return len(r.Named("POST /v1/fetch/{store}")) > 0 })

	// A slow moment may add a hedge.
	reads := slices.Repeat([]string{"(web) > (web) > POST /v1/fetch/{store} > read"}, max(2, len(r.Named("read"))))
	batch := r.await("POST /v1/fetch/{store}", reads...)
	assert.Subset(t, batch.Attributes, map[string]string{"hotpath.store": "files", "hotpath.keys": "2", "hotpath.keys.ok": "1", "hotpath.keys.missing": "1"})

	testbed.Do(t, http.MethodGet, h.URL+"/v1/fetch/files/hush-absent-too", "", "Authorization", "Bearer hush-token", "Range", "bytes=0-1")
	r.await("GET /v1/fetch/{store}/{key...}", "GET /v1/fetch/{store}/{key...} > read")
	r.assertNothingLeaked()
}

func TestAFlushShowsEachAttempt(t *testing.T) {
	var requests atomic.Int64
	receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if requests.Add(1) == 1 {
			http.Error(w, "hush", http.StatusInternalServerError)
		}
	}))
	defer receiver.Close()
	r := rig{tracingtest.Start(t), t}
	h := r.startHotpath(fmt.Sprintf(`ingest: {sinks: [{name: crm, url: "%s/hush"}]}`, receiver.URL))
	testbed.Do(t, http.MethodPost, strings.Replace(h.URL, "//", "//key:@", 1)+"/v1/track", testbed.Track("hush-user", "hush-id"), "X-Request-Id", "req-2")

	flush := r.await("sink flush", "sink flush > attempt!", "sink flush > attempt")
	assert.Equal(t, map[string]string{"hotpath.sink": "crm", "hotpath.events": "1"}, flush.Attributes)
	assert.Regexp(t, "path=/v1/track .* request_id=req-2", h.Output())
	r.assertNothingLeaked()
}
