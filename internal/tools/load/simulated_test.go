package load

import (
	"context"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

// hosts are servers of known behaviour, by name. Connecting to the one called far takes 90 ms.
type hosts map[string]http.HandlerFunc

// simulate runs a plan on synctest's clock, so that every figure has one right value. The plan's
// targets default to all the hosts. A positive interruptAt ends the run early.
func simulate(t *testing.T, plan Plan, interruptAt time.Duration, servers func() hosts) (report *Report, took time.Duration) {
	synctest.Test(t, func(t *testing.T) {
		listeners := map[string]*pipeListener{}
		var urls []string
		for name, handler := range servers() {
			listener := &pipeListener{make(chan net.Conn), make(chan struct{})}
			server := &http.Server{Handler: handler}
			go func() { _ = server.Serve(listener) }()
			defer server.Close()
			listeners[name+":80"], urls = listener, append(urls, "http://"+name)
		}
		if plan.Targets == nil {
			plan.Targets = targets(t, urls...)
		}
		plan.network = func(_ context.Context, _, address string) (net.Conn, error) {
			if address == "far:80" {
				time.Sleep(90 * ms)
			}
			ours, theirs := net.Pipe()
			listeners[address].conns <- theirs
			return ours, nil
		}
		ctx, interrupt := context.WithCancel(t.Context())
		defer interrupt()
		if interruptAt > 0 {
			time.AfterFunc(interruptAt, interrupt)
		}
		start := time.Now()
		var err error
		report, err = Run(ctx, plan, nil)
		require.NoError(t, err)
		took = time.Since(start)
		time.Sleep(time.Hour) // for handlers that are still at work
	})
	return report, took
}

// simulateOne is simulate for one server, and returns its first result.
func simulateOne(t *testing.T, plan Plan, server func() http.HandlerFunc) (*Result, *Report) {
	report, _ := simulate(t, plan, 0, func() hosts { return hosts{"one": server()} })
	return report.Targets[0], report
}

func targets(t *testing.T, args ...string) []Target {
	parsed, err := ParseTargets(args, nil)
	require.NoError(t, err)
	return parsed
}

func text(t *testing.T, report *Report) string {
	var b strings.Builder
	require.NoError(t, report.WriteText(&b))
	return b.String()
}

func delayed(d time.Duration) http.HandlerFunc {
	return func(http.ResponseWriter, *http.Request) { time.Sleep(d) }
}

func hung(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

// queueing serves one request at a time.
func queueing(each time.Duration) http.HandlerFunc {
	var mu sync.Mutex
	var free time.Time
	return func(http.ResponseWriter, *http.Request) {
		mu.Lock()
		wait := max(time.Until(free), 0) + each
		free = time.Now().Add(wait)
		mu.Unlock()
		time.Sleep(wait)
	}
}

// freezing answers in a millisecond, but for the one second that starts at the given time.
func freezing(after time.Duration) http.HandlerFunc {
	from := time.Now().Add(after)
	return func(http.ResponseWriter, *http.Request) {
		if since := time.Since(from); since >= 0 {
			time.Sleep(time.Second - since)
		}
		time.Sleep(time.Millisecond)
	}
}

type pipeListener struct {
	conns  chan net.Conn
	closed chan struct{}
}

func (l *pipeListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *pipeListener) Close() error   { close(l.closed); return nil }
func (l *pipeListener) Addr() net.Addr { return &net.TCPAddr{} }
