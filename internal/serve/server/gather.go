package server

import (
	"net"
	"runtime"
	"sync"
	"time"
)

// maxGathered is how much may wait behind the write in progress before writers have to.
const maxGathered = 32 << 10

// A gatherer sits below the TLS of an HTTP/2 connection, and joins writes that follow each other
// closely. net/http writes a reply's headers and each 4 KB of its body apart, and those system
// calls are the largest part of what a small reply costs.
type gatherer struct {
	conn    *conn
	timeout time.Duration
	writeBy deadline // used by flush alone

	mu      sync.Mutex
	room    sync.Cond
	waiting *[]byte // nil if there is nothing
	// While flushing, a goroutine owns the socket, and the connection stays in its set.
	flushing bool
	err      error
}

func newGatherer(c *conn, timeout time.Duration) *gatherer {
	g := &gatherer{conn: c, timeout: timeout}
	g.room.L, g.writeBy.set = &g.mu, c.TCPConn.SetWriteDeadline
	return g
}

func (g *gatherer) Write(p []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.err == nil && g.waiting != nil && len(*g.waiting) >= maxGathered {
		g.room.Wait()
	}
	if g.err != nil {
		return 0, g.err
	}
	if g.waiting == nil {
		g.waiting = replyBuffers.Get().(*[]byte)
		*g.waiting = (*g.waiting)[:0]
	}
	*g.waiting = append(*g.waiting, p...)
	if !g.flushing {
		g.flushing = true
		go g.flush()
	}
	return len(p), nil
}

func (g *gatherer) flush() {
	// The goroutines that have the rest of the reply are ready to run. Nothing waits on a clock.
	runtime.Gosched()
	for batch := g.take(); batch != nil; batch = g.take() {
		g.writeBy.extend(time.Now(), g.timeout)
		_, err := g.conn.TCPConn.Write(*batch)
		replyBuffers.Put(batch)
		if err != nil {
			g.mu.Lock()
			g.err, g.waiting = err, nil
			g.mu.Unlock()
		}
	}
}

// take returns what is waiting. With nil, the flush is over.
func (g *gatherer) take() (batch *[]byte) {
	g.mu.Lock()
	defer g.mu.Unlock()
	batch, g.waiting = g.waiting, nil
	g.room.Broadcast()
	if g.flushing = batch != nil; !g.flushing && g.err != nil {
		_ = g.conn.abort()
	}
	return batch
}

// Close closes the connection once all that was written has been sent.
func (g *gatherer) Close() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.err = net.ErrClosed
	g.room.Broadcast()
	if g.flushing {
		return nil
	}
	return g.conn.abort()
}
