package server

import (
	"bytes"
	"net/http"
	"time"

	"hotpath/internal/serve/server/poller"
)

// A polledConn is one stay of a connection on its loop, during which it has no goroutine and no buffer.
// It is guarded by the connection's lock, which is never held across a wait.
type polledConn struct {
	conn   *conn
	socket poller.Socket

	// isBusy is true from a request to its reply. The socket is not read meanwhile.
	isBusy bool
	// mayHaveMore says that the loop may not be told again of something that is in the socket.
	mayHaveMore bool
	// afterPost says that the last request was a POST.
	afterPost bool

	// The timer is moved only to make it earlier, so a request costs no timer operation.
	idleBy, firesAt time.Time
	timer           *time.Timer
}

// isGone reports whether the connection has been closed, or has left the loop.
func (p *polledConn) isGone() bool { return p.conn.polled != p }

// end is for either of those.
func (p *polledConn) end() {
	p.timer.Stop()
	p.conn.polled = nil
}

func (p *polledConn) closeIfIdleAt(deadline time.Time) {
	p.idleBy = deadline
	switch {
	case p.timer == nil:
		p.timer = time.AfterFunc(time.Until(deadline), p.expire)
	case p.firesAt.IsZero() || deadline.Before(p.firesAt):
		p.timer.Reset(time.Until(deadline))
	default:
		return
	}
	p.firesAt = deadline
}

func (p *polledConn) expire() {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	p.firesAt = time.Time{}
	switch {
	case p.isGone() || p.isBusy:
	case time.Now().Before(p.idleBy):
		p.closeIfIdleAt(p.idleBy)
	default:
		_ = p.conn.closeLocked()
	}
}

// read returns how much has come. If that is anything, send or decline must follow.
func (p *polledConn) read(room []byte, ended bool) int {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	if p.isGone() || p.isBusy {
		p.mayHaveMore = true
		return 0
	}
	n, err := p.socket.Read(room)
	if err != nil {
		_ = p.conn.closeLocked()
	}
	p.isBusy, p.mayHaveMore = n > 0, ended || n == len(room)
	return n
}

// decline leaves what was read to the lane.
func (p *polledConn) decline(read []byte) {
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	if !p.isGone() {
		p.leave(read, nil)
	}
}

// send implements replier.
func (p *polledConn) send(x *exchange, _ bool) {
	defer x.release()
	p.conn.mu.Lock()
	defer p.conn.mu.Unlock()
	if p.isGone() {
		return
	}
	c, s := p.conn, p.conn.loop.server
	now, last := x.end, x.isLast || s.draining.Load()
	p.afterPost = x.request.Method == http.MethodPost

	buffer := replyBuffers.Get().(*[]byte)
	defer replyBuffers.Put(buffer)
	first, second := renderReply(buffer, &x.reply, now, x.request.Method == http.MethodHead, last)
	n, err := p.socket.Write(first)
	switch {
	case err == nil && (n < len(first) || second != nil):
		p.leave(nil, &unsentReply{bytes.Clone(first[n:]), second, x.reply.Sent, last})
		x.reply.Sent = nil
	case err == nil && last && p.hasUnread():
		p.leave(nil, &unsentReply{last: true})
	case err != nil || last, p.mayHaveMore && c.loop.sockets.Recheck(p.socket) != nil:
		_ = c.closeLocked()
	default:
		p.isBusy = false
		c.markIdle(now)
		p.closeIfIdleAt(now.Add(s.opts.IdleTimeout))
	}
}

// hasUnread is for a connection that is about to close, which unread bytes would reset. It drops one.
func (p *polledConn) hasUnread() bool {
	if !p.mayHaveMore {
		return false
	}
	n, _ := p.socket.Read(make([]byte, 1))
	return n > 0
}

// leave gives the connection to the lane, with either the start of a request or the rest of a reply.
func (p *polledConn) leave(read []byte, unsent *unsentReply) {
	c, s := p.conn, p.conn.loop.server
	p.end()
	tcp, err := c.loop.sockets.Release(p.socket)
	if err == nil {
		c.TCPConn = tcp
	}
	// After an error the lane finds the connection closed, and clears up.
	s.running.Go(func() {
		if err != nil {
			s.opts.Log.Warn("cannot go on serving a connection", "error", err)
		}
		newLane(s, c, c).takeOver(read, unsent, p.afterPost)
	})
}
