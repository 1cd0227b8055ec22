package server

import (
	"bytes"
	"errors"
	"time"

	"hotpath/internal/platform/goruntime"
	"hotpath/internal/serve/server/poller"
)

// maxLoopRequest is the most that a request may have, with its head, to be served on a loop.
const maxLoopRequest = 16 << 10

// A loop serves many connections on one goroutine, and waits for none of them. It takes a request only
// if one read gives all of it and nothing else, it is plain, and its route's Attempt takes it. For any
// other, the connection goes to the lane with what has been read.
type loop struct {
	server  *Server
	sockets *poller.Set[*polledConn]

	// These belong to its goroutine.
	buffer    []byte
	postponed gathering
}

// startLoops starts one for each core, or none if the lane has to serve every request anyway.
func (s *Server) startLoops() error {
	if s.opts.TLS != nil || len(s.opts.Routes) == 0 {
		return nil
	}
	for range goruntime.Cores() {
		sockets, err := poller.NewSet[*polledConn]()
		if errors.Is(err, errors.ErrUnsupported) {
			return nil
		}
		if err != nil {
			s.stopLoops()
			return err
		}
		l := &loop{server: s, sockets: sockets, buffer: make([]byte, maxLoopRequest)}
		s.loops = append(s.loops, l)
		s.running.Go(func() { sockets.Run(l.pass) })
	}
	return nil
}

func (s *Server) stopLoops() {
	for _, l := range s.loops {
		l.sockets.Close()
	}
}

// nextLoop deals connections out in turn. It returns nil if there is no loop.
func (s *Server) nextLoop() *loop {
	if len(s.loops) == 0 {
		return nil
	}
	s.accepted++
	return s.loops[s.accepted%uint(len(s.loops))]
}

// take gives the loop a connection on which no request has begun, and reports whether it could.
// It closes that unless one begins by the deadline.
func (l *loop) take(c *conn, afterPost bool, deadline time.Time) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.set.idleOver.Load() { // wakeIdle sets this before it takes the lock.
		return false
	}
	p := &polledConn{conn: c, afterPost: afterPost}
	var err error
	p.socket, err = l.sockets.Take(c.TCPConn, p)
	if err != nil {
		return false // The lane can serve it.
	}
	c.polled = p
	p.closeIfIdleAt(deadline)
	return true
}

// pass serves each ready connection once, and then starts the rounds of what was postponed.
func (l *loop) pass(ready []poller.Ready[*polledConn]) {
	for _, r := range ready {
		l.serve(r.Member, r.Ended)
	}
	l.postponed.start(l.server)
}

func (l *loop) serve(p *polledConn, ended bool) {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	if p.isGone() {
		return
	}
	p.mayHaveMore = p.isBusy || ended
	if p.isBusy {
		return
	}
	n, err := p.socket.Read(l.buffer)
	if err != nil {
		_ = p.conn.closeLocked()
		return
	}
	if n == 0 {
		return
	}
	p.mayHaveMore = ended || n == len(l.buffer)
	x := newExchange()
	if !l.attempt(p, x, l.buffer[:n]) {
		x.release()
		p.leave(bytes.Clone(l.buffer[:n]), nil)
		return
	}
	p.isBusy = true
	p.conn.markBusy()
	if l.server.mustWait(x) {
		l.postponed.add(x)
		return
	}
	now := x.start.Add(time.Since(x.start))
	l.server.conclude(x, now)
	p.sendLocked(x, now)
}

// attempt reports whether what was read is exactly one request, and its route has taken that.
func (l *loop) attempt(p *polledConn, x *exchange, read []byte) bool {
	size := headSize(read[:min(len(read), laneBuffer)])
	if size == 0 {
		return false
	}
	r := &x.request
	last, plain := parseHead(string(read[:size]), r)
	if !plain || r.Length != int64(len(read)-size) {
		return false
	}
	x.arrived.Reset(read[size:])
	r.Body = &x.arrived
	x.to, p.isLast = p, last
	return l.server.attempt(x, p.conn.peer)
}
