package streams

import (
	"io"
	"sync/atomic"

	"hotpath/internal/platform/route"
	"hotpath/internal/serve/server/eager"
)

// A parked connection carries a stream for the fast lane. While its client keeps up it has neither
// a goroutine nor a buffer: shared writers put each chunk straight into its socket. Only when the
// socket is full does it get a goroutine to wait on, so a slow client delays no other.
type parked struct {
	alarm
	set    *Set
	socket *eager.Writer
	out    io.WriteCloser
	stream route.Stream

	gone atomic.Bool

	rest  []byte // of the chunk that is being sent
	last  bool   // that chunk is the farewell
	watch int32  // the hangupWatcher's name for it
}

// Park takes over a connection on which a reply's head has been sent. What is written to out, which
// may be TLS, must go to socket.
func (s *Set) Park(socket *eager.Writer, out io.WriteCloser, stream route.Stream) {
	p := &parked{set: s, socket: socket, out: out, stream: stream}
	p.hold(s.writers, p)
	s.add(p)
	stream.Start(p.wake, p.cut)
	if s.hangups.watch(p) != nil {
		p.finish()
		return
	}
	p.send()
}

func (p *parked) cut() {
	p.gone.Store(true)
	_ = p.socket.Conn().Close()
	p.wake()
}

// send writes until the stream has no more or the socket is full. It never waits.
func (p *parked) send() {
	seen := p.wakes.Load()
	for !p.gone.Load() {
		if len(p.rest) == 0 && !p.last {
			p.rest, p.last = p.set.next(p.stream)
		}
		if len(p.rest) == 0 {
			if p.last {
				break
			}
			seen = p.wakes.Add(-seen)
			if seen == 0 {
				return
			}
			continue
		}
		n, err := p.out.Write(p.rest[:min(len(p.rest), pieceSize)])
		if err != nil {
			break
		}
		p.rest = p.rest[n:]
		if p.socket.Backlogged() {
			p.set.writers.run(p.catchUp)
			return
		}
	}
	p.finish()
}

// catchUp waits for the client to make room, and goes on sending.
func (p *parked) catchUp() {
	if p.socket.CatchUp() != nil {
		p.finish()
		return
	}
	p.send()
}

func (p *parked) finish() {
	p.stream.Close()
	p.set.hangups.forget(p)
	p.set.remove(p)
	_ = p.out.Close()
}
