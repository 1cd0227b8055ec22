package mount

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
	"hotpath/internal/testbed"
)

func guard(handler http.HandlerFunc, tweak func(*Options)) http.Handler {
	opts := Options{Loopback: true, WriteTimeout: time.Minute, Log: slog.New(slog.DiscardHandler)}
	opts.SetDefaults()
	if tweak != nil {
		tweak(&opts)
	}
	return NewGuard(opts).Wrap(route.Mount{Name: "test", Handler: handler}).Handler
}

func call(h http.Handler, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, "/", body)
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	h.ServeHTTP(w, r)
	return w
}

func TestOffLoopbackACallerNeedsATokenUnlessTheHandlersArePublic(t *testing.T) {
	exposed := func(public bool, tokens ...config.Secret) http.Handler {
		return guard(func(http.ResponseWriter, *http.Request) {}, func(o *Options) { o.Loopback, o.Public, o.Tokens = false, public, tokens })
	}
	assert.Equal(t, http.StatusUnauthorized, call(exposed(false), nil, "Authorization", "Bearer ").Code)
	assert.Equal(t, http.StatusUnauthorized, call(exposed(false, "old", "new"), nil, "Authorization", "Bearer other").Code)
	assert.Equal(t, http.StatusOK, call(exposed(false, "old", "new"), nil, "Authorization", "Bearer new").Code)
	assert.Equal(t, http.StatusOK, call(exposed(true), nil).Code)
	assert.Equal(t, http.StatusOK, call(Inside(exposed(false)), nil).Code)
}

func TestATokenCanBeWithdrawnWhileHandlersRun(t *testing.T) {
	opts := Options{Config: Config{Tokens: []config.Secret{"old"}}}
	opts.SetDefaults()
	g := NewGuard(opts)
	h := g.Wrap(route.Mount{Name: "test", Handler: http.NotFoundHandler()}).Handler
	next := *config.Defaults[Config]()
	next.Tokens = []config.Secret{"new"}
	g.Apply(next)
	assert.Equal(t, http.StatusUnauthorized, call(h, nil, "Authorization", "Bearer old").Code)
	assert.Equal(t, http.StatusNotFound, call(h, nil, "Authorization", "Bearer new").Code)
}

func TestABodyIsLimitedWhetherOrNotItsLengthIsKnown(t *testing.T) {
	h := guard(func(w http.ResponseWriter, r *http.Request) {
		n, err := io.Copy(io.Discard, r.Body)
		fmt.Fprint(w, n, err)
	}, func(o *Options) { o.MaxBody = 4 })
	assert.Equal(t, "4 <nil>", call(h, strings.NewReader("1234")).Body.String())
	assert.Equal(t, http.StatusRequestEntityTooLarge, call(h, strings.NewReader("12345")).Code)
	assert.Equal(t, "4 http: request body too large", call(h, io.MultiReader(strings.NewReader("12345"))).Body.String())
}

func TestACallerCanOnlyShortenTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h := guard(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }, nil)
		for asked, want := range map[string]time.Duration{"": 30 * time.Second, "250": 250 * time.Millisecond, "3600000": 30 * time.Second} {
			start := time.Now()
			assert.Equal(t, http.StatusGatewayTimeout, call(h, nil, timeoutHeader, asked).Code)
			assert.Equal(t, want, time.Since(start))
		}
		assert.Equal(t, http.StatusBadRequest, call(h, nil, timeoutHeader, "2s").Code)
	})
}

func TestAPanicIsLoggedAndAnswered(t *testing.T) {
	var log bytes.Buffer
	got := call(guard(func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Encoding", "gzip")
		panic("out of range")
	}, func(o *Options) { o.Log = slog.New(slog.NewTextHandler(&log, nil)) }), nil)
	assert.Equal(t, http.StatusInternalServerError, got.Code)
	assert.NotContains(t, got.Header(), "Content-Encoding")
	assert.NotContains(t, got.Body.String(), "out of range")
	assert.Contains(t, log.String(), "out of range")
}

func TestAPanicHalfwayCutsTheReply(t *testing.T) {
	s := httptest.NewServer(guard(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, "half")
		w.(http.Flusher).Flush()
		panic("out of range")
	}, nil))
	defer s.Close()
	_, err := testbed.Try(http.MethodGet, s.URL, "")
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestAHandlerSeesAHangUpWithoutReadingTheBody(t *testing.T) {
	started, ended := make(chan struct{}), make(chan error)
	s := httptest.NewServer(guard(func(_ http.ResponseWriter, r *http.Request) {
		close(started)
		<-r.Context().Done()
		ended <- r.Context().Err()
	}, nil))
	defer s.Close()
	c, err := net.Dial("tcp", s.Listener.Addr().String())
	require.NoError(t, err)
	fmt.Fprint(c, "POST / HTTP/1.1\r\nHost: h\r\nContent-Length: 2\r\n\r\n{}")
	<-started
	require.NoError(t, c.Close())
	assert.ErrorIs(t, <-ended, context.Canceled)
}

func TestAHandlerCanTakeTheConnection(t *testing.T) {
	s := httptest.NewServer(guard(func(w http.ResponseWriter, _ *http.Request) {
		if c, _, err := w.(http.Hijacker).Hijack(); assert.NoError(t, err) {
			defer c.Close()
			fmt.Fprint(c, "HTTP/1.1 200 OK\r\n\r\nby hand")
		}
	}, nil))
	defer s.Close()
	assert.Equal(t, "by hand", testbed.Do(t, http.MethodGet, s.URL, "").Body)
}
