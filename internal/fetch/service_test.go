package fetch

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-json-experiment/json"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// serve puts the rig on a real socket, and returns the URL of its store.
func (r *rig) serve(writeTimeout time.Duration) string {
	mux := http.NewServeMux()
	for _, mount := range r.service(writeTimeout).Mounts() {
		mux.Handle(mount.Pattern, mount.Handler)
	}
	server := httptest.NewServer(mux)
	r.t.Cleanup(server.Close)
	return server.URL + "/v1/fetch/test"
}

func post(t *testing.T, url, body string, headers ...string) testbed.Response {
	return testbed.Do(t, http.MethodPost, url, body, append(headers, "Authorization", "Bearer t")...)
}

func patient(c *StoreConfig) { c.Timeout = time.Minute }

func TestTheReplyHasTheDocumentedFields(t *testing.T) {
	r := newRig(t, patient)
	answers := map[string]answer{"text": {body: "é\n"}, "bytes": {body: "\xff"}, "gone": {err: objstore.ErrMissing}}
	r.behave(func(key string, _ int) answer { return answers[key] })
	url := r.serve(time.Minute)
	got := post(t, url, `{"keys":["text","bytes","gone"]}`)
	assert.Equal(t, "application/json", got.Header.Get("Content-Type"))
	assert.JSONEq(t, `{"results":[
		{"key":"text","status":"ok","body":"é\n","etag":"\"é\n\"","content_type":"text/plain","cached":false},
		{"key":"bytes","status":"ok","body_base64":"/w==","etag":"\"\ufffd\"","content_type":"text/plain","cached":false},
		{"key":"gone","status":"missing"}],"complete":true}`, got.Body)
	assert.JSONEq(t, `{"results":[],"complete":true}`, post(t, url, `{"keys":[]}`).Body)
	assert.Contains(t, post(t, url, `{"keys":["text"]}`, "Cache-Control", "no-cache").Body, `"cached":false`)
}

func TestAStreamSendsEachResultAsItArrivesAndThenAClosingLine(t *testing.T) {
	r := newRig(t, patient)
	r.behave(func(key string, _ int) answer { return map[string]answer{"hung": {wait: never}}[key] })
	request, err := http.NewRequest(http.MethodPost, r.serve(time.Minute), strings.NewReader(`{"keys":["hung","a","a"]}`))
	require.NoError(t, err)
	request.Header = http.Header{"Authorization": {"Bearer t"}, "Accept": {ndjson}}
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	assert.Equal(t, ndjson, response.Header.Get("Content-Type"))

	lines := bufio.NewReader(response.Body)
	for index := 1; index <= 2; index++ {
		line, err := lines.ReadString('\n')
		require.NoError(t, err)
		assert.JSONEq(t, fmt.Sprintf(`{"key":"a","index":%d,"status":"ok","body":"a","etag":"\"a\"","content_type":"text/plain","cached":false}`, index), line)
	}
	require.NoError(t, r.Close(t.Context()))
	rest, err := io.ReadAll(lines)
	require.NoError(t, err)
	assert.Equal(t, `{"key":"hung","index":0,"status":"timeout"}`+"\n"+`{"done":true,"count":3,"complete":false}`+"\n", string(rest))
}

