package h2

import (
	"cmp"
	"slices"
	"sync"
	"time"

	"golang.org/x/net/http2"
)

// A Stream is one request and its reply. One goroutine may read the body while another writes the
// reply, and any may set deadlines or reset it.
type Stream struct {
	// Request is nil once the handler has returned.
	Request *Request

	conn *Conn
	id   uint32
	// rest, if set, stands in for the handler.
	rest func()
	// The rest is guarded by the connection's mutex.
	changed sync.Cond
	// err is why the stream is closed, or nil while it is open.
	err             error
	onClose, onSent func()
	readBy, writeBy time.Time

	body
	reply
	streamFlow
	streamMemory
}

// open starts the stream that a header block asks for.
func (c *Conn) open(block *headerBlock) error {
	id, request := block.streamID, block.request
	c.lastID = id
	if c.phase >= refusing || len(c.streams) >= maxStreams || c.handlers >= maxHandlers {
		return streamError(id, http2.ErrCodeRefusedStream, "the connection takes no more streams")
	}
	malformed := block.malformed
	if malformed == nil {
		malformed = request.complete(!block.endsStream)
	}
	if malformed != nil {
		return http2.StreamError{StreamID: id, Code: http2.ErrCodeProtocol, Cause: malformed}
	}

	st := &Stream{Request: request, conn: c, id: id}
	st.changed.L = &c.mu
	st.body = body{unreceived: request.Length, owesContinue: request.expectsContinue}
	st.streamFlow = streamFlow{sendWindow: c.initialSendWindow, recvWindow: defaultWindow, recvSize: defaultWindow}
	if block.endsStream {
		st.endRequest()
	} else {
		st.refillWindow()
		c.refillWindow()
	}
	st.headCost = block.cost()
	st.recharge()
	c.start(st)
	if c.drainAfterRequest {
		c.announceGoAway()
	}
	return nil
}

// neverOpened reports whether the stream is what the protocol calls idle.
func (c *Conn) neverOpened(id uint32) bool { return id > c.lastID || id%2 == 0 }

func (c *Conn) index(id uint32) (int, bool) {
	return slices.BinarySearchFunc(c.streams, id, func(st *Stream, id uint32) int { return cmp.Compare(st.id, id) })
}

// find returns the stream if it is open.
func (c *Conn) find(id uint32) *Stream {
	i, found := c.index(id)
	if !found {
		return nil
	}
	return c.streams[i]
}

// reset sends RST_STREAM, and closes the stream if it is open.
func (c *Conn) reset(id uint32, code http2.ErrCode, cause error) {
	_ = c.framer.WriteRSTStream(id, code)
	c.noteReset(id)
	if st := c.find(id); st != nil {
		st.close(cause)
	}
}

// close takes an open stream off its connection. A body that has come whole can still be read: a
// page that is closing does not wait for the answer to its last events.
func (st *Stream) close(cause error) {
	c := st.conn
	i, _ := c.index(st.id)
	c.streams = slices.Delete(c.streams, i, i+1)
	st.err = cause
	st.pending = nil
	c.dequeue(st)
	if !st.requestEnded {
		st.dropBody(cause)
	}
	st.changed.Broadcast()
	c.changed.Broadcast()
	if st.onClose != nil {
		st.onClose()
	}
}

// Reset ends the stream without a whole reply, unless it is closed already.
func (st *Stream) Reset() {
	c := st.conn
	c.mu.Lock()
	defer c.flushAndUnlock()
	if st.err == nil {
		c.reset(st.id, http2.ErrCodeInternal, errStreamClosed)
	}
}

// OnClose has f called when the stream closes, or now if it has. f must not block or call the stream.
func (st *Stream) OnClose(f func()) {
	st.conn.mu.Lock()
	defer st.conn.mu.Unlock()
	st.onClose = f
	if st.err != nil {
		f()
	}
}
