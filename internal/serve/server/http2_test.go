package server_test

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/net/http2"

	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
	"hotpath/internal/testbed/frames"
)

// An http2Rig is a laneRig that speaks TLS.
type http2Rig struct {
	*laneRig
	t    *testing.T
	cert testbed.Cert
}

func startHTTP2Rig(t *testing.T, adjust ...func(*server.Options)) *http2Rig {
	cert := testbed.WriteCert(t, t.TempDir())
	secure := func(o *server.Options) { o.TLS = tlsSettings(t, cert, nil) }
	return &http2Rig{startLaneRig(t, append(adjust, secure)...), t, cert}
}

func (rig *http2Rig) dial(settings ...http2.Setting) *frames.Client {
	return frames.Dial(rig.t, rig.Addr().String(), rig.cert, settings...)
}

// client returns net/http's client, and the server's URL.
func (rig *http2Rig) client() (*http.Client, string) {
	transport := &http.Transport{TLSClientConfig: rig.cert.Trust(), ForceAttemptHTTP2: true}
	rig.t.Cleanup(transport.CloseIdleConnections)
	return &http.Client{Transport: transport, Timeout: testbed.Patience}, "https://" + rig.Addr().String()
}

// asker returns a function that makes requests, written as for HTTP/1.1, on one HTTP/2 connection.
func (rig *http2Rig) asker(t *testing.T) func(string) wireReply {
	transport := &http.Transport{TLSClientConfig: rig.cert.Trust(), ForceAttemptHTTP2: true}
	conn, err := transport.NewClientConn(t.Context(), "https", rig.Addr().String())
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return func(text string) wireReply {
		request, err := http.ReadRequest(bufio.NewReader(strings.NewReader(text)))
		require.NoError(t, err)
		request.URL.Scheme, request.URL.Host = "https", rig.Addr().String()
		response, err := conn.RoundTrip(request)
		require.NoError(t, err)
		defer response.Body.Close()
		require.Equal(t, 2, response.ProtoMajor)
		body, err := io.ReadAll(response.Body)
		require.NoError(t, err)
		return wireReply{Response: testbed.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}}
	}
}

func withRoute(path string, handler route.Handler) func(*server.Options) {
	return func(o *server.Options) {
		o.Routes = append(o.Routes, route.Route{Name: "test", Path: path, Methods: []string{"GET", "POST"}, Handler: handler})
	}
}

func withMount(pattern string, handler http.HandlerFunc) func(*server.Options) {
	return func(o *server.Options) {
		o.Mounts = append(o.Mounts, route.Mount{Name: "test", Pattern: pattern, Handler: handler})
	}
}

func sayHello(t *testing.T, c *frames.Client) {
	t.Helper()
	assert.Equal(t, "hello", string(c.Await(c.Get("/hello")).Body))
}

func TestOverHTTP2AHandlerThatWaitsHoldsUpNoOtherStream(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t, withMount("/mounted", func(w http.ResponseWriter, r *http.Request) { _, _ = io.WriteString(w, r.Proto) }))
	c := rig.dial()
	held, unsent := c.Get("/hold"), c.Post("/echo")
	<-rig.held

	sayHello(t, c)
	assert.Equal(t, "HTTP/2.0", string(c.Await(c.Get("/mounted")).Body))

	rig.release()
	c.Data(unsent, "late", true)
	assert.Equal(t, "released", string(c.Await(held).Body))
	assert.Equal(t, "late", string(c.Await(unsent).Body))
}

func TestAnOpenHTTP2ConnectionFollowsAReload(t *testing.T) {
	t.Parallel()
	rig := startHTTP2Rig(t)
	c := rig.dial()
	sayHello(t, c)

	var next server.Options
	withRoute("/new", func(w *route.Reply, _ *route.Request) { w.Body = []byte("new") })(&next)
	var change reload.Change
	require.NoError(t, rig.Prepare(&change, next.Config, next.Routes, nil))
	change.Commit()

	assert.Equal(t, "new", string(c.Await(c.Get("/new")).Body))
	assert.Equal(t, http.StatusNotFound, c.Await(c.Get("/hello")).Status)
}

