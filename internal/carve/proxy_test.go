package carve

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

// A wire is a connection on which a test writes requests by hand.
type wire struct {
	net.Conn
	t  *testing.T
	in *bufio.Reader
}

func (r *rig) dial() *wire {
	c, err := net.Dial("tcp", r.address)
	require.NoError(r.t, err)
	require.NoError(r.t, c.SetDeadline(time.Now().Add(testbed.Patience)))
	r.t.Cleanup(func() { _ = c.Close() })
	return &wire{c, r.t, bufio.NewReader(c)}
}

func (w *wire) send(text string) {
	_, err := io.WriteString(w, text)
	require.NoError(w.t, err)
}

// ask sends text and reads the head of a reply.
func (w *wire) ask(text string) (status int, body io.Reader) {
	w.send(text)
	response, err := http.ReadResponse(w.in, nil) //nolint:bodyclose // The connection is closed.
	require.NoError(w.t, err)
	return response.StatusCode, response.Body
}

func expect(t *testing.T, from io.Reader, want string) {
	t.Helper()
	got := make([]byte, len(want))
	_, err := io.ReadFull(from, got)
	require.NoError(t, err)
	require.Equal(t, want, string(got))
}

// forEachWay runs a test with handler behind each path that a user's request can take.
func forEachWay(t *testing.T, handler http.HandlerFunc, test func(*testing.T, *rig)) {
	for name, settings := range map[string]string{
		"unrouted": "",
		"shadowed": oneRoute(`match: /, to: "$CANDIDATE", shadow: 100`),
		"remote":   oneRoute(`match: /, to: "$CANDIDATE", percent: 100`),
		"local":    oneRoute(`match: /, to: /, percent: 100`),
	} {
		t.Run(name, func(t *testing.T) { test(t, start(t, handler, handler, settings)) })
	}
}

func TestTheTargetAndHostArriveAsSent(t *testing.T) {
	echo := func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Host, " ", r.RequestURI, "\n") }
	forEachWay(t, echo, func(t *testing.T, r *rig) {
		c := r.dial()
		for _, target := range []string{
			"/", "/a?", "/a?x=1;y=2&z=%zz&&=", "/a?q=a+b%20c|{}[]", "/a//b", "//a/b", "/a/../b/.", "/a%2Fb%2f", "/a|b{c}^", "/caf%C3%A9", "/café",
		} {
			_, body := c.ask("GET " + target + " HTTP/1.1\r\nHost: shop.example\r\n\r\n")
			expect(t, body, "shop.example "+target+"\n")
		}
	})
}

func TestOnlyForwardingHeadersAreAddedAndAClientCannotForgeThem(t *testing.T) {
	seen := make(chan http.Header, 1)
	r := start(t, func(_ http.ResponseWriter, r *http.Request) { seen <- r.Header }, nil, "")
	r.dial().ask("GET / HTTP/1.1\r\nHost: shop.example\r\nX-Forwarded-For: 203.0.113.9\r\nX-Hotpath-Shadow: 1\r\nX-Tag: a\r\nX-Tag: b\r\n\r\n")
	assert.Equal(t, http.Header{
		"X-Tag": {"a", "b"}, "X-Forwarded-For": {"127.0.0.1"}, "X-Forwarded-Host": {"shop.example"}, "X-Forwarded-Proto": {"http"},
	}, <-seen)
}

func TestOnlyAPrivatePeerIsBelievedToHaveEndedTLS(t *testing.T) {
	r := start(t, func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, r.Header["X-Forwarded-Proto"]) }, nil, "")
	for sent, want := range map[string]string{"https": "[https]", "HTTPS, http": "[https]", "http, https": "[http]", "gopher": "[http]"} {
		assert.Equal(t, want, r.get("/", "X-Forwarded-Proto", sent).Body)
	}
	public := route.Client{Addr: netip.MustParseAddr("203.0.113.9"), Scheme: "http"}
	assert.Equal(t, "http", schemeOf(public, http.Header{"X-Forwarded-Proto": {"https"}}))
}

func TestAReplyKeepsItsCookiesAndGainsNoContentType(t *testing.T) {
	forEachWay(t, func(w http.ResponseWriter, _ *http.Request) {
		w.Header()["Set-Cookie"], w.Header()["Content-Type"] = []string{"a=1", "b=2"}, nil
		w.WriteHeader(http.StatusTeapot)
		fmt.Fprint(w, "<html>")
	}, func(t *testing.T, r *rig) {
		got := r.get("/")
		assert.Equal(t, http.StatusTeapot, got.Status)
		assert.Equal(t, []string{"a=1", "b=2"}, got.Header["Set-Cookie"])
		assert.NotContains(t, got.Header, "Content-Type")
	})
}

func TestAnUploadAndItsReplyStreamAtOnce(t *testing.T) {
	forEachWay(t, func(w http.ResponseWriter, r *http.Request) {
		control := http.NewResponseController(w)
		_ = control.EnableFullDuplex()
		for lines := bufio.NewScanner(r.Body); lines.Scan(); _ = control.Flush() {
			fmt.Fprintln(w, strings.ToUpper(lines.Text()))
		}
		fmt.Fprint(w, r.Trailer.Get("Checksum"))
	}, func(t *testing.T, r *rig) {
		c := r.dial()
		_, body := c.ask("POST / HTTP/1.1\r\nHost: h\r\nTransfer-Encoding: chunked\r\nTrailer: Checksum\r\n\r\n4\r\none\n\r\n")
		expect(t, body, "ONE\n")
		c.send("4\r\ntwo\n\r\n")
		expect(t, body, "TWO\n")
		c.send("0\r\nChecksum: 42\r\n\r\n")
		expect(t, body, "42")
	})
}

