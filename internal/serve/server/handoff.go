package server

import (
	"crypto/tls"
	"net"
	"net/http"
	"sync"
	"time"
)

// A handoffListener is how net/http receives the connections that the fast lane gives up.
type handoffListener struct {
	addr   net.Addr
	conns  chan net.Conn
	closed chan struct{}
	close  func()
}

func newHandoffListener(addr net.Addr) *handoffListener {
	l := &handoffListener{addr: addr, conns: make(chan net.Conn), closed: make(chan struct{})}
	l.close = sync.OnceFunc(func() { close(l.closed) })
	return l
}

// handOff passes a connection to net/http, with the bytes that were already read from it.
func (s *Server) handOff(stream net.Conn, peeked []byte) {
	_ = stream.SetDeadline(time.Time{})
	socket := socketOf(stream)
	socket.head = s.newHeadMeter(socket)
	replay := &replayConn{stream, peeked, socket.head}
	if secure, isTLS := stream.(*tls.Conn); isTLS {
		s.handoffs.give(&replayTLSConn{replay, secure})
	} else {
		s.handoffs.give(replay)
	}
}

func (l *handoffListener) give(c net.Conn) {
	select {
	case l.conns <- c:
	case <-l.closed:
		_ = c.Close()
	}
}

func (l *handoffListener) Accept() (net.Conn, error) {
	select {
	case c := <-l.conns:
		return c, nil
	case <-l.closed:
		return nil, net.ErrClosed
	}
}

func (l *handoffListener) Close() error   { l.close(); return nil }
func (l *handoffListener) Addr() net.Addr { return l.addr }

// markState tells the pool of descriptors which of net/http's connections are idle, and each
// connection's meter when a head is being read.
func markState(c net.Conn, state http.ConnState) {
	socket := socketOf(c)
	socket.head.follow(state)
	switch state {
	case http.StateActive:
		socket.markBusy()
	case http.StateIdle:
		socket.markIdle(time.Now())
	}
}

// socketOf returns the connection below any TLS and replayed bytes.
func socketOf(c net.Conn) *conn {
	for {
		wrapper, ok := c.(interface{ NetConn() net.Conn })
		if !ok {
			return c.(*conn)
		}
		c = wrapper.NetConn()
	}
}

type replayConn struct {
	net.Conn
	peeked []byte
	head   *headMeter
}

func (c *replayConn) Read(p []byte) (int, error) {
	n, err := c.read(p)
	c.head.count(p[:n])
	return n, err
}

func (c *replayConn) read(p []byte) (int, error) {
	if len(c.peeked) == 0 {
		return c.Conn.Read(p)
	}
	n := copy(p, c.peeked)
	c.peeked = c.peeked[n:]
	if len(c.peeked) == 0 {
		c.peeked = nil
	}
	return n, nil
}

// NetConn returns the connection below, as that of a tls.Conn does.
func (c *replayConn) NetConn() net.Conn { return c.Conn }

// CloseWrite lets net/http end a refusal cleanly while the client is still sending.
func (c *replayConn) CloseWrite() error { return c.Conn.(halfCloser).CloseWrite() }

// Both *conn and *tls.Conn are halfClosers.
type halfCloser interface{ CloseWrite() error }

type replayTLSConn struct {
	*replayConn
	secure *tls.Conn
}

// ConnectionState is where net/http gets Request.TLS.
func (c *replayTLSConn) ConnectionState() tls.ConnectionState { return c.secure.ConnectionState() }