// readsLength is a route that reads as ingest does: up to the Content-Length, and no further.
func readsLength(results chan<- error) func(*server.Options) {
	return withRoute("/exact", func(_ *route.Reply, r *route.Request) {
		_, err := io.ReadFull(r.Body, make([]byte, r.Length))
		results <- err
	})
}

func TestAnHTTP2BodyWhoseLengthDiffersFromItsHeaderNeverReachesItsRouteWhole(t *testing.T) {
	t.Parallel()
	results := make(chan error, 1)
	c := startHTTP2Rig(t, readsLength(results)).dial()
	for want, parts := range map[string][]string{"shorter": {"ab", "c"}, "longer": {"abcd", "e"}} {
		id := c.Post("/exact", "content-length", "4")
		c.Data(id, parts[0], false)
		sayHello(t, c)
		c.Data(id, parts[1], true)

		assert.ErrorContains(t, <-results, want)
		assert.Equal(t, "PROTOCOL_ERROR", c.Await(id).Reset)
	}
}

func TestAnHTTP2BodyThatCameWholeIsReadThoughItsClientHasLeft(t *testing.T) {
	t.Parallel()
	left, bodies := make(chan struct{}), make(chan string, 1)
	c := startHTTP2Rig(t, withRoute("/late", func(_ *route.Reply, r *route.Request) {
		<-left
		body, err := io.ReadAll(r.Body)
		assert.NoError(t, err)
		bodies <- string(body)
	})).dial()
	id := c.Post("/late")
	c.Data(id, "last event", true)
	require.NoError(t, c.WriteRSTStream(id, http2.ErrCodeCancel))
	c.Sync()
	close(left)

	assert.Equal(t, "last event", <-bodies)
}

func TestAnInterruptedHTTP2BodyCostsOnlyItsOwnStream(t *testing.T) {
	t.Parallel()
	bodies := make(chan route.Interrupter)
	c := startHTTP2Rig(t, withRoute("/stalled", func(w *route.Reply, r *route.Request) {
		bodies <- r.Body.(route.Interrupter)
		_, err := io.ReadAll(r.Body)
		w.Body = []byte(err.Error())
	})).dial()
	id := c.Post("/stalled")
	(<-bodies).Interrupt()
	assert.Equal(t, "i/o timeout", string(c.Await(id).Body))

	// The client may have sent more before it learned of that.
	c.Data(id, "more", false)
	require.NoError(t, c.WriteBlock(id, nil, true))
	sayHello(t, c)
	c.Until(func() bool { return c.Reply(id).Reset != "" })
	assert.Equal(t, "NO_ERROR", c.Reply(id).Reset)
}

func TestOverHTTP2ExpectIsAnsweredBeforeTheBody(t *testing.T) {
	t.Parallel()
	c := startHTTP2Rig(t).dial()
	id := c.Post("/echo", "expect", "100-continue")
	c.Until(func() bool { return c.Reply(id).Status == http.StatusContinue })
	c.Data(id, "body", true)
	assert.Equal(t, "body", string(c.Await(id).Body))
}

func TestRepeatedHeadsStayRightAsTheCompressionTableChanges(t *testing.T) {
	t.Parallel()
	client, url := startHTTP2Rig(t, withRoute("/note", func(w *route.Reply, r *route.Request) {
		w.Add("X-Note", r.Query)
	})).client()
	for _, size := range []int{1, 2, 1, 3000, 1, 40_000, 2, 3001} {
		note := strings.Repeat("n", size)
		for range 4 {
			response, err := client.Get(url + "/note?" + note)
			require.NoError(t, err)
			require.NoError(t, response.Body.Close())
			require.Equal(t, note, response.Header.Get("X-Note"))
			require.Len(t, response.Header["Date"], 1)
		}
	}
}
