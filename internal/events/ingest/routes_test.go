package ingest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"image/gif"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"
	"testing/synctest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

func withSources(o *ingest.Options) {
	o.Sources = []ingest.Source{{Name: "web", WriteKey: "test-key"}, {Name: "web", WriteKey: "new-key"}, {Name: "ios", WriteKey: "ios-key"}}
}

func basic(credentials string) string {
	return "Basic " + base64.StdEncoding.EncodeToString([]byte(credentials))
}

func code(w *route.Reply) string {
	return fmt.Sprint(w.Status, " ", gjson.GetBytes(w.Body, "error.code"))
}

func zipped(text string) string {
	var b bytes.Buffer
	w, _ := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return b.String()
}

func TestWriteKeys(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	for _, c := range []struct{ authorization, members, want string }{
		{basic("test-key:"), ``, "200 "},
		{basic("test-key"), ``, "200 "},
		{"basic " + base64.RawStdEncoding.EncodeToString([]byte("ios-key:pw")), `,"writeKey":"wrong"`, "200 "},
		{basic(":"), `,"writeKey":"new-key"`, "200 "},
		{"Bearer from-a-gateway", `,"appId":"ios-key"`, "200 "},
		{basic("wrong:"), `,"writeKey":"test-key"`, "401 unknown_write_key"},
		{"", `,"writeKey":"wrong","appId":"test-key"`, "401 unknown_write_key"},
		{"", `,"writeKey":"wrong",`, "401 unknown_write_key"},
		{"", ``, "401 missing_write_key"},
	} {
		assert.Equal(t, c.want, code(n.post("/v1/page", `{"userId":"u"`+c.members+`}`, "Authorization", c.authorization)), c)
	}
	var sources []string
	for _, line := range n.finish(t) {
		sources = append(sources, gjson.Get(line, "sourceName").Str)
	}
	assert.Equal(t, []string{"web", "web", "ios", "web", "ios"}, sources)
}

func TestWithoutSourcesOnlyLoopbackTakesEvents(t *testing.T) {
	reply := start(t, disktest.New(), func(o *ingest.Options) { o.Loopback = false }).post("/v1/batch", testbed.Batch())
	assert.Equal(t, "503 no_sources", code(reply))
	assert.Contains(t, string(reply.Body), "ingest.sources")
}

func TestDuplicatesAreDroppedBySourceAndIDAcrossRestarts(t *testing.T) {
	send := func(n *node, key, id string) {
		require.Equal(t, "200 ", code(n.post("/v1/page", `{"userId":"u","messageId":`+id+`}`, "Authorization", basic(key))))
	}
	n := start(t, disktest.New(), withSources)
	send(n, "test-key", `"17"`)
	send(n, "new-key", `17`)
	send(n, "ios-key", `"17"`)
	send(n, "ios-key", `{}`)
	assert.JSONEq(t, `{"success":true,"accepted":3,"rejected":[]}`, string(n.post("/v1/batch", testbed.Batch(testbed.Track("u", "17"), testbed.Track("u", "x"), testbed.Track("u", "x"))).Body))
	n.finish(t)

	n = start(t, n.fs, withSources)
	send(n, "test-key", `"\u00317"`)
	send(n, "ios-key", `{}`)
	assert.Equal(t, []string{"17", "17", "{}", "x", "{}"}, testbed.MessageIDs(n.finish(t)))
}

