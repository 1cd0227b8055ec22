package h2

import (
	"math"
	"time"

	"golang.org/x/net/http2"
)

const (
	// goAwayTime is how long a client has to confirm that it will open no more streams.
	goAwayTime = time.Second
	// lingerTime is how long it has to close its side after our last byte. If we closed while it
	// was still sending, the kernel would reset the connection and drop the end of our replies.
	lingerTime = 2 * time.Second
)

var goAwayPing = [8]byte{'g', 'o', ' ', 'a', 'w', 'a', 'y'}

// A phase is how far a connection is on its way to closing. It only rises.
type phase uint8

const (
	serving    phase = iota
	announced        // The client has been told to open no more streams; those on their way are taken.
	refusing         // It has been told which stream is the last; those that are open go on.
	lingering        // None is left, and our side closes with the next write.
	halfClosed       // We wait for the client to close its side.
	closed
)

type lifecycle struct {
	phase             phase
	drainAfterRequest bool
	// lastTaken is the stream that the last GOAWAY named, from the phase of refusing.
	lastTaken uint32
	deadlines
}

// Drain sends the client away, as Shutdown does, but not before its first request. Otherwise a
// client that connects to a draining server would never be served.
func (c *Conn) Drain() {
	c.mu.Lock()
	defer c.flushAndUnlock()
	c.drainAfterRequest = true
	if c.lastID > 0 {
		c.announceGoAway()
	}
}

// Shutdown has the connection close once its requests are answered. It does not wait.
func (c *Conn) Shutdown() {
	c.mu.Lock()
	defer c.flushAndUnlock()
	c.announceGoAway()
}

// announceGoAway sends a GOAWAY that refuses nothing, and a PING. The answer to that comes behind
// every request that the client sent before it knew, so none of those is lost.
func (c *Conn) announceGoAway() {
	if c.phase == serving {
		c.phase = announced
		_ = c.framer.WriteGoAway(math.MaxInt32, http2.ErrCodeNo, nil)
		_ = c.framer.WritePing(false, goAwayPing)
		c.setDeadline(&c.phaseBy, time.Now().Add(goAwayTime))
	}
}

func (c *Conn) refuseNewStreams() {
	if c.phase < refusing {
		c.phase, c.lastTaken, c.phaseBy = refusing, c.lastID, time.Time{}
		_ = c.framer.WriteGoAway(c.lastTaken, http2.ErrCodeNo, nil)
	}
}

// settle notices that the last stream has ended and its reply is sent.
func (c *Conn) settle() {
	if len(c.streams) > 0 || c.undelivered {
		return
	}
	if c.phase == refusing && len(c.early) == 0 {
		c.linger()
	}
	if c.phase == serving && c.idleBy.IsZero() {
		now := time.Now()
		c.socket.MarkIdle(now)
		c.setDeadline(&c.idleBy, now.Add(c.opts.IdleTimeout))
	}
}

func (c *Conn) linger() {
	c.phase = lingering
	c.setDeadline(&c.phaseBy, time.Now().Add(lingerTime))
}

// fail ends the connection for a fault of the client's.
func (c *Conn) fail(fault *connError) {
	c.mu.Lock()
	defer c.flushAndUnlock()
	if c.phase < refusing {
		c.lastTaken = c.lastID
	}
	if c.phase < lingering {
		_ = c.framer.WriteGoAway(c.lastTaken, fault.code, []byte(fault.reason))
		c.linger()
	}
	c.closeStreams(fault)
}

// close is the end of every connection.
func (c *Conn) close() {
	c.socket.Abort()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.phase = closed
	c.recharge()
	c.timer.Stop()
	c.closeStreams(errDisconnected)
	for c.handlers > 0 || c.flushing {
		c.changed.Wait()
	}
	c.recvWindow = 0
	c.refillWindow() // This repays the loan.
}

func (c *Conn) closeStreams(cause error) {
	for len(c.streams) > 0 {
		c.streams[len(c.streams)-1].close(cause)
	}
}
