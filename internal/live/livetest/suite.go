package livetest

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live"
	"hotpath/internal/testbed"
)

// A Store is the far side of a source, which starts without the document.
type Store struct {
	// Settings are the source's keys in a document's YAML, such as `url: "redis://...", key: k`.
	Settings string
	// Put stores a text, and Delete removes it.
	Put    func(text string)
	Delete func()
	// Stop makes the store unreachable, and Start brings it back, with or without its document.
	Stop, Start func()
	// Structured is for a store that keeps values and not text. Put then gets only flat objects,
	// with their keys in order.
	Structured bool
	// Secret, if set, is part of Settings, and must show nowhere.
	Secret string
}

// Status returns what the admin API says of a server's first document.
func Status(t *testing.T, h *testbed.Hotpath) live.DocumentStatus {
	t.Helper()
	var status live.Status
	require.NoError(t, json.Unmarshal([]byte(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/live", "").Body), &status))
	return status.Documents[0]
}

type suite struct {
	t      *testing.T
	store  Store
	server *testbed.Hotpath
	url    string
	viewer *Viewer
	served string
	mended int
}

// Run takes the real binary through everything that can happen to a source, with one viewer
// watching throughout.
func Run(t *testing.T, store Store) {
	h := testbed.StartHotpath(t, "live: {refresh_tokens: [editor], documents: [{name: doc, every: 20ms, timeout: 2s, max_size: 4KiB, "+store.Settings+"}]}")
	s := &suite{t: t, store: store, server: h, url: h.URL + "/v1/live/doc"}
	s.viewer = Watch(t, http.DefaultClient, s.url+"/events")

	s.waitForProblem("missing")
	assert.Equal(t, http.StatusServiceUnavailable, testbed.Do(t, http.MethodGet, s.url, "").Status)
	assert.Equal(t, http.StatusServiceUnavailable, testbed.Do(t, http.MethodGet, h.URL+"/readyz/live", "").Status)

	require.Equal(t, `{"stale":true,"no_version":true}`, s.viewer.Next()["data"])

	for _, text := range []string{`{"n":1}`, `{"n":2}`, `{"big":9007199254740993,"name":"Zoë <\"&\"> 🗳"}`} {
		store.Put(text)
		s.expect(text)
	}

	s.breakAndMend(store.Delete, "missing")
	s.withdrawAndRestore()
	s.breakAndMend(func() { store.Put(`{"text":"` + strings.Repeat("x", 5000) + `"}`) }, "too_large")
	if !store.Structured {
		s.breakAndMend(func() { store.Put("") }, "empty")
		s.breakAndMend(func() { store.Put(`{"half":[1,2`) }, "not_json")
		s.breakAndMend(func() { store.Put("<html>Bad Gateway</html>") }, "not_json")
		store.Put("\ufeff{\r\n  \"exact\": [1.10, 1e400, 123456789012345678901234567890]\r\n}\r\n")
		s.expect(`{"exact":[1.10,1e400,123456789012345678901234567890]}`)
	}

	store.Stop()
	s.expectStale("unavailable", "timeout")
	seen := testbed.Do(t, http.MethodGet, h.AdminURL+"/api/live", "").Body + testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Body
	store.Start()
	s.mend()

	assert.Equal(t, 0, h.Stop())
	if store.Secret != "" {
		assert.NotContains(t, seen+h.Output(), store.Secret)
	}
}

// expect waits for text to reach the viewer, and checks that polling agrees.
func (s *suite) expect(text string) {
	s.t.Helper()
	event := s.viewer.Next()
	for event["event"] == "status" { // On a busy machine a read may time out.
		event = s.viewer.Next()
	}
	require.Equal(s.t, text, event["data"])
	polled := testbed.Do(s.t, http.MethodGet, s.url, "")
	assert.Equal(s.t, text, polled.Body)
	assert.Equal(s.t, `"`+event["id"]+`"`, polled.Header.Get("ETag"))
	s.served = text
}

func (s *suite) waitForProblem(reasons ...string) {
	s.t.Helper()
	s.server.WaitFor(fmt.Sprint("the reason to be one of ", reasons), func() bool {
		problem := Status(s.t, s.server).Problem
		return problem != nil && slices.Contains(reasons, problem.Reason)
	})
}

func (s *suite) expectStale(reasons ...string) {
	s.t.Helper()
	s.waitForProblem(reasons...)
	require.Equal(s.t, Event{"event": "status", "data": `{"stale":true}`}, s.viewer.Next())
	polled := testbed.Do(s.t, http.MethodGet, s.url, "")
	assert.Equal(s.t, s.served, polled.Body)
	assert.Equal(s.t, "true", polled.Header.Get("Hotpath-Stale"))
	assert.Equal(s.t, 1.0, s.server.Metric("hotpath_live_stale"))
}

func (s *suite) mend() {
	s.t.Helper()
	s.store.Put(s.served)
	require.Equal(s.t, Event{"event": "status", "data": `{"stale":false}`}, s.viewer.Next())
	text := fmt.Sprintf(`{"mended":%d}`, s.mended)
	s.mended++
	s.store.Put(text)
	s.expect(text)
}

func (s *suite) breakAndMend(harm func(), reason string) {
	s.t.Helper()
	harm()
	s.expectStale(reason)
	s.mend()
}

func (s *suite) withdrawAndRestore() {
	s.t.Helper()
	s.store.Delete()
	s.expectStale("missing")
	require.Equal(s.t, http.StatusNotFound, testbed.Do(s.t, http.MethodPost, s.url+"/refresh", "", "Authorization", "Bearer editor").Status)
	require.Equal(s.t, "removed", s.viewer.Next()["event"])
	assert.Equal(s.t, http.StatusNotFound, testbed.Do(s.t, http.MethodGet, s.url, "").Status)
	assert.Equal(s.t, http.StatusOK, testbed.Do(s.t, http.MethodGet, s.server.URL+"/readyz/live", "").Status)
	s.store.Put(s.served)
	s.expect(s.served)
	require.Equal(s.t, Event{"event": "status", "data": `{"stale":false}`}, s.viewer.Next())
}
