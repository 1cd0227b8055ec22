package server_test

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"log/slog"
	"net/http"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server"
	"hotpath/internal/testbed"
)

// A queuedStream sends what the test pushes.
type queuedStream struct {
	started   chan struct{}
	wake, cut func()
	closes    atomic.Int32

	mu     sync.Mutex
	chunks [][]byte
}

func (s *queuedStream) Start(wake, cut func()) { s.wake, s.cut = wake, cut; close(s.started) }
func (s *queuedStream) Farewell() []byte       { return []byte("bye") }
func (s *queuedStream) Close()                 { s.closes.Add(1) }

func (s *queuedStream) Next() (chunk []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.chunks) > 0 {
		chunk, s.chunks = s.chunks[0], s.chunks[1:]
	}
	return chunk
}

func (s *queuedStream) push(chunks ...[]byte) {
	<-s.started
	s.mu.Lock()
	s.chunks = append(s.chunks, chunks...)
	s.mu.Unlock()
	s.wake()
}

func (s *queuedStream) waiting() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.chunks)
}

// flood pushes more than all the buffers on the way to a client can hold.
func (s *queuedStream) flood() {
	s.push(slices.Repeat([][]byte{make([]byte, 1<<20)}, 100)...)
}

func (s *queuedStream) waitUntilClosed(t *testing.T) {
	testbed.WaitFor(t, "the stream to be closed", func() bool { return s.closes.Load() > 0 })
	assert.EqualValues(t, 1, s.closes.Load())
}

// A streamWay is one way for a request to come in.
type streamWay struct {
	name       string
	tls, http2 bool
	path       string // An escape in it is too much for the fast lane.
}

var streamWays = []streamWay{
	{"fast lane", false, false, "/stream"},
	{"fast lane over TLS", true, false, "/stream"},
	{"handed off", false, false, "/%73tream"},
	{"HTTP2", true, true, "/stream"},
}

type streamRig struct {
	*server.Server
	t       *testing.T
	client  *http.Client
	url     string
	streams chan *queuedStream
}

func newStreamRig(t *testing.T, way streamWay, writeTimeout time.Duration) *streamRig {
	r := &streamRig{t: t, streams: make(chan *queuedStream, 1)}
	options := server.Options{Address: "127.0.0.1:0", Metrics: server.NewMetrics(nil), Log: slog.New(slog.DiscardHandler)}
	options.SetDefaults()
	options.WriteTimeout = writeTimeout
	options.Routes = []route.Route{{Name: "stream", Path: "/stream", Methods: []string{"GET", "HEAD"}, Handler: func(w *route.Reply, request *route.Request) {
		s := &queuedStream{started: make(chan struct{})}
		w.Add("Content-Type", "text/event-stream")
		w.Body, w.Stream = []byte("hello"), s
		r.streams <- s
		if request.Query == "panic" {
			panic("on purpose")
		}
	}}}
	transport, scheme := &http.Transport{ForceAttemptHTTP2: way.http2}, "http://"
	if way.tls {
		cert := testbed.WriteCert(t, t.TempDir())
		options.TLS, transport.TLSClientConfig, scheme = tlsSettings(t, cert, nil), cert.Trust(), "https://"
	}
	var err error
	r.Server, err = server.Listen(options)
	require.NoError(t, err)
	r.client, r.url = &http.Client{Transport: transport, Timeout: testbed.Patience}, scheme+r.Addr().String()+way.path
	t.Cleanup(func() {
		now, cancel := context.WithCancel(context.Background())
		cancel()
		_ = r.Shutdown(now)
	})
	return r
}

func eachStreamWay(t *testing.T, writeTimeout time.Duration, test func(*testing.T, *streamRig)) {
	t.Parallel()
	for _, way := range streamWays {
		t.Run(way.name, func(t *testing.T) {
			t.Parallel()
			test(t, newStreamRig(t, way, writeTimeout))
		})
	}
}

// open starts a stream and reads the reply's own body.
func (r *streamRig) open() (*queuedStream, io.ReadCloser) {
	response, err := r.client.Get(r.url)
	require.NoError(r.t, err)
	r.t.Cleanup(func() { _ = response.Body.Close() })
	require.EqualValues(r.t, -1, response.ContentLength)
	r.expect(response.Body, []byte("hello"))
	return <-r.streams, response.Body
}

func (r *streamRig) expect(body io.Reader, want []byte) {
	got := make([]byte, len(want))
	_, err := io.ReadFull(body, got)
	require.NoError(r.t, err)
	require.True(r.t, bytes.Equal(want, got), "got %.20q for %.20q", got, want)
}

