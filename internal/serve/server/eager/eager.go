// Package eager writes to a socket without waiting for it, so that one goroutine can serve many clients.
package eager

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

// A Writer never waits: what the socket does not take at once becomes its backlog. It sits
// below TLS, which cannot resume a write that came back short.
type Writer struct {
	tcp     *net.TCPConn
	timeout time.Duration

	mu      sync.Mutex
	socket  nonblocking
	backlog []byte
}

// NewWriter takes over c's writes. A client that is behind has timeout to catch up.
func NewWriter(c *net.TCPConn, timeout time.Duration) *Writer {
	w := &Writer{tcp: c, timeout: timeout}
	w.socket.init(c, timeout)
	return w
}

// Conn is the socket, which must not be written to directly.
func (w *Writer) Conn() *net.TCPConn { return w.tcp }

func (w *Writer) Write(p []byte) (int, error) {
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

// Backlogged reports whether the socket has yet to take some of what was written.
func (w *Writer) Backlogged() bool { return len(w.advance(0)) > 0 }

// CatchUp waits for the client to take the backlog. One goroutine may call it at a time.
func (w *Writer) CatchUp() error {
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
func (w *Writer) advance(n int) []byte {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.backlog = w.backlog[n:]
	if len(w.backlog) == 0 {
		w.backlog = nil
	}
	return w.backlog
}