func TestBodies(t *testing.T) {
	n := start(t, disktest.New())
	valid := testbed.Batch(testbed.Track("u", "m"))
	largest := valid + strings.Repeat(" ", event.MaxBodySize-len(valid))
	for name, c := range map[string]struct{ body, encoding, want string }{
		"at the limit":         {largest, "", "200 "},
		"over the limit":       {largest + " ", "identity", "413 too_large"},
		"gzip at the limit":    {zipped(largest), "GZIP", "200 "},
		"gzip over the limit":  {zipped(largest + " "), "gzip", "413 too_large"},
		"gzip in two members":  {zipped(valid[:9]) + zipped(valid[9:]), "x-gzip", "200 "},
		"gzip that is cut":     {zipped(valid)[:40], "gzip", "400 invalid_body"},
		"gzip that is not":     {valid, "gzip", "400 invalid_body"},
		"gzip of nothing":      {"", "gzip", "400 invalid_body"},
		"an unknown encoding":  {valid, "br", "400 invalid_body"},
		"a batch of no events": {`{"batch":[]}`, "", "200 "},
	} {
		for _, length := range []int{len(c.body), -1} {
			assert.Equal(t, c.want, code(n.do("/v1/batch", length, strings.NewReader(c.body), "Content-Encoding", c.encoding, "Authorization", basic("k"))), name)
		}
	}
	for cause, want := range map[error]string{os.ErrDeadlineExceeded: "503 body_timeout", io.ErrUnexpectedEOF: "503 body_incomplete"} {
		reply := n.do("/v1/batch", len(valid), io.MultiReader(strings.NewReader(valid[:9]), iotest.ErrReader(cause)))
		assert.Equal(t, want, code(reply))
		assert.Contains(t, reply.Fields, route.Field{Name: "Retry-After", Value: "1"})
	}
}

func TestMemoryInFlightIsBoundedByWhatHasArrived(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		n := start(t, disktest.New(), func(o *ingest.Options) { o.MaxInFlight = config.MiB })
		var clients sync.WaitGroup
		stall := func(sent int) *io.PipeWriter {
			r, w := io.Pipe()
			clients.Go(func() { n.do("/v1/batch", event.MaxBodySize, io.MultiReader(bytes.NewReader(make([]byte, sent)), r)) })
			synctest.Wait()
			return w
		}
		var stalled []*io.PipeWriter
		for range 100 {
			stalled = append(stalled, stall(1))
		}
		large := testbed.Batch(testbed.Track("u", "m")) + strings.Repeat(" ", 150<<10)
		assert.Equal(t, "200 ", code(n.post("/v1/batch", large)))
		stalled = append(stalled, stall(200<<10), stall(200<<10))
		assert.Equal(t, "503 busy", code(n.post("/v1/batch", large)))

		for _, w := range stalled {
			w.CloseWithError(io.ErrUnexpectedEOF)
		}
		clients.Wait()
		assert.Equal(t, "200 ", code(n.post("/v1/batch", large)))
	})
}

func TestPixels(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	data := []byte(`{"writeKey":"test-key","userId":"u","event":"~~~???>>>!"}`)
	for query, status := range map[string]int{
		"data=" + base64.StdEncoding.EncodeToString(data):                          http.StatusOK,
		"data=" + base64.RawURLEncoding.EncodeToString(data):                       http.StatusOK,
		"writeKey=test-key&userId=u&event=~~~???%3E%3E%3E!&a=x;y&a.b=2&p.q.r=1+2":  http.StatusOK,
		"writeKey=wrong&userId=u&event=E":                                          http.StatusUnauthorized,
		"writeKey=test-key&userId=u&event=E&a%E9=1&a%E8=2":                         http.StatusBadRequest,
		"writeKey=test-key&userId=u&event=caf%E9":                                  http.StatusBadRequest,
		"writeKey=test-key&event=E":                                                http.StatusBadRequest,
		"writeKey=test-key&data=***":                                               http.StatusBadRequest,
		"writeKey=test-key&userId=u&event=E&off=50%":                               http.StatusBadRequest,
		"writeKey=test-key&userId=u&event=E&" + strings.Repeat("a.", 20000) + "=1": http.StatusBadRequest,
	} {
		reply := n.post("/v1/pixel/track?"+query, "", "User-Agent", "Mail/1")
		assert.Equal(t, status, reply.Status, "%.80s", query)
		image, err := gif.Decode(bytes.NewReader(reply.Body))
		require.NoError(t, err)
		assert.Equal(t, 1, image.Bounds().Dx())
	}
	lines := n.finish(t)
	require.Len(t, lines, 3)
	for _, line := range lines {
		assert.Equal(t, `["~~~???>>>!",{"ip":"203.0.113.9","userAgent":"Mail/1"}]`, gjson.Get(line, "[event,context]").Raw)
	}
	assert.Contains(t, strings.Join(lines, ""), `"a":"x;y","a.b":"2","event":"~~~???>>>!","p":{"q":{"r":"1 2"}}`)
}

