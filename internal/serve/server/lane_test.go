package server_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

func TestOnlyPlainRequestsStayOnTheFastLane(t *testing.T) {
	rig := startLaneRig(t)
	overHTTP1(t, func(t *testing.T, way wayIn) {
		c := rig.enter(t, way)
		assert.Equal(t, "hello", c.ask(wireRequest("POST /hello", "unread", "Connection: keep-alive")).Body)
		assert.EqualValues(t, way, c.ask(wireRequest("GET /way", "")).Body)
	})
	for name, request := range map[string]string{
		"chunked":         wireRequest("POST /hello", "", "Transfer-Encoding: chunked") + "0\r\n\r\n",
		"repeated length": wireRequest("POST /hello", "ab", "Content-Length: 2"),
		"upgrade":         wireRequest("GET /hello", "", "Upgrade: websocket"),
		"folded line":     wireRequest("GET /hello", "", "X-Note: a", " b"),
		"escaped path":    wireRequest("GET /h%65llo", ""),
		"absolute target": wireRequest("GET http://example.test/hello", ""),
		"long head":       wireRequest("GET /hello", "", "Cookie: "+strings.Repeat("c", 20_000)),
		"bare line feeds": "GET /hello HTTP/1.1\nHost: example.test\n\n",
		"HTTP/1.0":        "GET /hello HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			c := rig.enter(t, byFastLane)
			assert.Equal(t, "hello", c.ask(request).Body)
			assert.EqualValues(t, byNetHTTP, c.ask(wireRequest("GET /way", "")).Body)
		})
	}
}

func TestEveryWayInGivesTheSameReply(t *testing.T) {
	type headers = map[string]string // "" stands for a header that must be absent
	long := strings.Repeat("0123456789", 20_000)
	cases := []struct {
		name, request string
		status        int
		body          string
		headers       headers
	}{
		{"a path", wireRequest("GET /hello", ""), 200, "hello", headers{"Content-Length": "5", "Access-Control-Allow-Origin": ""}},
		{"a trailing slash is no redirect", wireRequest("GET /hello/", ""), 200, "hello", nil},
		{"HEAD has the length and no body", wireRequest("HEAD /hello", ""), 200, "", headers{"Content-Length": "5"}},
		{"a prefix, a raw query and a header in any case", wireRequest("GET /tree/a//b?q=%20+&r", "", "X-NOTE: \t spaced "), 200, "/tree/a//b q=%20+&r spaced", nil},
		{"an escaped path is unescaped", wireRequest("GET /tree/a%20b", ""), 200, "/tree/a b  ", nil},
		{"a body", wireRequest("POST /echo", "some\r\n\r\nbody"), 200, "some\r\n\r\nbody", nil},
		{"no body", wireRequest("POST /echo", ""), 200, "", headers{"Content-Length": "0"}},
		{"a body longer than any buffer", wireRequest("POST /echo", long), 200, long, nil},
		{"a chunked body", wireRequest("POST /echo", "", "Transfer-Encoding: chunked") + "2\r\nab\r\n1\r\nc\r\n0\r\n\r\n", 200, "abc", nil},
		{"an unread body is not a request", wireRequest("POST /hello", wireRequest("GET /who", "")), 200, "hello", nil},
		{"a 304 has no body", wireRequest("GET /unchanged", ""), 304, "", headers{"Content-Length": ""}},
		{"a header's value cannot start another", wireRequest("GET /split", ""), 200, "", headers{"X-Note": "a  X-Injected: b", "X-Injected": ""}},
		{
			"a wrong method", wireRequest("DELETE /hello", ""), 405,
			`{"error":{"code":"method_not_allowed","message":"this path takes GET, HEAD, POST, not DELETE"}}`,
			headers{"Allow": "GET, HEAD, POST", "Content-Type": "application/json"},
		},
		{"an unknown path", wireRequest("GET /hello/there", ""), 404, `{"error":{"code":"not_found","message":"no route has the path \"/hello/there\""}}`, nil},
		{
			"a preflight", wireRequest("OPTIONS /echo", "", "Origin: https://shop.test", "Access-Control-Request-Method: POST", "Access-Control-Request-Headers: authorization, x-retry-count"), 204, "",
			headers{
				"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Methods": "POST", "Access-Control-Max-Age": "86400",
				"Access-Control-Allow-Headers": "authorization, x-retry-count", "Vary": "Access-Control-Request-Headers", "Content-Length": "",
			},
		},
		{"a reply to another origin", wireRequest("POST /echo", "a", "Origin: https://shop.test"), 200, "a", headers{"Access-Control-Allow-Origin": "*"}},
		{
			"a refusal to another origin", wireRequest("GET /echo", ""), 405,
			`{"error":{"code":"method_not_allowed","message":"this path takes POST, not GET"}}`, headers{"Access-Control-Allow-Origin": "*"},
		},
		{
			"a preflight for a route without CORS", wireRequest("OPTIONS /who", "", "Origin: https://shop.test"), 405,
			`{"error":{"code":"method_not_allowed","message":"this path takes GET, not OPTIONS"}}`, headers{"Access-Control-Allow-Origin": ""},
		},
		{
			"a panic", wireRequest("GET /panic", ""), 500,
			`{"error":{"code":"internal","message":"the server failed on this request; its log has the cause"}}`,
			headers{"X-Note": "", "Access-Control-Allow-Origin": "*"},
		},
	}
	rig := startLaneRig(t)
	secure := startHTTP2Rig(t)
	ways := map[wayIn]func(*testing.T) (ask func(request string) wireReply){byHTTP2: secure.asker}
	for _, way := range http1Ways() {
		ways[way] = func(t *testing.T) func(string) wireReply { return rig.enter(t, way).ask }
	}
	for _, way := range attempted {
		ways[byHTTP2+" "+way] = func(t *testing.T) func(string) wireReply {
			ask := secure.asker(t)
			return func(request string) wireReply { return ask(way.asking(request)) }
		}
	}
	for way, connect := range ways {
		for _, tc := range cases {
			t.Run(string(way)+"/"+tc.name, func(t *testing.T) {
				ask := connect(t)
				reply := ask(tc.request)
				assert.Equal(t, tc.status, reply.Status)
				assert.Equal(t, tc.body, reply.Body)
				for name, value := range tc.headers {
					assert.Equal(t, value, reply.Header.Get(name), name)
				}
				_, err := http.ParseTime(reply.Header.Get("Date"))
				assert.NoError(t, err)
				assert.Equal(t, "hello", ask(wireRequest("GET /hello", "")).Body, "the connection takes another request")
			})
		}
	}
}

