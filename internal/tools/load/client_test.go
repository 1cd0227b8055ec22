package load

import (
	"bufio"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
)

// send makes a plan's requests to url over real sockets.
func send(t *testing.T, plan Plan, url string) *Result {
	plan.Targets, plan.Connections, plan.Timeout = targets(t, url), []int{2}, time.Minute
	report, err := Run(t.Context(), plan, nil)
	require.NoError(t, err)
	return report.Targets[0]
}

// A recorder is a server that keeps what it is sent.
type recorder struct {
	*httptest.Server
	mu       sync.Mutex
	requests []*http.Request
	bodies   []string
}

func newRecorder(t *testing.T, reply string) *recorder {
	s := new(recorder)
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.requests, s.bodies = append(s.requests, r), append(s.bodies, string(body))
		fmt.Fprint(w, reply)
	}))
	s.Config.ErrorLog = log.New(io.Discard, "", 0)
	t.Cleanup(s.Close)
	return s
}

func (s *recorder) seen() ([]*http.Request, []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests, s.bodies
}

func TestARequestArrivesAsGivenOverEveryProtocol(t *testing.T) {
	for _, secure := range []bool{false, true} {
		for major, http2 := range map[int]bool{1: false, 2: true} {
			s := newRecorder(t, strings.Repeat("chunked ", 2000))
			s.EnableHTTP2 = http2
			if secure {
				s.StartTLS()
			} else {
				s.Config.Protocols = new(http.Protocols)
				s.Config.Protocols.SetHTTP1(true)
				s.Config.Protocols.SetUnencryptedHTTP2(true)
				s.Start()
			}
			workload, err := Plain("put", []byte("caf\xc3\xa9\x00\r\n"))
			require.NoError(t, err)
			require.NoError(t, workload.SetHeaders([]string{"X-Note: a: b", "x-note:c", "Host: shop.test"}))

			r := send(t, Plan{Workload: workload, Requests: 20, HTTP2: http2, Insecure: true}, strings.Replace(s.URL, "//", "//ann:hush@", 1)+"/a%2Fb?q=1 2#part")
			assert.EqualValues(t, 20, r.OK, r.Failures)
			assert.Equal(t, s.URL+"/a%2Fb?...", r.URL, "the report holds no password and no query")

			requests, bodies := s.seen()
			peers := map[string]bool{}
			for i, got := range requests {
				user, password, _ := got.BasicAuth()
				assert.Equal(t,
					[]any{major, "PUT", "/a%2Fb?q=1%202", "shop.test", []string{"a: b", "c"}, "ann", "hush", "caf\xc3\xa9\x00\r\n"},
					[]any{got.ProtoMajor, got.Method, got.RequestURI, got.Host, got.Header["X-Note"], user, password, bodies[i]})
				peers[got.RemoteAddr] = true
			}
			assert.LessOrEqual(t, len(peers), 3, "two connections, and one for the idle round trip")
		}
	}
}

func TestConnectionsShareALargeBody(t *testing.T) {
	const size = 16 << 20
	workload, err := Plain("", make([]byte, size))
	require.NoError(t, err)
	for _, http2 := range []bool{false, true} {
		s := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			n, _ := io.Copy(io.Discard, r.Body)
			assert.EqualValues(t, size, n)
		}))
		s.EnableHTTP2 = http2
		s.StartTLS()
		t.Cleanup(s.Close)

		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		r := send(t, Plan{Workload: workload, Requests: 2, HTTP2: http2, Insecure: true}, s.URL)
		runtime.ReadMemStats(&after)
		assert.EqualValues(t, 2, r.OK, r.Failures)
		assert.Less(t, after.TotalAlloc-before.TotalAlloc, uint64(2*size), "less than a copy for each request")
	}
}

// raw answers each request with the same bytes, and hangs up after them unless keep is true.
func raw(t *testing.T, reply string, keep bool) string {
	s := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		conn, _, err := http.NewResponseController(w).Hijack()
		for in := bufio.NewReader(conn); err == nil; _, err = http.ReadRequest(in) {
			_, _ = io.WriteString(conn, reply)
			if !keep {
				break
			}
		}
		_ = conn.Close()
	}))
	t.Cleanup(s.Close)
	return s.URL
}

func TestEveryFormOfReplyIsReadToItsEnd(t *testing.T) {
	for _, tc := range []struct {
		name, method, reply string
		keep                bool
	}{
		{"no content", "", "HTTP/1.1 204 No Content\r\n\r\n", true},
		{"HEAD", "HEAD", "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\n", true},
		{"trailers", "", "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nok\r\n0\r\nX-Sum: 1\r\n\r\n", true},
		{"early hints", "", "HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.1 201 Created\r\nContent-Length: 0\r\n\r\n", true},
		{"one to a connection", "", "HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok", false},
		{"ended by hanging up", "", "HTTP/1.0 200 OK\r\n\r\nok", false},
	} {
		workload, err := Plain(tc.method, nil)
		require.NoError(t, err)
		r := send(t, Plan{Workload: workload, Requests: 10}, raw(t, tc.reply, tc.keep))
		assert.EqualValues(t, 10, r.OK, "%s: %v", tc.name, r.Failures)
	}
}

