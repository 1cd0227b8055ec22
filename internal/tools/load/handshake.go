package load

import (
	"context"
	"net"
	"net/http/httptrace"
	"sync"
	"sync/atomic"
	"time"
)

type dialFunc = func(ctx context.Context, network, address string) (net.Conn, error)

// handshakes measures the distance to a target. Its kernel answers a TCP handshake, so that takes one
// round trip however busy or slow the server is.
type handshakes struct {
	mu    sync.Mutex
	count int
	least time.Duration
}

// time dials, and leaves the lookup of the name out of the time.
func (h *handshakes) time(ctx context.Context, dial dialFunc, address string) (net.Conn, error) {
	var start atomic.Pointer[time.Time]
	start.Store(new(time.Now()))
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{ConnectStart: func(_, _ string) { start.Store(new(time.Now())) }})
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	took := time.Since(*start.Load())
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.count == 0 || took < h.least {
		h.least = took
	}
	h.count++
	return conn, nil
}

func (h *handshakes) quickest() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.least
}
