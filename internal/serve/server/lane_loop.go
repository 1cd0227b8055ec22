package server

import (
	"errors"
	"io"
	"net"
	"os"
	"time"

	"hotpath/internal/platform/route"
)

// Moving a connection to the lane and back costs about as much as a request. So it goes back only once
// it is idle, or has shown that its requests suit the loop.
const (
	laneIdleTime   = time.Second
	streakToReturn = 64
)

// An unsentReply is what a socket did not take at once.
type unsentReply struct {
	first, second []byte
	sent          func() // as in route.Reply
	last          bool
}

// takeOver is run for a connection that comes from its loop.
func (l *lane) takeOver(read []byte, unsent *unsentReply, afterPost bool) {
	l.hasAnswered, l.afterPost = true, afterPost
	if unsent != nil && !l.sendRest(unsent) {
		_ = l.conn.Close()
		return
	}
	if len(read) > 0 {
		l.unread.Reset(read)
		l.in.Reset(io.MultiReader(&l.unread, l.stream))
		_, _ = l.in.Peek(1) // The request has begun, so a shutdown must not take the connection for idle.
	}
	l.run(l.server.opts.IdleTimeout)
}

// sendRest reports whether another request may follow.
func (l *lane) sendRest(unsent *unsentReply) bool {
	l.writeBy.extend(time.Now(), l.server.opts.WriteTimeout)
	_, err := (&net.Buffers{unsent.first, unsent.second}).WriteTo(l.conn.TCPConn)
	(&route.Reply{Sent: unsent.sent}).Finish()
	if err != nil {
		return false
	}
	if unsent.last {
		l.linger(time.Now())
		return false
	}
	l.conn.markIdle(time.Now())
	return true
}

// looksWhole guesses whether one read on the loop would have given just the request whose head is buffered.
func (l *lane) looksWhole(headSize int) bool {
	body := l.request.Length
	return body <= int64(maxLoopRequest-headSize) && l.in.Buffered() == min(headSize+int(body), laneBuffer)
}

// returnsToLoop comes between two requests, of which the first ended now. If it returns true, the lane
// no longer has the connection.
func (l *lane) returnsToLoop(now time.Time, timeout time.Duration) bool {
	if l.conn.loop == nil || !l.hasAnswered || l.in.Buffered() > 0 || l.unread.Len() > 0 {
		return false
	}
	if l.streak < streakToReturn && !errors.Is(l.awaitRequest(now, min(timeout, laneIdleTime)), os.ErrDeadlineExceeded) {
		return false
	}
	return l.conn.loop.take(l.conn, l.afterPost, now.Add(timeout))
}
