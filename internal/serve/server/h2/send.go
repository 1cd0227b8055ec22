package h2

import (
	"encoding/binary"
	"slices"
	"sync"

	"golang.org/x/net/http2"
)

const (
	// batchSize is how much is written at a time, and so the most of a body that is ever copied
	// for a slow client. It is two full TLS records.
	batchSize       = 32 << 10
	frameHeaderSize = 9
)

// A sender is the part of a connection that writes.
type sender struct {
	out output
	// turns are the streams with data to send, each of which gets a frame in its turn.
	turns []*Stream
	// flushing is true while a goroutine is at the socket. It sends whatever others add meanwhile.
	flushing bool
	// undelivered is true while the end of a reply has yet to reach the socket.
	undelivered bool
}

func (c *Conn) enqueue(st *Stream) {
	if !st.queued && len(st.pending) > 0 && st.sendWindow > 0 {
		st.queued = true
		c.turns = append(c.turns, st)
	}
}

func (c *Conn) dequeue(st *Stream) {
	if st.queued {
		st.queued = false
		i := slices.Index(c.turns, st)
		c.turns = slices.Delete(c.turns, i, i+1)
	}
}

// flushAndUnlock is how everything that may have added to the output lets go of the mutex.
func (c *Conn) flushAndUnlock() {
	c.flush()
	c.mu.Unlock()
}

// flush writes one batch, during which it releases the mutex. It never waits for the client: if
// there is more, or the socket is full, a new goroutine takes over.
func (c *Conn) flush() {
	c.settle()
	if c.flushing {
		return
	}
	if !c.hasOutput() {
		c.chargeStalled()
		return
	}
	c.flushing = true
	c.writeBatch()
	if c.behind || c.hasOutput() {
		go c.keepFlushing()
		return
	}
	c.endFlush()
}

func (c *Conn) keepFlushing() {
	for {
		err := c.socket.CatchUp()
		if err != nil {
			c.socket.Abort()
		}
		c.mu.Lock()
		if err != nil || !c.hasOutput() {
			break
		}
		c.writeBatch()
		c.mu.Unlock()
	}
	c.endFlush()
	c.mu.Unlock()
}

func (c *Conn) endFlush() {
	c.flushing, c.undelivered, c.behind = false, false, false
	c.chargeStalled()
	c.changed.Broadcast()
	c.settle()
	if c.phase == lingering && c.hasOutput() { // settle has just decided to close.
		c.flush()
	}
}

func (c *Conn) hasOutput() bool {
	if c.phase >= halfClosed {
		c.out.discard()
		return false
	}
	return c.out.len() > 0 || len(c.turns) > 0 && c.sendWindow > 0 || c.phase == lingering
}

// writeBatch releases the mutex while it is at the socket.
func (c *Conn) writeBatch() {
	c.frameTurns()
	batch := c.out
	c.out = output{}
	last := c.phase == lingering
	if last {
		c.phase = halfClosed
	}
	c.changed.Broadcast()
	c.mu.Unlock()

	var err error
	if batch.len() > 0 {
		_, err = c.socket.Write(*batch.bytes)
		batch.discard()
	}
	if err == nil && last {
		err = c.socket.CloseWrite()
	}
	if err != nil {
		c.socket.Abort() // The goroutine that reads finds out, and closes the streams.
	}
	behind := c.socket.Backlogged()

	c.mu.Lock()
	c.behind = behind
	c.chargeStalled()
	c.recharge()
}

// frameTurns fills the batch with the streams' data, as far as the windows allow.
func (c *Conn) frameTurns() {
	for len(c.turns) > 0 && c.sendWindow > 0 {
		room := batchSize - c.out.len() - frameHeaderSize
		if room <= 0 {
			return
		}
		st := c.turns[0]
		c.dequeue(st)
		st.frameData(st.takeSendWindow(min(len(st.pending), maxFrameSize, room)))
		c.enqueue(st)
	}
}

// An output is frames on their way to the socket. It has no buffer while it is empty.
type output struct{ bytes *[]byte }

var outputBuffers = sync.Pool{New: func() any { return new([]byte) }}

func (o *output) len() int {
	if o.bytes == nil {
		return 0
	}
	return len(*o.bytes)
}

// Write never fails, and so neither do the Framer's writes.
func (o *output) Write(p []byte) (int, error) {
	if o.bytes == nil {
		o.bytes = outputBuffers.Get().(*[]byte)
	}
	*o.bytes = append(*o.bytes, p...)
	return len(p), nil
}

// writeData adds a DATA frame. The Framer would copy the data once more, into a buffer that every
// connection would then keep.
func (o *output) writeData(id uint32, data []byte, endsStream bool) {
	var header [frameHeaderSize]byte
	binary.BigEndian.PutUint32(header[:], uint32(len(data))<<8|uint32(http2.FrameData))
	if endsStream {
		header[4] = byte(http2.FlagDataEndStream)
	}
	binary.BigEndian.PutUint32(header[5:], id)
	_, _ = o.Write(header[:])
	_, _ = o.Write(data)
}

func (o *output) discard() {
	if o.bytes != nil {
		*o.bytes = (*o.bytes)[:0]
		outputBuffers.Put(o.bytes)
		o.bytes = nil
	}
}
