package server_test

import (
	"bufio"
	"bytes"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

// A wayIn is one of the paths that a request can take through the server.
type wayIn string

const (
	byLoop     wayIn = "loop"
	byRound    wayIn = "round"
	byFastLane wayIn = "fast lane"
	byNetHTTP  wayIn = "net/http"
	byHTTP2    wayIn = "HTTP/2 lane"
)

// attempted has the ways on which a rig's routes take a request at once, or postpone it.
var attempted = []wayIn{byLoop, byRound}

// http1Ways has those only where there is a loop.
func http1Ways() []wayIn {
	if runtime.GOOS != "linux" {
		return []wayIn{byFastLane, byNetHTTP}
	}
	return append([]wayIn{byFastLane, byNetHTTP}, attempted...)
}

// asking adds the header by which a request asks the rig's routes for one of the attempted ways.
func (way wayIn) asking(request string) string {
	if !slices.Contains(attempted, way) {
		return request
	}
	const host = "Host: example.test\r\n"
	return strings.Replace(request, host, host+"X-Way: "+string(way)+"\r\n", 1)
}

// overHTTP1 runs a test over each way of HTTP/1.1.
func overHTTP1(t *testing.T, test func(t *testing.T, way wayIn)) {
	for _, way := range http1Ways() {
		t.Run(string(way), func(t *testing.T) {
			t.Parallel()
			test(t, way)
		})
	}
}

// A laneRig is a server with a few routes that show what their handlers were given.
type laneRig struct {
	*server.Server
	registry *prometheus.Registry
	log      *laneLog
	// A request to /hold announces itself on held, and then waits for release.
	held    chan struct{}
	release func()
}

func startLaneRig(t testing.TB, adjust ...func(*server.Options)) *laneRig {
	released := make(chan struct{})
	rig := &laneRig{registry: prometheus.NewRegistry(), log: new(laneLog), held: make(chan struct{}, 16), release: sync.OnceFunc(func() { close(released) })}
	options := server.Options{
		Address: "127.0.0.1:0",
		Metrics: server.NewMetrics(rig.registry),
		Log:     slog.New(slog.NewTextHandler(rig.log, nil)),
		Routes: append(laneRoutes(), route.Route{Name: "hold", Path: "/hold", Methods: []string{"GET"}, Handler: func(w *route.Reply, _ *route.Request) {
			rig.held <- struct{}{}
			<-released
			w.Body = []byte("released")
		}}),
	}
	options.SetDefaults()
	for _, f := range adjust {
		f(&options)
	}
	for i := range options.Routes {
		if r := &options.Routes[i]; r.Attempt == nil {
			r.Attempt = attemptAsAsked(r.Handler)
		}
	}
	var err error
	rig.Server, err = server.Listen(options)
	require.NoError(t, err)
	t.Cleanup(func() {
		rig.release()
		ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
		defer cancel()
		require.NoError(t, rig.Shutdown(ctx))
	})
	return rig
}

// attemptAsAsked declines a request that asks for no way. /hold waits, and so is postponed on either.
func attemptAsAsked(h route.Handler) route.Attempt {
	return func(w *route.Reply, r *route.Request) bool {
		switch way := wayIn(r.Header("X-Way")); {
		case way == "":
			return false
		case way == byLoop && r.Path != "/hold":
			h(w, r)
		default:
			body, _ := io.ReadAll(r.Body)
			r.Body = bytes.NewReader(body)
			w.Postponed = route.Postponed{To: handlerLater{}, Work: func() { h(w, r) }, Alone: r.Path == "/hold"}
		}
		return true
	}
}

type handlerLater struct{}

func (handlerLater) Complete(replies []*route.Reply) {
	for _, w := range replies {
		w.Postponed.Work.(func())()
	}
}

func laneRoutes() []route.Route {
	named := func(path, methods string, cors bool, h route.Handler) route.Route {
		return route.Route{Name: strings.Trim(path, "/*"), Path: path, Methods: strings.Fields(methods), CORS: cors, Handler: h}
	}
	say := func(text func(r *route.Request) string) route.Handler {
		return func(w *route.Reply, r *route.Request) { w.Body = []byte(text(r)) }
	}
	return []route.Route{
		named("/hello", "GET HEAD POST", false, say(func(*route.Request) string { return "hello" })),
		named("/tree/*", "GET", false, say(func(r *route.Request) string { return r.Path + " " + r.Query + " " + r.Header("x-note") })),
		named("/who", "GET", false, say(func(r *route.Request) string { return r.Addr.String() + " " + r.Scheme + " " + r.Host })),
		named("/large", "GET", false, say(func(*route.Request) string { return strings.Repeat("x", 1<<20) })),
		named("/way", "GET", false, say(func(*route.Request) string {
			stack := string(debug.Stack())
			for caller, way := range map[string]wayIn{"net/http.(*conn).serve": byNetHTTP, "(*lane).run": byFastLane, "(*Server).attempt": byLoop, "(*round).run": byRound} {
				if strings.Contains(stack, caller) {
					return string(way)
				}
			}
			return string(byHTTP2)
		})),
		named("/secret/*", "GET", false, func(_ *route.Reply, r *route.Request) { r.Path = "/secret/-" }),
		named("/unchanged", "GET", false, func(w *route.Reply, _ *route.Request) { w.Status, w.Body = http.StatusNotModified, []byte("unsent") }),
		named("/split", "GET", false, func(w *route.Reply, _ *route.Request) { w.Add("X-Note", "a\r\nX-Injected: b") }),
		named("/panic", "GET", true, func(w *route.Reply, _ *route.Request) {
			w.Add("X-Note", "half done")
			panic("the handler broke")
		}),
		named("/echo", "POST", true, func(w *route.Reply, r *route.Request) {
			var err error
			w.Body, err = io.ReadAll(r.Body)
			if err != nil {
				w.Fail(route.Errorf(http.StatusServiceUnavailable, "body", "%v", err))
			}
		}),
	}
}

// metric adds up a counter's or gauge's series that have all the given label values.
func (rig *laneRig) metric(t testing.TB, name string, labels map[string]string) (sum float64) {
	families, err := rig.registry.Gather()
	require.NoError(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			matches := 0
			for _, label := range series.GetLabel() {
				if labels[label.GetName()] == label.GetValue() {
					matches++
				}
			}
			if family.GetName() == name && matches == len(labels) {
				sum += series.GetCounter().GetValue() + series.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func (rig *laneRig) waitForConnections(t testing.TB, n float64) {
	testbed.WaitFor(t, "the count of connections", func() bool { return rig.metric(t, "hotpath_http_connections", nil) == n })
}

type laneLog struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (l *laneLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *laneLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// A wireConn is a client that writes requests byte for byte.
type wireConn struct {
	*net.TCPConn
	t   testing.TB
	in  *bufio.Reader
	way wayIn
}

func dialWire(t testing.TB, address net.Addr) *wireConn {
	conn, err := net.DialTCP("tcp", nil, address.(*net.TCPAddr))
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	require.NoError(t, conn.SetDeadline(time.Now().Add(testbed.Patience)))
	return &wireConn{TCPConn: conn, t: t, in: bufio.NewReader(conn)}
}

// enter opens a connection on which plain requests take the given way.
func (rig *laneRig) enter(t testing.TB, way wayIn) *wireConn {
	c := dialWire(t, rig.Addr())
	c.way = way
	if way == byNetHTTP {
		require.Equal(t, http.StatusNotFound, c.ask(wireRequest("GET /unknown", "")).Status)
	}
	return c
}

// wireRequest renders a request from "METHOD target", a body and header lines.
func wireRequest(line, body string, headers ...string) string {
	lines := append([]string{line + " HTTP/1.1", "Host: example.test"}, headers...)
	if body != "" {
		lines = append(lines, "Content-Length: "+strconv.Itoa(len(body)))
	}
	return strings.Join(lines, "\r\n") + "\r\n\r\n" + body
}

func (c *wireConn) send(text string) {
	c.t.Helper()
	_, err := io.WriteString(c, c.way.asking(text))
	require.NoError(c.t, err)
}

type wireReply struct {
	testbed.Response
	// Closes is true if the reply said "Connection: close".
	Closes bool
}

func (c *wireConn) receive(method string) wireReply {
	c.t.Helper()
	response, err := http.ReadResponse(c.in, &http.Request{Method: method})
	require.NoError(c.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return wireReply{testbed.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, response.Close}
}

func (c *wireConn) ask(request string) wireReply {
	c.t.Helper()
	c.send(request)
	method, _, _ := strings.Cut(request, " ")
	return c.receive(method)
}

// rest waits for the server to hang up, and returns what it sent until then.
func (c *wireConn) rest() string {
	c.t.Helper()
	rest, err := io.ReadAll(c.in)
	require.NotErrorIs(c.t, err, os.ErrDeadlineExceeded, "the server kept the connection open")
	return string(rest)
}