func TestDownloadsAndEventsArriveBeforeTheirEnd(t *testing.T) {
	for name, value := range map[string]string{"Content-Type": "text/event-stream", "Content-Length": "100000000"} {
		forEachWay(t, func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set(name, value)
			fmt.Fprint(w, "data: 1\n\n")
			_ = http.NewResponseController(w).Flush()
			<-r.Context().Done() // The test ends only if the hang-up gets here.
		}, func(t *testing.T, r *rig) {
			_, body := r.dial().ask("GET / HTTP/1.1\r\nHost: h\r\n\r\n")
			expect(t, body, "data: 1\n\n")
		})
	}
}

func TestAWebSocketIsPassedThrough(t *testing.T) {
	forEachWay(t, func(w http.ResponseWriter, r *http.Request) {
		if c, buffered, err := http.NewResponseController(w).Hijack(); assert.NoError(t, err) {
			defer c.Close()
			fmt.Fprintf(c, "HTTP/1.1 101 Switching Protocols\r\nConnection: Upgrade\r\nUpgrade: %s\r\n\r\n", r.Header.Get("Upgrade"))
			_, _ = io.Copy(c, buffered)
		}
	}, func(t *testing.T, r *rig) {
		c := r.dial()
		status, _ := c.ask("GET /ws HTTP/1.1\r\nHost: h\r\nConnection: Upgrade\r\nUpgrade: websocket\r\n\r\n")
		require.Equal(t, http.StatusSwitchingProtocols, status)
		c.send("a frame")
		expect(t, c.in, "a frame")
	})
}

func TestAConnectionSurvivesAReplyThatCameBeforeTheUploadEnded(t *testing.T) {
	r := start(t, func(w http.ResponseWriter, _ *http.Request) {
		_ = http.NewResponseController(w).EnableFullDuplex()
		fmt.Fprint(w, "early")
	}, nil, "")
	c := r.dial()
	for range 3 {
		_, body := c.ask("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 10\r\n\r\nhalf ")
		expect(t, body, "early")
		c.send("rest.")
	}
}

// closesUsedConnections drops any request but the first on a connection, as Node does when its
// idle timer fires with one on the way.
func closesUsedConnections() http.HandlerFunc {
	var used sync.Map
	return func(w http.ResponseWriter, r *http.Request) {
		if _, again := used.LoadOrStore(r.RemoteAddr, true); again {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.Copy(w, r.Body)
	}
}

func TestAMonolithThatClosesIdleConnectionsCausesNo502(t *testing.T) {
	r := start(t, closesUsedConnections(), says(""), "idle_timeout: 1h\n"+oneRoute(`match: POST /again, to: /, shadow: 100, repeatable: true`))
	for range 3 {
		assert.Equal(t, http.StatusOK, r.get("/").Status)
		assert.Equal(t, "kept", r.do(http.MethodPost, "/again", "kept").Body)
		before := r.monolith.hits.Load()
		assert.Equal(t, "once", r.do(http.MethodPost, "/once", "once").Body)
		assert.Equal(t, before+1, r.monolith.hits.Load())
	}
}

func TestAWriteIsNeverSentTwice(t *testing.T) {
	crashesOnWrites := func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			dropsConnection(w, r)
		}
	}
	for _, settings := range []string{"", "keep_alive: always", oneRoute("match: /, to: /, percent: 100")} {
		r := start(t, crashesOnWrites, crashesOnWrites, settings)
		for _, body := range []string{"", "pay"} {
			r.get("/") // leaves a connection to reuse
			assert.Equal(t, http.StatusBadGateway, r.do(http.MethodPost, "/", body, "Idempotency-Key", "k").Status)
		}
		assert.EqualValues(t, 4, r.monolith.hits.Load()+r.candidate.hits.Load(), settings)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	r := start(t, hangs, nil, "timeout: 20ms", func(o *Options) { o.BodyTimeout = 300 * time.Millisecond })
	got := r.get("/")
	assert.Equal(t, http.StatusGatewayTimeout, got.Status)
	assert.Contains(t, got.Body, "monolith_timeout")

	status, _ := r.dial().ask("POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 10\r\n\r\nhalf")
	assert.Equal(t, http.StatusRequestTimeout, status)

	r.monolith.Close()
	got = r.get("/")
	assert.Equal(t, http.StatusBadGateway, got.Status)
	assert.JSONEq(t, `{"error":{"code":"monolith_unreachable","message":"the monolith refused or dropped the connection"}}`, got.Body)
}

func TestAReplyThatIsCutShortDoesNotPassForWhole(t *testing.T) {
	forEachWay(t, func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprint(w, "half")
		_ = http.NewResponseController(w).Flush()
		dropsConnection(w, r)
	}, func(t *testing.T, r *rig) {
		_, err := testbed.Try(http.MethodGet, "http://"+r.address, "")
		assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
	})
}
