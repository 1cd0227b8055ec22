package server

import (
	"errors"
	"net"
	"sync"
	"time"
)

// maxBacklog is far above what we write at a time. Only TLS, answering key updates for a client
// that does not read, could reach it.
const maxBacklog = 512 << 10

var errBacklog = errors.New("the client does not read")

// An eagerWriter never waits: what the socket does not take at once becomes its backlog. It sits
// below TLS, which cannot resume a write that came back short.
type eagerWriter struct {
	tcp     *net.TCPConn
	timeout time.Duration

	mu      sync.Mutex
	socket  nonblocking
	backlog []byte
}

func newEagerWriter(c *net.TCPConn, timeout time.Duration) *eagerWriter {
	w := &eagerWriter{tcp: c, timeout: timeout}
	w.socket.init(c, timeout)
	return w
}

func (w *eagerWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	sent := 0
	if len(w.backlog) == 0 {
		var err error
		sent, err = w.socket.write(p)
		if err != nil {
			return 0, err
		}
	}
	if len(w.backlog) > maxBacklog {
		return 0, errBacklog
	}
	w.backlog = append(w.backlog, p[sent:]...)
	return len(p), nil
}

func (w *eagerWriter) backlogged() bool { return len(w.advance(0)) > 0 }

// catchUp waits for the client to take the backlog. One goroutine may call it at a time.
func (w *eagerWriter) catchUp() error {
	backlog := w.advance(0)
	if len(backlog) == 0 {
		return nil
	}
	_ = w.tcp.SetWriteDeadline(time.Now().Add(w.timeout))
	for len(backlog) > 0 {
		n, err := w.tcp.Write(backlog)
		if err != nil {
			_ = w.tcp.SetLinger(0) // Or the kernel would go on holding what the client never took.
			return err
		}
		backlog = w.advance(n)
	}
	return w.tcp.SetWriteDeadline(time.Time{})
}

// advance drops n bytes that have been sent, and returns the rest.
func (w *eagerWriter) advance(n int) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlog = w.backlog[n:]
	if len(w.backlog) == 0 {
		w.backlog = nil
	}
	return w.backlog
}