func TestABadRequestIsRefusedWithItsCause(t *testing.T) {
	r := newRig(t, patient)
	url := r.serve(time.Minute)
	many := func(n int) string { return `{"keys":[` + strings.Repeat(`"a",`, n-1) + `"a"]}` }
	assert.Equal(t, http.StatusOK, post(t, url, many(MaxKeys)).Status)
	assert.Equal(t, http.StatusOK, post(t, url, `{"keys":["a"],"timeout_ms":1200.0}`).Status)
	assert.Equal(t, http.StatusOK, post(t, url, "\ufeff"+many(1)+"\r\n").Status, "a file saved on Windows")
	for _, c := range []struct {
		body   string
		status int
		says   string
	}{
		{``, 400, "not valid JSON"},
		{`{"keys":["a"`, 400, "not valid JSON"},
		{`{"keys":["a"]} {}`, 400, "not valid JSON"},
		{"{\"keys\":[\"\xff\"]}", 400, "UTF-8"},
		{`["a"]`, 400, "must look like"},
		{`{}`, 400, "is required"},
		{`{"keys":"a"}`, 400, "array of strings"},
		{`{"keys":["a",null]}`, 400, "keys[1]"},
		{`{"keys":[],"timeoutMs":5}`, 400, "/timeoutMs"},
		{`{"keys":[],"timeout_ms":"5"}`, 400, "/timeout_ms"},
		{`{"keys":[],"timeout_ms":0}`, 400, "from 1 to 60000"},
		{`{"keys":[],"timeout_ms":1e300}`, 400, "from 1 to 60000"},
		{many(MaxKeys + 1), 413, "at most 10000 keys"},
		{`{"keys":["` + strings.Repeat("a", int(maxRequestSize)), 413, "32 MiB"},
	} {
		got := post(t, url, c.body)
		assert.Equal(t, c.status, got.Status, "%.50s", c.body)
		assert.Contains(t, got.Body, c.says)
	}
}

func TestCallersWhoDoNotReadCauseRefusalsAndNotGrowth(t *testing.T) {
	r := newRig(t, func(c *StoreConfig) { patient(c); c.MaxMemory, c.MaxReplySize = 24*config.MiB, 12*config.MiB })
	r.always(answer{body: strings.Repeat("\x00", 12<<20)})
	url := r.serve(time.Minute)
	conn := sendUnread(t, url, Request{Keys: []string{"a"}})
	testbed.WaitFor(t, "the reply to be held", func() bool { return r.State().Keys.OK == 1 })

	got := post(t, url, `{"keys":[]}`)
	assert.Equal(t, http.StatusServiceUnavailable, got.Status)
	assert.Equal(t, "1", got.Header.Get("Retry-After"))
	require.NoError(t, conn.Close())
	testbed.WaitFor(t, "the memory to return", func() bool { return r.State().MemoryBytes == 0 })
	assert.Equal(t, http.StatusOK, post(t, url, `{"keys":[]}`).Status)
}

func TestACallerWhoDoesNotReadIsCutOff(t *testing.T) {
	r := newRig(t, patient)
	r.always(answer{body: strings.Repeat("\x00", 8<<20)})
	require.True(t, r.fetch("a").Complete)
	sendUnread(t, r.serve(ms), within(ms, "a"))
	testbed.WaitFor(t, "the memory to return", func() bool { state := r.State(); return state.Keys.OK == 2 && state.MemoryBytes == 0 })
}

func sendUnread(t *testing.T, url string, body Request) net.Conn {
	request, err := http.NewRequest(http.MethodPost, url, bytes.NewReader(route.Marshal(body)))
	require.NoError(t, err)
	request.Header.Set("Authorization", "Bearer t")
	conn, err := net.Dial("tcp", request.Host)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, request.Write(conn))
	return conn
}

func TestAnyBodyArrivesAsItWasStored(t *testing.T) {
	unit := rapid.OneOf(rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }), rapid.String(), rapid.StringMatching(`[a-z"語]{0,30}`))
	rapid.Check(t, func(t *rapid.T) {
		stored := bytes.Repeat([]byte(unit.Draw(t, "unit")), rapid.SampledFrom([]int{1, 100, 2000}).Draw(t, "times"))
		var text bytes.Buffer
		require.NoError(t, encode(&text, func(e *encoder) {
			e.result(&want{outcome: outcome{status: StatusOK, object: newObject(&objstore.Object{Body: bytes.Clone(stored)})}}, -1)
			assert.Equal(t, bufferSize, cap(e.buffer))
		}))
		assert.True(t, bytes.Equal(stored, newObject(&objstore.Object{Body: bytes.Clone(stored)}).stored()))
		var got Result
		require.NoError(t, json.Unmarshal(text.Bytes(), &got))
		assert.True(t, bytes.Equal(stored, got.Bytes()))
		assert.Equal(t, utf8.Valid(stored), got.Body != nil)
	})
}
