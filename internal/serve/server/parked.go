package server

import (
	"net"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

// A parked connection carries a stream for the fast lane. While its client keeps up it has neither
// a goroutine nor a buffer: shared writers put each chunk straight into its socket. Only when the
// socket is full does it get a goroutine to wait on, so a slow client delays no other.
type parked struct {
	set    *streamSet
	conn   *conn
	out    net.Conn // conn, or TLS over it
	stream route.Stream

	// wakes counts the calls of wake that send has yet to answer. The call that raises it from zero
	// queues the connection, so send never runs twice at once. After finish it stays above zero.
	wakes atomic.Int64
	gone  atomic.Bool

	rest  []byte  // of the chunk that is being sent
	last  bool    // that chunk is the farewell
	next  *parked // in the writers' queue
	watch int32   // the hangupWatcher's name for it
}

// park takes over a connection on which a reply's head has been sent.
func (s *streamSet) park(c *conn, out net.Conn, stream route.Stream) {
	p := &parked{set: s, conn: c, out: out, stream: stream}
	p.wakes.Store(1) // Holds the writers off until it is set up.
	_ = c.SetDeadline(time.Time{})
	c.eager = newEagerWriter(c.TCPConn, s.writeTimeout)
	s.add(p)
	stream.Start(p.wake, p.cut)
	if s.hangups.watch(p) != nil {
		p.finish()
		return
	}
	p.send()
}

func (p *parked) wake() {
	if p.wakes.Add(1) == 1 {
		p.set.writers.enqueue(p)
	}
}

func (p *parked) cut() {
	p.gone.Store(true)
	_ = p.conn.TCPConn.Close()
	p.wake()
}

// send writes until the stream has no more or the socket is full. It never waits.
func (p *parked) send() {
	for seen := p.wakes.Load(); !p.gone.Load(); {
		if len(p.rest) == 0 {
			if p.last {
				break
			}
			if p.rest, p.last = p.set.next(p.stream); len(p.rest) == 0 {
				if p.last {
					break
				}
				if seen = p.wakes.Add(-seen); seen == 0 {
					return
				}
				continue
			}
		}
		n, err := p.out.Write(p.rest[:min(len(p.rest), streamPiece)])
		if err != nil {
			break
		}
		if p.rest = p.rest[n:]; len(p.conn.eager.unsent) > 0 {
			p.set.writers.run(p.catchUp)
			return
		}
	}
	p.finish()
}

// catchUp waits for the client to make room, and goes on sending.
func (p *parked) catchUp() {
	_ = p.conn.SetWriteDeadline(time.Now().Add(p.set.writeTimeout))
	if _, err := p.conn.TCPConn.Write(p.conn.eager.unsent); err != nil {
		_ = p.conn.SetLinger(0) // Or the kernel would go on holding what the client never took.
		p.finish()
		return
	}
	_ = p.conn.SetWriteDeadline(time.Time{})
	p.conn.eager.unsent = nil
	p.send()
}

func (p *parked) finish() {
	p.stream.Close()
	p.set.hangups.forget(p)
	p.set.remove(p)
	_ = p.out.Close()
}