func TestFailuresAreListedByKind(t *testing.T) {
	secure := newRecorder(t, "")
	secure.StartTLS()
	plain := newRecorder(t, "")
	plain.Start()
	for _, tc := range []struct {
		kind, url string
		plan      Plan
	}{
		{"HTTP 302", raw(t, "HTTP/1.1 302 Found\r\nLocation: /\r\nContent-Length: 0\r\n\r\n", true), Plan{}},
		{"connection closed", raw(t, "", false), Plan{}},
		{"connection closed", raw(t, "HTTP/1.1 200 OK\r\nContent-Length: 10\r\n\r\nhalf", false), Plan{}},
		{"protocol error", raw(t, "-ERR unknown command\r\n", true), Plan{}},
		{"reply too large", raw(t, "HTTP/1.1 200 OK\r\nX-Note: "+strings.Repeat("n", maxReplyHead), true), Plan{}},
		{"certificate not trusted", secure.URL, Plan{}},
		{"HTTP/2 not offered", secure.URL, Plan{Insecure: true, HTTP2: true}},
		{"TLS handshake failed", strings.Replace(plain.URL, "http", "https", 1), Plan{}},
	} {
		tc.plan.Requests = 4
		r := send(t, tc.plan, tc.url)
		assert.Equal(t, map[string]int64{tc.kind: 4}, r.Failures)
		assert.Zero(t, r.OKPerSecond, tc.kind)
	}

	plain.Close()
	for kind, n := range send(t, Plan{Requests: 4}, plain.URL).Failures {
		assert.Contains(t, kind, "refused")
		assert.EqualValues(t, 4, n)
	}
}

func TestEventsAreUniqueAcrossRequestsAndRuns(t *testing.T) {
	ids := map[string]bool{}
	for batch, want := range map[int]struct{ path, ids string }{1: {"/v1/track", "messageId"}, 25: {"/v1/batch", "batch.#.messageId"}} {
		s := newRecorder(t, `{"success":true,"accepted":1,"rejected":[]}`)
		s.Start()
		workload, err := Events("KEY", batch)
		require.NoError(t, err)
		assert.EqualValues(t, 10, send(t, Plan{Workload: workload, Requests: 10}, s.URL+"/").OK)
		requests, bodies := s.seen()
		for i, r := range requests {
			key, _, _ := r.BasicAuth()
			assert.Equal(t, []string{"POST", want.path, "KEY"}, []string{r.Method, r.URL.Path, key})
			assert.True(t, gjson.Valid(bodies[i]), bodies[i])
			for _, id := range gjson.Get(bodies[i], want.ids).Array() {
				ids[id.Str] = true
			}
		}
	}
	assert.Len(t, ids, 10+250)
}

func TestA200ThatLeftWorkUndoneIsAFailure(t *testing.T) {
	events, err := Events("KEY", 2)
	require.NoError(t, err)
	fetch, err := Fetch([]string{"a", `b "c"`, "d"}, 2)
	require.NoError(t, err)
	for _, tc := range []struct {
		workload    Workload
		reply, kind string
	}{
		{events, `{"success":true,"accepted":1,"rejected":[{"index":1,"reason":"no type"}]}`, "event rejected"},
		{fetch, `{"results":[{"status":"ok"},{"status":"timeout"}],"complete":false}`, "key timeout"},
		{fetch, `{"results":[{"status":"missing"},{"status":"ok"}],"complete":true}`, "key missing"},
		{fetch, `pong`, "not a fetch reply"},
	} {
		s := newRecorder(t, tc.reply)
		s.Start()
		assert.Equal(t, map[string]int64{tc.kind: 3}, send(t, Plan{Workload: tc.workload, Requests: 3}, s.URL).Failures)
	}
}

func TestFetchGoesRoundItsKeys(t *testing.T) {
	s := newRecorder(t, `{"results":[{"status":"ok"},{"status":"ok"}],"complete":true}`)
	s.Start()
	workload, err := Fetch([]string{"a", `b "c"`, "d"}, 2)
	require.NoError(t, err)
	assert.EqualValues(t, 3, send(t, Plan{Workload: workload, Requests: 3}, s.URL).OK)
	_, bodies := s.seen()
	assert.ElementsMatch(t, []string{`{"keys":["a","b \"c\""]}`, `{"keys":["d","a"]}`, `{"keys":["b \"c\"","d"]}`}, bodies)
}
