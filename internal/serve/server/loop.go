package server

import (
	"bytes"
	"errors"
	"time"

	"hotpath/internal/platform/goruntime"
	"hotpath/internal/serve/server/poller"
)

const (
	// maxLoopRequest is the most that a request may have, with its head, to be served on a loop.
	maxLoopRequest = 16 << 10
	// A lot has at most that many requests, and that many bytes.
	maxLot, maxLotSize = 64, 64 << 10
	// maxUnrested takes a few milliseconds to answer.
	maxUnrested = 256
)

// A loop serves many connections on one goroutine, and waits for none of them. It takes a request only
// if one read gives all of it and nothing else, it is plain, and its route's Attempt takes it. For any
// other, the connection goes to the lane with what has been read.
type loop struct {
	server  *Server
	sockets *poller.Set[*polledConn]

	// These belong to its goroutine.
	buffer    []byte
	lot       []arrival
	answered  []*exchange
	postponed gathering
	// unrested counts the requests that it has answered since it let other goroutines run.
	unrested int
}

// An arrival is what one read has given.
type arrival struct {
	from *polledConn
	read []byte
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
		l := &loop{server: s, sockets: sockets, buffer: make([]byte, maxLotSize)}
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

// pass serves each ready connection once, and then starts the rounds of what was postponed. It takes the
// connections in lots, and each lot through one step at a time: between system calls, the code and data of
// the other steps would drop out of the processor's caches.
func (l *loop) pass(ready []poller.Ready[*polledConn]) (again bool) {
	before := l.unrested
	for len(ready) > 0 {
		ready = ready[l.readLot(ready):]
		for _, a := range l.lot {
			l.serve(a)
		}
		for _, x := range l.answered {
			x.to.send(x, false)
		}
		l.unrested += len(l.answered)
		clear(l.lot)
		clear(l.answered)
		l.lot, l.answered = l.lot[:0], l.answered[:0]
	}
	switch {
	case l.postponed.startDue(l.server):
		time.Sleep(lingerStep)
		again = true
	case l.unrested > before && l.unrested < maxUnrested:
		return true // Those who have just been answered may be back, and looking costs less than being woken.
	}
	l.unrested = 0
	return again
}

// readLot returns how many of the connections it has come to.
func (l *loop) readLot(ready []poller.Ready[*polledConn]) int {
	room := l.buffer
	for i, r := range ready {
		if len(l.lot) == maxLot || len(room) < maxLoopRequest {
			return i
		}
		if n := r.Member.read(room[:maxLoopRequest], r.Ended); n > 0 {
			l.lot, room = append(l.lot, arrival{r.Member, room[:n]}), room[n:]
		}
	}
	return len(ready)
}

func (l *loop) serve(a arrival) {
	x := newExchange()
	if !l.attempt(x, a) {
		x.release()
		a.from.decline(bytes.Clone(a.read))
		return
	}
	a.from.conn.markBusy()
	if l.server.mustWait(x) {
		l.postponed.add(l.server, x, a.from.conn)
		return
	}
	l.server.conclude(x, x.start.Add(time.Since(x.start)))
	l.answered = append(l.answered, x)
}

// attempt reports whether what was read is exactly one request, and its route has taken that.
func (l *loop) attempt(x *exchange, a arrival) bool {
	size := headSize(a.read[:min(len(a.read), laneBuffer)])
	if size == 0 {
		return false
	}
	r := &x.request
	last, plain := parseHead(string(a.read[:size]), r)
	if !plain || r.Length != int64(len(a.read)-size) {
		return false
	}
	x.arrived.Reset(a.read[size:])
	r.Body = &x.arrived
	x.to, x.isLast = a.from, last
	return l.server.attempt(x, a.from.conn.peer)
}
