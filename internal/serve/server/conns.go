package server

import (
	"context"
	"io"
	"maps"
	"net"
	"net/netip"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/serve/server/eager"
	"hotpath/internal/serve/server/h2"
)

// A conn leaves its set when it is closed, by whichever of a loop, the fast lane, net/http or a
// hijacker has it by then.
type conn struct {
	// TCPConn is closed while a loop has the socket, and is replaced under mu when that lets go of it.
	*net.TCPConn
	set    *connSet
	remote *net.TCPAddr
	peer   netip.Addr
	// loop, if set, is the one that the connection starts on and returns to.
	loop *loop

	// counted belongs to the crowd that the connection's requests are postponed in.
	counted int64

	mu sync.Mutex
	// polled is set while the loop has it.
	polled *polledConn

	// waiting is true while the fast lane waits for the first byte of a request.
	waiting atomic.Bool
	// idleSince is when the last request ended, or the connection began, counted from
	// processStart. It is 0 from the end of a request's head to the end of its reply.
	idleSince atomic.Int64
	// eager, if set, takes all writes. It is set before the connection is shared.
	eager *eager.Writer
	http2 atomic.Pointer[h2.Conn]
	// frames is set before http2, and takes all reads from then on.
	frames io.Reader
	// head is set before net/http gets the connection.
	head *headMeter
}

// writeEagerly ends the connection's deadlines, and has no write wait from now on.
func (c *conn) writeEagerly(timeout time.Duration) {
	_ = c.SetDeadline(time.Time{})
	c.eager = eager.NewWriter(c.TCPConn, timeout)
}

// RemoteAddr is as it was accepted. A socket that leaves a loop after a reset no longer knows it.
func (c *conn) RemoteAddr() net.Addr { return c.remote }

func (c *conn) Read(p []byte) (int, error) {
	session := c.http2.Load()
	if session == nil {
		return c.TCPConn.Read(p)
	}
	session.BeforeWait() // TLS reads only when it has nothing buffered.
	return c.frames.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	if c.eager != nil {
		return c.eager.Write(p)
	}
	return c.TCPConn.Write(p)
}

func (c *conn) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.closeLocked()
}

func (c *conn) closeLocked() error {
	defer c.set.remove(c)
	if p := c.polled; p != nil {
		p.end()
		c.loop.sockets.Drop(p.socket)
		return nil
	}
	return c.TCPConn.Close()
}

// stopWaiting ends the wait for another request, if the connection is in it.
func (c *conn) stopWaiting() {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case c.polled != nil && !c.polled.isBusy:
		_ = c.closeLocked()
	case c.waiting.Load():
		_ = c.SetReadDeadline(time.Now())
	}
}

// A connSet holds a listener's open connections, to limit their number and to drain them.
type connSet struct {
	limit       int
	descriptors *Descriptors
	metrics     *Metrics
	// idleOver is true once connections may no longer wait for another request.
	idleOver atomic.Bool

	mu      sync.Mutex
	changed sync.Cond
	open    map[*conn]struct{}
	stopped bool
}

func newConnSet(limit int, descriptors *Descriptors, metrics *Metrics) *connSet {
	s := &connSet{limit: limit, descriptors: descriptors, metrics: metrics, open: map[*conn]struct{}{}}
	s.changed.L = &s.mu
	return s
}

// waitForRoom leaves clients in the kernel's queue while the set is full. It returns false after
// stopAdmitting.
func (s *connSet) waitForRoom() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) >= s.limit && !s.stopped {
		s.changed.Wait()
	}
	return !s.stopped
}

func (s *connSet) admitting() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return !s.stopped
}

func (s *connSet) stopAdmitting() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.stopped = true
	s.changed.Broadcast()
}

func (s *connSet) add(tcp *net.TCPConn, home *loop) *conn {
	remote := tcp.RemoteAddr().(*net.TCPAddr)
	c := &conn{TCPConn: tcp, set: s, remote: remote, peer: remote.AddrPort().Addr().Unmap(), loop: home}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[c] = struct{}{}
	s.metrics.connections.Inc()
	return c
}

func (s *connSet) remove(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if _, ok := s.open[c]; ok {
		delete(s.open, c)
		s.descriptors.release(c)
		s.metrics.connections.Dec()
		s.changed.Broadcast()
	}
}

func (s *connSet) all() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.open))
}

func (s *connSet) waitUntilEmpty(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.changed.Broadcast()
	})()
	s.mu.Lock()
	defer s.mu.Unlock()
	for len(s.open) > 0 {
		if err := ctx.Err(); err != nil {
			return err
		}
		s.changed.Wait()
	}
	return nil
}

// wakeIdle ends the waits for another request. A lane sets waiting before it looks at
// idleOver, and this does the reverse, so one of the two always sees the other.
func (s *connSet) wakeIdle() {
	s.idleOver.Store(true)
	for _, c := range s.all() {
		c.stopWaiting()
	}
}

func (s *connSet) eachHTTP2(f func(*h2.Conn)) {
	for _, c := range s.all() {
		if session := c.http2.Load(); session != nil {
			f(session)
		}
	}
}

func (s *connSet) closeAll() {
	for _, c := range s.all() {
		_ = c.Close()
	}
}
