package h2

import (
	"math"
	"sync"

	"golang.org/x/net/http2"
)

// A window is how many bytes of DATA one side may still send, on a stream or on the connection.
// The windows that we give are the bound on the memory that bodies take before they are read.
const (
	// defaultWindow is what the protocol gives every stream and connection to begin with.
	defaultWindow = 1<<16 - 1
	// maxStreamWindow is what a stream's window grows to while its handler keeps up.
	maxStreamWindow = 1 << 20
	// maxConnWindow is what a connection's grows to, so that it covers those of all its streams
	// and a handler that does not read holds up no other upload.
	maxConnWindow = 4 << 20
	// sharedWindows is how far all connections' windows together may grow beyond the default.
	sharedWindows = 32 << 20
	// minWindowUpdate keeps small requests from costing a WINDOW_UPDATE each.
	minWindowUpdate = 16 << 10
	// maxWindow is the protocol's limit.
	maxWindow = math.MaxInt32
)

// A Budget lends connections the part of their windows that is beyond the default. While it is
// spent, uploads go on with the default, at 64 KiB a round trip. The zero value is ready to use.
type Budget struct {
	mu   sync.Mutex
	lent int
}

// adjust changes a loan to the size wanted, or as near to that as it can, and returns the new size.
func (b *Budget) adjust(loan, wanted int) int {
	if wanted == loan {
		return loan
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	change := min(wanted-loan, sharedWindows-b.lent)
	b.lent += change
	return loan + change
}

// connFlow is a connection's flow control. recvWindow + buffered <= defaultWindow + loan.
type connFlow struct {
	sendWindow        int64
	initialSendWindow int64 // for each new stream

	recvWindow int
	buffered   int // in its streams' bodies
	expected   int // the sum of its streams'
	loan       int
}

// streamFlow is a stream's flow control. recvWindow + the unread bytes <= recvSize.
type streamFlow struct {
	sendWindow int64 // SETTINGS can make it negative.

	recvWindow, recvSize int
	// expected is the part of recvWindow that the client has a use for.
	expected int
}

// refillWindow follows any change to a stream's body, and is followed by the connection's.
func (st *Stream) refillWindow() {
	expected := 0
	if st.readErr == nil {
		needsMore := st.unreceived < 0 || st.unreceived > int64(st.recvWindow)
		if needsMore && st.recvWindow+st.unread.size <= st.recvSize/2 {
			st.recvSize = min(4*st.recvSize, maxStreamWindow)
			increment := st.recvSize - st.recvWindow - st.unread.size
			st.recvWindow += increment
			_ = st.conn.framer.WriteWindowUpdate(st.id, uint32(increment))
		}
		expected = st.recvWindow
		if st.unreceived >= 0 {
			expected = int(min(int64(expected), st.unreceived))
		}
	}
	st.conn.expected += expected - st.expected
	st.expected = expected
}

// refillWindow gives the client room for all that its streams expect, and for a new one, as far as
// the budget allows. A window cannot be taken back, so the loan shrinks only as the client uses it.
func (c *Conn) refillWindow() {
	promised := c.recvWindow + c.buffered
	wanted := min(defaultWindow+c.expected+c.buffered, maxConnWindow)
	if wanted > promised && c.worthUpdating(wanted-promised) {
		c.loan = c.opts.Budget.adjust(c.loan, wanted-defaultWindow)
		increment := defaultWindow + c.loan - promised
		if increment > 0 && c.worthUpdating(increment) {
			c.recvWindow += increment
			promised += increment
			_ = c.framer.WriteWindowUpdate(0, uint32(increment))
		}
	}
	c.loan = c.opts.Budget.adjust(c.loan, max(promised-defaultWindow, 0))
}

func (c *Conn) worthUpdating(increment int) bool {
	return c.phase < lingering && increment >= min(minWindowUpdate, c.recvWindow)
}

func (c *Conn) handleWindowUpdate(f *http2.WindowUpdateFrame) error {
	if f.StreamID == 0 {
		c.sendWindow += int64(f.Increment)
		if c.sendWindow > maxWindow {
			return &connError{http2.ErrCodeFlowControl, "the connection's window is over 2 GiB"}
		}
		return nil
	}
	if c.neverOpened(f.StreamID) {
		return protocolError("WINDOW_UPDATE for a stream that was never opened")
	}
	st := c.find(f.StreamID)
	if st == nil {
		return nil
	}
	st.sendWindow += int64(f.Increment)
	if st.sendWindow > maxWindow {
		return streamError(st.id, http2.ErrCodeFlowControl, "the stream's window is over 2 GiB")
	}
	c.enqueue(st)
	return nil
}

// setInitialSendWindow also moves the windows of the streams that are open.
func (c *Conn) setInitialSendWindow(size int64) error {
	change := size - c.initialSendWindow
	c.initialSendWindow = size
	for _, st := range c.streams {
		st.sendWindow += change
		if st.sendWindow > maxWindow {
			return &connError{http2.ErrCodeFlowControl, "a stream's window is over 2 GiB"}
		}
		c.enqueue(st)
	}
	return nil
}

// takeSendWindow returns how much of n bytes the stream may send now, and counts them as sent.
func (st *Stream) takeSendWindow(n int) int {
	allowed := max(min(int64(n), st.sendWindow, st.conn.sendWindow), 0)
	st.sendWindow -= allowed
	st.conn.sendWindow -= allowed
	return int(allowed)
}
