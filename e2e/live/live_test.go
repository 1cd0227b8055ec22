package live_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/live/livetest"
	"hotpath/internal/testbed"
)

// startWatching serves text from results.json, and returns a viewer that has had its snapshot.
func startWatching(t *testing.T, text, settings string) (*testbed.Hotpath, *livetest.Viewer) {
	h := testbed.NewHotpath(t, `live: {documents: [{name: results, url: "file://results.json", every: 10ms}], `+settings+`}`)
	testbed.WriteFile(t, h.Command.Dir, "results.json", text)
	viewer := livetest.Watch(t, http.DefaultClient, h.Start().URL+"/v1/live/results/events")
	require.Equal(t, text, viewer.NextVersion())
	return h, viewer
}

func TestBrowsersOnAnyOriginMayPoll(t *testing.T) {
	t.Parallel()
	h, _ := startWatching(t, `{"n":1}`, "")
	url := h.URL + "/v1/live/results"

	head := testbed.Do(t, http.MethodHead, url, "", "Origin", "https://news.example")
	assert.Equal(t, "7", head.Header.Get("Content-Length"))
	assert.Equal(t, "*", head.Header.Get("Access-Control-Allow-Origin"))
	assert.Equal(t, http.StatusNotModified, testbed.Do(t, http.MethodGet, url+"?cachebuster=1", "", "If-None-Match", head.Header.Get("ETag")).Status)

	preflight := testbed.Do(t, http.MethodOptions, url+"/events", "", "Access-Control-Request-Headers", "last-event-id")
	assert.Equal(t, "last-event-id", preflight.Header.Get("Access-Control-Allow-Headers"))

	unknown := testbed.Do(t, http.MethodGet, url+"2", "")
	assert.Equal(t, http.StatusNotFound, unknown.Status)
	assert.Contains(t, unknown.Body, "unknown_document")

	script := testbed.Do(t, http.MethodGet, h.URL+"/v1/live.js", "")
	assert.Equal(t, "text/javascript; charset=utf-8", script.Header.Get("Content-Type"))
	assert.Contains(t, script.Body, "export function subscribe")
}

func TestAViewerThatLeavesFreesItsPlace(t *testing.T) {
	t.Parallel()
	h, first := startWatching(t, `{"n":1}`, "max_viewers: 1")
	url := h.URL + "/v1/live/results/events"
	assert.Equal(t, 1, livetest.Status(t, h).Viewers)

	refused := livetest.Watch(t, http.DefaultClient, url)
	assert.Equal(t, `{"reason":"full"}`, refused.Next()["data"])
	assert.Nil(t, refused.Block())
	assert.Equal(t, 1.0, h.Metric("hotpath_live_viewers_refused_total"))

	require.NoError(t, first.Body.Close())
	h.WaitFor("the viewer to be counted out", func() bool { return h.Metric("hotpath_live_viewers") == 0 })
	assert.Equal(t, "snapshot", livetest.Watch(t, http.DefaultClient, url).Next()["event"])
}

func TestViewersAreToldWhenToReturnAtShutdown(t *testing.T) {
	t.Parallel()
	h, viewer := startWatching(t, `{"n":1}`, "")

	assert.Equal(t, 0, h.Stop())

	farewell := viewer.Next()
	assert.Equal(t, `{"reason":"shutdown"}`, farewell["data"])
	assert.NotEmpty(t, farewell["retry"])
	assert.Nil(t, viewer.Block())
	assert.NotContains(t, h.Output(), "still busy")
}

func TestBadSettingsAreAllExplained(t *testing.T) {
	t.Parallel()
	status, output := testbed.NewHotpath(t, `live:
  documents:
    - {name: a, url: "ftp://127.0.0.1/a"}
    - {name: a, url: "file://a.json", key: a, every: 1ms}
    - {name: b, url: "redis://:hush%zz@127.0.0.1"}
    - {name: c, url: "s3://bucket"}
    - {name: d, url: "mongodb://me:hush%zz@127.0.0.1", find: "{state: 1}"}
    - {name: e, url: "mongodb://127.0.0.1/db", collection: c}
    - {name: f, url: "http://127.0.0.1", headers: {"Bad Name": hush}}
`).CLI("check").Run(t)

	assert.NotZero(t, status)
	for _, want := range []string{
		`[0].url: "ftp://127.0.0.1/a" must start with one of file://`,
		`[1].name: "a" is used twice`, `[1].every: 1ms must be from`, `[1].key: is for redis:// or rediss://`,
		`[2].url: "redis://127.0.0.1" must be like`, `[2].key: is required`,
		`[3].url: "s3://bucket" must name one object`,
		`[4].url: "mongodb://127.0.0.1" must be like`, `[4].find: must be a JSON object`, `[4].database: is required`, `[4].collection: is required`,
		`[5].find: set either find_one`,
		`[6].headers.Bad Name: must be a header's name`,
	} {
		assert.Contains(t, output, "live.documents"+want)
	}
	assert.NotContains(t, output, "hush")
}