func TestAStreamDeliversEveryChunkWholeAndInOrder(t *testing.T) {
	eachStreamWay(t, time.Minute, func(_ *testing.T, r *streamRig) {
		s, body := r.open()
		for _, size := range []int{1, 4000, 32 << 10, 8 << 20, 2} {
			chunk := make([]byte, size)
			_, _ = rand.Read(chunk)
			s.push(chunk, []byte("end"))
			r.expect(body, append(chunk, "end"...))
		}
	})
}

func TestAStreamLosesNoWakeUp(t *testing.T) {
	eachStreamWay(t, time.Minute, func(_ *testing.T, r *streamRig) {
		s, body := r.open()
		for range 200 {
			var pushers sync.WaitGroup
			for range 3 {
				pushers.Go(func() { s.push([]byte("x")) })
			}
			r.expect(body, []byte("xxx"))
			pushers.Wait()
		}
	})
}

func TestAStreamIsClosedWhenItsClientLeaves(t *testing.T) {
	eachStreamWay(t, time.Hour, func(t *testing.T, r *streamRig) {
		idle, body := r.open()
		require.NoError(t, body.Close())
		idle.waitUntilClosed(t)
		idle.push([]byte("too late"))

		busy, body := r.open()
		busy.flood()
		r.expect(body, []byte{0})
		require.NoError(t, body.Close())
		busy.waitUntilClosed(t)
	})
}

func TestAStreamWhoseClientStopsReadingDelaysNoOtherAndIsNotPulledAhead(t *testing.T) {
	eachStreamWay(t, time.Hour, func(t *testing.T, r *streamRig) {
		var stalled []*queuedStream
		for range min(runtime.GOMAXPROCS(0), 8) + 1 {
			s, body := r.open()
			s.flood()
			r.expect(body, []byte{0})
			stalled = append(stalled, s)
		}
		s, body := r.open()
		for range 50 {
			s.push([]byte("news"))
			r.expect(body, []byte("news"))
		}
		for _, s := range stalled {
			assert.Greater(t, s.waiting(), 50)
		}
	})
}

func TestAStreamIsDroppedForNotReadingButNotForBeingQuiet(t *testing.T) {
	eachStreamWay(t, 500*time.Millisecond, func(t *testing.T, r *streamRig) {
		quiet, body := r.open()
		quiet.push([]byte("before"))
		r.expect(body, []byte("before"))

		stalled, _ := r.open()
		stalled.flood()
		stalled.waitUntilClosed(t)

		quiet.push([]byte("after"))
		r.expect(body, []byte("after"))
	})
}

func TestAStreamCanCutOffAClientInTheMiddleOfAChunk(t *testing.T) {
	eachStreamWay(t, time.Hour, func(t *testing.T, r *streamRig) {
		other, otherBody := r.open()
		stalled, body := r.open()
		stalled.flood()
		r.expect(body, []byte{0})
		stalled.cut()
		stalled.waitUntilClosed(t)
		stalled.cut()

		other.push([]byte("news"))
		r.expect(otherBody, []byte("news"))
	})
}

func TestShutdownGivesStreamsTheirFarewellAndWaitsForNoneThatIsStalled(t *testing.T) {
	eachStreamWay(t, time.Hour, func(t *testing.T, r *streamRig) {
		s, body := r.open()
		stalled, stalledBody := r.open()
		stalled.flood()
		r.expect(stalledBody, []byte{0})

		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		require.NoError(t, r.Shutdown(ctx))

		rest, err := io.ReadAll(body)
		require.NoError(t, err)
		assert.Equal(t, "bye", string(rest))
		s.waitUntilClosed(t)
		stalled.waitUntilClosed(t)
	})
}

func TestAStreamThatIsNeverSentIsStillClosed(t *testing.T) {
	eachStreamWay(t, time.Minute, func(t *testing.T, r *streamRig) {
		head, err := r.client.Head(r.url)
		require.NoError(t, err)
		require.NoError(t, head.Body.Close())
		assert.Equal(t, "text/event-stream", head.Header.Get("Content-Type"))
		(<-r.streams).waitUntilClosed(t)

		failed, err := r.client.Get(r.url + "?panic")
		require.NoError(t, err)
		require.NoError(t, failed.Body.Close())
		assert.Equal(t, http.StatusInternalServerError, failed.StatusCode)
		(<-r.streams).waitUntilClosed(t)
	})
}
