package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/testbed"
)

// startKeeping also returns a function that reads all that the node has kept of what it rejected.
func startKeeping(t *testing.T, adjust ...func(*ingest.Options)) (*node, func() string) {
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
	keep := func(o *ingest.Options) {
		o.Rejected, o.MaxRejected = rejected.Open(dir, o.Erased, o.Log), 16*config.KiB
	}
	return start(t, disktest.New(), append(adjust, withSources, keep)...), kept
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
	n, kept := startKeeping(t)
	n.post("/v1/batch", testbed.Batch(testbed.Track("u", "m"), `{"type":"page"}`))
	n.post("/v1/track", `{"writeKey": "ios-key","cut`)
	n.post("/v1/track", "\xff", "Authorization", basic("test-key"))
	n.post("/v1/track", `{"writeKey":"wrong"}`)
	n.post("/v1/track", `{"no key`)
	assert.JSONEq(t, `[
		["web", "the event has neither a \"userId\" nor an \"anonymousId\" that is text or a number", "{\"type\":\"page\"}"],
		["web", "the body is not valid JSON: unexpected \"\\xff\" at byte 1, on line 1", "/w=="],
		["ios", "the body is not valid JSON: it ends too soon", "{\"writeKey\": \"[redacted]\",\"cut"]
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

func TestARejectedEventCanBeRestoredFromItsLine(t *testing.T) {
	n, kept := startKeeping(t)
	n.post("/v1/batch", `{"batch":[{"type":"page"}], "context": {"locale": "de", "score": NaN},
		"integrations":{"All":false},"sentAt":"2026-03-01T12:00:00Z","other":1,"writeKey":"test-key"}`)
	n.post("/v1/page?writeKey=test-key", `{"context":{"a":1}}`)
	n.post("/v1/batch?writeKey=test-key", "{\"batch\":[1],\"context\":{\"a\":\"\xff\"}}")
	assert.JSONEq(t, `[
		{"envelope":{"context":{"locale":"de","score":null},"integrations":{"All":false},"sentAt":"2026-03-01T12:00:00Z"},"body":"{\"type\":\"page\"}"},
		{"type":"page","body":"{\"context\":{\"a\":1}}"},
		{"envelope_base64":"eyJjb250ZXh0Ijp7ImEiOiL/In19","body":"1"}
	]`, gjson.Get(kept(), "..#.{type,envelope,envelope_base64,body}").Raw)
}

func TestABrokenBodyIsKeptWhereverItsKeyIs(t *testing.T) {
	const broken = `{"batch":[{"userId":u1,"properties":{"writeKey":"theirs"}}],"writeKey" : "ios-key"}`
	whole := zipped(broken)
	for name, c := range map[string]struct{ body, encoding, wantSource string }{
		"behind the break":         {broken, "", "ios"},
		"as an appId":              {`{"userId":u1,"appId":"test-key"}`, "", "web"},
		"in gzip":                  {whole, "gzip", "ios"},
		"in gzip that is cut":      {whole[:len(whole)-4], "gzip", "ios"},
		"in gzip that is not":      {broken, "gzip", "ios"},
		"nowhere, as it is wrong":  {`{"userId":u1,"writeKey":"wrong"}`, "", ""},
		"nowhere, as it is absent": {`{"userId":u1}`, "", ""},
	} {
		n, kept := startKeeping(t)
		assert.Equal(t, "400 invalid_body", code(n.post("/v1/b", c.body, "Content-Encoding", c.encoding)), name)
		assert.Equal(t, c.wantSource, gjson.Get(kept(), "sourceName").Str, name)
		assert.NotContains(t, kept(), "-key", name)
	}
}
