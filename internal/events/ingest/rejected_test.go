package ingest_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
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
	keep, kept := keeping(t)
	return start(t, disktest.New(), append(adjust, withSources, keep)...), kept
}

func keeping(t *testing.T) (keep func(*ingest.Options), kept func() string) {
	dir := t.TempDir()
	kept = func() (text string) {
		names, _ := filepath.Glob(filepath.Join(dir, "*"))
		for _, name := range names {
			content, err := os.ReadFile(name)
			require.NoError(t, err)
			text += string(content)
		}
		return text
	}
	keep = func(o *ingest.Options) {
		o.Rejected, o.MaxRejected = rejected.Open(dir, o.Erased, o.Log), 16*config.KiB
	}
	return keep, kept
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

func startWithSettings(t *testing.T, settings string) (*node, func() string) {
	keep, kept := keeping(t)
	configure := func(o *ingest.Options) {
		doc := config.New("file", "", os.LookupEnv)
		require.NoError(t, doc.Decode([]byte(settings), &o.Config))
		o.Check(doc.Root())
		require.NoError(t, doc.Err())
	}
	return start(t, disktest.New(), configure, keep), kept
}

const removing = `
sources:
  - {name: web, write_key: test-key}
  - {name: ios, write_key: ios-key, steps: [{remove: [$.properties.pin]}]}
steps:
  - {move: {$.properties.old: $.properties.debug}}
  - {if: {$.type: track}, remove: [$.properties.debug, $.context.token]}`

func TestARejectedEventLosesWhatStepsRemove(t *testing.T) {
	for name, c := range map[string]struct{ sent, want string }{
		"in the event":     {`{"properties": {"debug":"SECRET", "pin":1}}`, `{"properties":{"pin":1}}`},
		"twice, escaped":   {`{"properties":{"debug":"SECRET","d\u0065bug":"SECRET"}}`, `{"properties":{}}`},
		"wrapped":          {`{"data":[{"properties":{"debug":"SECRET","old":"SECRET","a":1}}]}`, `{"data":[{"properties":{"a":1}}]}`},
		"before its move":  {`{"properties":{"a":1,"old":"SECRET"}}`, `{"properties":{"a":1}}`},
		"in the envelope":  {`{"batch":[{"type":"page"}],"context":{"token":"SECRET"}}`, `{"type":"page"}`},
		"in a broken body": {`{"properties":{"debug":"SECRET"`, ""},
		"in no object":     {`{"batch":["debug=SECRET"]}`, ""},
	} {
		n, kept := startWithSettings(t, removing)
		n.post("/v1/batch?writeKey=test-key", wrapInBatch(c.sent))
		feed(t, n, c.sent)
		require.Len(t, gjson.Get(kept(), "..#.reason").Array(), 2, name)
		for line := range strings.Lines(kept()) {
			assert.Equal(t, c.want, gjson.Get(line, "body").Str, name)
			assert.Equal(t, c.want == "", gjson.Get(line, "withheld_bytes").Exists(), name)
			assert.NotContains(t, line, "SECRET", name)
		}
	}
}

func wrapInBatch(sent string) string {
	if strings.HasPrefix(sent, `{"batch"`) {
		return sent
	}
	return testbed.Batch(sent)
}

// feed hands the node an invalid record, as an input of the source web does.
func feed(t *testing.T, n *node, value string) {
	f := n.NewFeed()
	require.NoError(t, f.Begin("web"))
	f.Add(&ingest.Message{Value: []byte(value), Topic: "events"})
	_, invalid, err := f.Store(nil)
	require.NoError(t, err)
	require.Equal(t, 1, invalid)
}

func TestARejectedEventIsWithheldIfItCannotBeCleaned(t *testing.T) {
	n, kept := startWithSettings(t, removing)
	n.post("/v1/batch", `{"batch":[{"writeKey":"test-key","type":"page","userId":"u"},{"writeKey":"ios-key","properties":{"pin":"SECRET"}}]}`)
	feed(t, n, `{"properties":{"pin":"SECRET"},"sourceName":"ios"}`)
	n.post("/v1/track?writeKey=test-key", `{"long":"`+strings.Repeat("x", 2<<20)+`","properties":{"debug":"SECRET"}}`)
	assert.Len(t, gjson.Get(kept(), "..#.withheld_bytes").Array(), 3)
	assert.NotContains(t, kept(), "SECRET")
}

func TestARejectedEventIsKeptAsSentIfStepsHideNothing(t *testing.T) {
	n, kept := startWithSettings(t, `steps: [{move: {a: b}}]`)
	n.post("/v1/track?writeKey=test-key", `{"a": 1, "cut`)
	assert.Equal(t, `{"a": 1, "cut`, gjson.Get(kept(), "body").Str)
}
