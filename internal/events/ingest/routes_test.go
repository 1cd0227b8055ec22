package ingest_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"image/gif"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest"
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

func TestEveryRouteTakesTheKeyInItsQuery(t *testing.T) {
	n := start(t, disktest.New(), withSources)
	for _, path := range []string{"/v1/page", "/p", "/v1/batch", "/b", "/import", "/beacon/v1/batch"} {
		assert.Equal(t, "200 ", code(n.post(path+"?a=%&writeKey=ios%2Dkey", `{"type":"page","userId":"u"}`)), path)
		assert.Equal(t, "401 unknown_write_key", code(n.post(path+"?writeKey=wrong", `{"type":"page","userId":"u"}`)), path)
	}
	assert.Equal(t, 6, strings.Count(strings.Join(n.finish(t), ""), `"sourceName":"ios"`))
}

func TestAReplyCountsItsDuplicates(t *testing.T) {
	n := start(t, disktest.New())
	batch := testbed.Batch(testbed.Track("u", "a"), testbed.Track("u", "b"))
	assert.Empty(t, header(n.post("/v1/batch", batch), event.DuplicatesHeader))
	assert.Equal(t, "2", header(n.post("/v1/batch", batch), event.DuplicatesHeader))
}

func header(w *route.Reply, name string) string {
	return (&route.Request{Fields: w.Fields}).Header(name)
}