func TestPipelinedRequestsAreAnsweredInOrderAcrossAHandoff(t *testing.T) {
	c := startLaneRig(t).enter(t, byFastLane)
	c.send(wireRequest("POST /echo", "first") + wireRequest("GET /way", "") + wireRequest("GET /unknown", "") + wireRequest("POST /echo", "last") + wireRequest("GET /way", ""))
	assert.Equal(t, "first", c.receive("POST").Body)
	assert.EqualValues(t, byFastLane, c.receive("GET").Body)
	assert.Equal(t, http.StatusNotFound, c.receive("GET").Status)
	assert.Equal(t, "last", c.receive("POST").Body)
	assert.EqualValues(t, byNetHTTP, c.receive("GET").Body)
}

func TestARequestMayArriveAByteAtATime(t *testing.T) {
	rig := startLaneRig(t)
	overHTTP1(t, func(t *testing.T, way wayIn) {
		c := rig.enter(t, way)
		for _, b := range wireRequest("POST /echo", "drip") {
			c.send(string(b))
		}
		assert.Equal(t, "drip", c.receive("POST").Body)
		assert.Equal(t, way == byNetHTTP, c.ask(wireRequest("GET /way", "")).Body == string(byNetHTTP))
	})
}

func TestExpectIsAnsweredBeforeTheBody(t *testing.T) {
	c := startLaneRig(t).enter(t, byFastLane)
	assert.Equal(t, http.StatusContinue, c.ask(wireRequest("POST /echo", "", "Expect: 100-continue", "Content-Length: 4")).Status)
	assert.Equal(t, "body", c.ask("body").Body)
}

func TestARequestThatEndsItsConnectionIsTheLastServed(t *testing.T) {
	rig := startLaneRig(t)
	overHTTP1(t, func(t *testing.T, way wayIn) {
		for name, tc := range map[string]struct {
			request string
			status  int
		}{
			"asked to close":      {wireRequest("GET /hello", "", "Connection: close"), 200},
			"conflicting lengths": {wireRequest("POST /echo", "ab", "Content-Length: 0"), 400},
			"signed length":       {wireRequest("POST /echo", "", "Content-Length: +0"), 400},
			"unknown encoding":    {wireRequest("POST /echo", "", "Transfer-Encoding: gzip"), 501},
			"no host":             {"GET /hello HTTP/1.1\r\n\r\n", 400},
			"two hosts":           {wireRequest("GET /hello", "", "Host: other.test"), 400},
			"oversized head":      {wireRequest("GET /hello", "", "Cookie: "+strings.Repeat("c", 80_000)), 431},
			"long unread body":    {wireRequest("POST /hello", strings.Repeat("b", 300_000)), 200},
		} {
			c := rig.enter(t, way)
			reply := c.ask(tc.request + wireRequest("GET /who", ""))
			assert.Equal(t, tc.status, reply.Status, name)
			assert.True(t, reply.Closes, name)
			assert.Empty(t, c.rest(), name)
			require.NoError(t, c.Close())
		}
	})
}

func TestABodyCutShortIsAnErrorToItsHandler(t *testing.T) {
	rig := startLaneRig(t)
	overHTTP1(t, func(t *testing.T, way wayIn) {
		c := rig.enter(t, way)
		c.send(wireRequest("POST /echo", "", "Content-Length: 10") + "half")
		require.NoError(t, c.CloseWrite())
		assert.Contains(t, c.receive("POST").Body, "unexpected EOF")
	})
}

