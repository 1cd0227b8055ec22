package server_test

import (
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
)

// A requestDiary is what one server's handler has been given.
type requestDiary struct {
	mu   sync.Mutex
	seen []string
}

func (d *requestDiary) note(method, path, query, host, header string, length int64, body io.Reader) {
	content, err := io.ReadAll(body)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.seen = append(d.seen, fmt.Sprintf("%q %q ?%q host=%q x-note=%q length=%d body=%q cut=%t", method, path, query, host, header, length, content, err != nil))
}

// replay sends a stream in two writes, and returns the requests that the server found in it.
func (d *requestDiary) replay(t *testing.T, address net.Addr, stream string, split int) []string {
	c := dialWire(t, address)
	var writer sync.WaitGroup
	writer.Go(func() {
		// A server may hang up on the stream before it is all written.
		_, _ = io.WriteString(c, stream[:split])
		_, _ = io.WriteString(c, stream[split:])
		_ = c.CloseWrite()
	})
	c.rest()
	writer.Wait()
	d.mu.Lock()
	defer d.mu.Unlock()
	seen := d.seen
	d.seen = nil
	return seen
}

var framingMethods = []string{"GET", "HEAD", "POST", "PUT"}

// FuzzFastLaneFramesRequestsAsNetHTTPDoes gives one stream of bytes to our server and to a plain
// net/http one. If they found different requests in it, a proxy in front could be made to smuggle one.
func FuzzFastLaneFramesRequestsAsNetHTTPDoes(f *testing.F) {
	get, post := wireRequest("GET /a?q=1", "", "X-Note: n"), wireRequest("POST /b", "body")
	with := func(headers ...string) string { return wireRequest("POST /c", "", headers...) }
	for _, stream := range []string{
		get, post, get + post + get + post, post + "\r\n" + get,
		wireRequest("POST /b", get) + get,
		wireRequest("GET /a", "a GET with a body") + get,
		wireRequest("HEAD /a", "") + get,
		wireRequest("POST /b", strings.Repeat("b", 5000)) + get,
		wireRequest("GET /a", "", "X-Note: "+strings.Repeat("n", 4040)) + post,
		wireRequest("GET /a", "", "Connection: close") + get,
		wireRequest("GET /a", "", "Connection: keep-alive", "Connection: Close") + get,
		wireRequest("GET /a", "", "Connection: keep-alive, close") + get,
		wireRequest("GET /a%2Fb", "") + get,
		wireRequest("GET /a#fragment", "") + get,
		wireRequest("GET //a/../b?", "") + get,
		wireRequest("GET http://other.test/a", "") + get,
		wireRequest("OPTIONS *", "") + get,
		get + "\r\n" + get,
		post[:len(post)-2],
		with("Content-Length: 4", "Content-Length: 4") + "body" + get,
		with("Content-Length: 0", "Content-Length: 4") + "body" + get,
		with("Content-Length: 4, 4") + "body" + get,
		with("Content-Length: 004") + "body" + get,
		with("Content-Length: +4") + "body" + get,
		with("Content-Length: -1") + get,
		with("Content-Length: 0x4") + "body" + get,
		with("Content-Length:") + get,
		with("Content-Length: 18446744073709551620") + "body" + get,
		with("Content-Length : 4") + "body" + get,
		with("content-length:\t4\t") + "body" + get,
		with("Content-Length:", " 4") + "body" + get,
		with("X-Note: a\nContent-Length: 4") + "body" + get,
		with("X-Note: a\rContent-Length: 4") + "body" + get,
		with("Content-Length: 4", "Transfer-Encoding: chunked") + "4\r\nbody\r\n0\r\n\r\n" + get,
		with("Transfer-Encoding: chunked", "Content-Length: 3") + "0\r\n\r\n" + get,
		with("Transfer-Encoding: identity", "Content-Length: 4") + "body" + get,
		with("Transfer-Encoding : chunked") + "0\r\n\r\n" + get,
		with("Expect: 100-continue", "Content-Length: 4") + "body" + get,
		"POST /c HTTP/1.0\r\nConnection: keep-alive\r\nContent-Length: 4\r\n\r\nbody" + get,
		"GET /a HTTP/1.1\nHost: h\n\n" + get,
		"GET /a HTTP/1.1\r\nHost: h\r\n\n" + get,
		"GET /a HTTP/1.1\r\nHost:\r\n\r\n" + get,
		"GET  /a HTTP/1.1\r\nHost: h\r\n\r\n" + get,
		"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
	} {
		f.Add(stream, uint(0))
		f.Add(stream, uint(len(strings.TrimSuffix(stream, get))))
		f.Add(get+stream, uint(len(get)+len(stream)/2))
	}

	var ours, theirs requestDiary
	rig := startLaneRig(f, func(o *server.Options) {
		note := func(_ *route.Reply, r *route.Request) {
			ours.note(r.Method, r.Path, r.Query, r.Host, r.Header("X-Note"), r.Length, r.Body)
		}
		o.Routes = []route.Route{{Name: "all", Path: "/*", Methods: framingMethods, Handler: note, Attempt: route.Always(note)}}
	})
	plain := httptest.NewUnstartedServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if slices.Contains(framingMethods, r.Method) && strings.HasPrefix(r.URL.Path, "/") {
			theirs.note(r.Method, r.URL.Path, r.URL.RawQuery, r.Host, r.Header.Get("X-Note"), r.ContentLength, r.Body)
		}
	}))
	plain.Config.ErrorLog = log.New(io.Discard, "", 0)
	plain.Start()
	f.Cleanup(plain.Close)

	f.Fuzz(func(t *testing.T, stream string, split uint) {
		stream = stream[:min(len(stream), 32<<10)] // The two have different limits on a head.
		at := int(split % uint(len(stream)+1))
		require.Equal(t, theirs.replay(t, plain.Listener.Addr(), stream, at), ours.replay(t, rig.Addr(), stream, at))
		// A loop takes only a request that comes alone, so it gets more of these.
		require.Equal(t, theirs.replay(t, plain.Listener.Addr(), stream[:at], 0), ours.replay(t, rig.Addr(), stream[:at], 0))
	})
}