func TestSettingsPointTheSDKAtTheHostItAsked(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	assert.JSONEq(t, `{"integrations":{"Segment.io":{"apiKey":"ios-key","apiHost":"events.example/v1","protocol":"https"}},
		"metrics":{"host":"events.example/v1","sampleRate":0}}`, string(n.post("/v1/projects/ios-key/settings/", "").Body))
	assert.Equal(t, "401 unknown_write_key", code(n.post("/v1/projects/wrong/settings", "")))
	assert.Equal(t, "404 not_found", code(n.post("/v1/projects/ios-key", "")))
}

func TestARejectedEventIsFoundUnderTheTypeThatItWouldHaveHad(t *testing.T) {
	n, admin := start(t, disktest.New(), withSources), http.NewServeMux()
	n.Register(admin)
	n.post("/v1/track", `{"writeKey":"test-key","event":"by route"}`)
	n.post("/v1/batch", `{"writeKey":"test-key","batch":[{"type":"Track","event":"by field"},{"type":"page","name":"by field"}]}`)
	for query, want := range map[string]string{"type=track": "[1,2]", "name=by+route": "[1]", "name=by+field": "[2,3]", "type=track&source=ios": "[]"} {
		w := httptest.NewRecorder()
		admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/ingest/recent?"+query, nil))
		assert.Equal(t, want, gjson.Get(w.Body.String(), "rejected.#.seq").Raw, query)
	}
}

func TestRejectedEventsAreKeptWithTheirReasonWithinACap(t *testing.T) {
	dir := t.TempDir()
	kept := func() (text string) {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range names {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			text += string(content)
		}
		return text
	}
	n := start(t, disktest.New(), withSources, func(o *ingest.Options) { o.RejectedDir, o.MaxRejected = dir, 16*config.KiB })
	n.post("/v1/batch", testbed.Batch(testbed.Track("u", "m"), `{"type":"page"}`))
	n.post("/v1/track", `{"writeKey": "ios-key","cut`)
	n.post("/v1/track", "\xff", "Authorization", basic("test-key"))
	n.post("/v1/track", `{"writeKey":"wrong"}`)
	n.post("/v1/track", `{"no key`)
	assert.JSONEq(t, `[
		["web", "the event has neither a \"userId\" nor an \"anonymousId\" that is text or a number", "{\"type\":\"page\"}"],
		["ios", "the body is not valid JSON: it ends too soon", "{\"writeKey\": \"[redacted]\",\"cut"],
		["web", "the body is not valid JSON: unexpected \"\\xff\" at byte 1, on line 1", "/w=="]
	]`, gjson.Get(kept(), "..#.[sourceName,reason,body,body_base64]").Raw)

	n.post("/v1/batch", `{"batch":[{"writeKey":"test-key"},{"writeKey":"other-key","appId":"new-key"},{"appId":"shop"}]}`)
	n.post("/v1/pixel/page?writeKey=test-key&data=*", "")
	assert.NotContains(t, kept(), "-key")
	assert.Contains(t, kept(), "shop")

	for i := range 500 {
		n.post("/v1/batch", testbed.Batch(fmt.Sprintf(`"number %d"`, i)))
	}
	assert.Contains(t, kept(), "number 499")
	assert.InDelta(t, 14<<10, len(kept()), 2<<10)
}