func TestSlowAndIdleClientsTimeOut(t *testing.T) {
	// Every other timeout is longer than the test's patience, so only the one under test can end it.
	with := func(t *testing.T, timeout func(*server.Options) *time.Duration) *laneRig {
		return startLaneRig(t, func(o *server.Options) {
			o.HeaderTimeout, o.BodyTimeout, o.WriteTimeout, o.IdleTimeout = time.Hour, time.Hour, time.Hour, time.Hour
			*timeout(o) = 50 * time.Millisecond
		})
	}
	// With so short a timeout a connection may be cut before the test has written to it.
	offer := func(c *wireConn, text string) { _, _ = c.Write([]byte(text)) }
	opening := func(way wayIn) string {
		if way == byNetHTTP {
			return wireRequest("GET /unknown", "")
		}
		return wireRequest("GET /hello", "")
	}
	header := func(o *server.Options) *time.Duration { return &o.HeaderTimeout }

	t.Run("one that never speaks", func(t *testing.T) {
		assert.Empty(t, dialWire(t, with(t, header).Addr()).rest())
	})
	overHTTP1(t, func(t *testing.T, way wayIn) {
		t.Run("one that trickles a head", func(t *testing.T) {
			rig := with(t, header)
			c := dialWire(t, rig.Addr())
			offer(c, opening(way)+"GET /who HTTP/1.1\r\nHost: example.test\r\nX-Note: ")
			testbed.WaitFor(t, "the server to hang up", func() bool {
				_, err := c.Write([]byte("n"))
				return err != nil
			})
			assert.Zero(t, rig.metric(t, "hotpath_http_requests_total", map[string]string{"route": "who"}))
		})
		t.Run("one that stops within a body", func(t *testing.T) {
			c := with(t, func(o *server.Options) *time.Duration { return &o.BodyTimeout }).enter(t, way)
			reply := c.ask(wireRequest("POST /echo", "", "Content-Length: 10") + "half")
			assert.Contains(t, reply.Body, "i/o timeout")
			assert.Empty(t, c.rest())
		})
		t.Run("one that idles", func(t *testing.T) {
			c := dialWire(t, with(t, func(o *server.Options) *time.Duration { return &o.IdleTimeout }).Addr())
			assert.False(t, c.ask(way.asking(opening(way))).Closes)
			assert.Empty(t, c.rest())
		})
		t.Run("one that does not read", func(t *testing.T) {
			rig := with(t, func(o *server.Options) *time.Duration { return &o.WriteTimeout })
			c := rig.enter(t, way)
			rig.waitForConnections(t, 1)
			c.send(strings.Repeat(wireRequest("GET /large", ""), 200))
			rig.waitForConnections(t, 0)
		})
	})
}

func TestAClientOverTheConnectionLimitWaitsForRoom(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		rig := startLaneRig(t, func(o *server.Options) { o.MaxConnections = 1 })
		first := rig.enter(t, way)
		second := dialWire(t, rig.Addr())
		second.send(wireRequest("GET /who", ""))
		for range 50 {
			assert.Equal(t, "hello", first.ask(wireRequest("GET /hello", "")).Body)
		}
		assert.EqualValues(t, 1, rig.metric(t, "hotpath_http_connections", nil))
		assert.Zero(t, rig.metric(t, "hotpath_http_requests_total", map[string]string{"route": "who"}))

		require.NoError(t, first.Close())
		assert.Equal(t, http.StatusOK, second.receive("GET").Status)
	})
}

func TestRequestsAreCountedAndLoggedWithoutSecrets(t *testing.T) {
	overHTTP1(t, func(t *testing.T, way wayIn) {
		for _, accessLog := range []bool{true, false} {
			rig := startLaneRig(t, func(o *server.Options) { o.AccessLog = accessLog })
			c := rig.enter(t, way)
			for _, target := range []string{"/hello?writeKey=hush", "/secret/hush", "/panic"} {
				c.ask(wireRequest("GET "+target, "", "Authorization: Bearer hush"))
			}
			require.NoError(t, c.Close())
			rig.waitForConnections(t, 0)

			assert.EqualValues(t, 1, rig.metric(t, "hotpath_http_requests_total", map[string]string{"route": "hello", "code": "200"}))
			assert.EqualValues(t, 1, rig.metric(t, "hotpath_http_requests_total", map[string]string{"route": "panic", "code": "500"}))
			log := rig.log.String()
			assert.NotContains(t, log, "hush")
			assert.Contains(t, log, `msg="handler panicked" route=panic panic="the handler broke" stack=`)
			if accessLog {
				assert.Regexp(t, `msg=request method=GET path=/hello status=200 took=\S+ client=127.0.0.1\n`, log)
				assert.Contains(t, log, "path=/secret/- status=200")
				assert.Contains(t, log, "path=/panic status=500")
			} else {
				assert.NotContains(t, log, "msg=request")
			}
		}
	})
}
