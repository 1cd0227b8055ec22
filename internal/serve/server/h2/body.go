package h2

import (
	"cmp"
	"errors"
	"io"
	"net/http"
	"os"
	"time"

	"golang.org/x/net/http2"

	"hotpath/internal/platform/route"
)

// catchUpTime is how long a connection with one stream may wait for its handler to read.
const catchUpTime = 10 * time.Second

// A body is the part of a stream that the client sends.
type body struct {
	unread chunkQueue
	// unreceived is how much of the Content-Length is yet to come, or -1 if there is none.
	unreceived int64
	// readErr follows what is unread. Once it is set, nothing more is kept.
	readErr      error
	requestEnded bool
	owesContinue bool
	// isReading is true while the handler waits for more.
	isReading bool
	// catchUpBy is set while the connection waits for the handler to read, and lags once that was in vain.
	catchUpBy time.Time
	lags      bool
	trailers  []route.Field
}

// receive takes a DATA frame, whose size includes its padding.
func (st *Stream) receive(data []byte, size int, last bool) error {
	if size > st.recvWindow {
		return streamError(st.id, http2.ErrCodeFlowControl, "DATA beyond the stream's window")
	}
	st.recvWindow -= size
	if st.unreceived >= 0 {
		if int64(len(data)) > st.unreceived {
			return streamError(st.id, http2.ErrCodeProtocol, "the body is longer than its Content-Length")
		}
		st.unreceived -= int64(len(data))
	}
	if st.readErr == nil {
		st.unread.write(data)
		st.conn.buffered += len(data)
		st.recharge()
		st.changed.Broadcast()
	}
	if last {
		return st.receiveEnd()
	}
	st.refillWindow()
	return nil
}

// awaitHandler leaves the rest of a body in the kernel while handlers are behind and memory is short.
// A window cannot do that, since each connection has 64 KiB from the start. Other streams wait too, so
// the more there are, the shorter the wait.
func (st *Stream) awaitHandler() {
	c := st.conn
	if !st.isHandlerBehind() {
		return
	}
	c.setDeadline(&st.catchUpBy, time.Now().Add(catchUpTime/time.Duration(len(c.streams))))
	c.flush()
	for st.isHandlerBehind() {
		st.changed.Wait()
	}
	st.catchUpBy = time.Time{}
}

func (st *Stream) isHandlerBehind() bool {
	return st.readErr == nil && !st.lags && (st.unread.size > 0 || !st.isReading)
}

func (st *Stream) receiveTrailers(block *headerBlock) error {
	if st.requestEnded {
		return streamError(st.id, http2.ErrCodeStreamClosed, "HEADERS after the end of the request")
	}
	if block.malformed != nil || block.request.TooLarge || block.seenPseudo != 0 || !block.endsStream {
		return streamError(st.id, http2.ErrCodeProtocol, "the trailers are malformed")
	}
	if st.headCost > 0 { // Otherwise no handler is left to read them.
		st.trailers = block.request.Fields
		st.headCost += block.cost()
	}
	return st.receiveEnd()
}

func (st *Stream) receivedTrailers() []route.Field {
	st.conn.mu.Lock()
	defer st.conn.mu.Unlock()
	return st.trailers
}

func (st *Stream) receiveEnd() error {
	if st.unreceived > 0 {
		return streamError(st.id, http2.ErrCodeProtocol, "the body is shorter than its Content-Length")
	}
	st.endRequest()
	return nil
}

func (st *Stream) endRequest() {
	st.requestEnded = true
	st.recharge()
	st.stopBody(io.EOF)
}

// stopBody makes reads fail with err once they have had what is here.
func (st *Stream) stopBody(err error) {
	st.readErr = cmp.Or(st.readErr, err)
	st.refillWindow()
	st.changed.Broadcast()
}

// dropBody makes them fail at once.
func (st *Stream) dropBody(err error) {
	st.conn.buffered -= st.unread.size
	st.unread.discard()
	if errors.Is(st.readErr, io.EOF) {
		st.readErr = err
	}
	st.stopBody(err)
	st.conn.refillWindow()
}

// Read reads the request's body. It gives io.EOF along with the last bytes if the end is known by
// then. With no room in p, it waits as usual and takes nothing.
func (st *Stream) Read(p []byte) (int, error) {
	c := st.conn
	c.mu.Lock()
	defer c.flushAndUnlock()
	if st.owesContinue && st.readErr == nil {
		st.owesContinue = false
		c.writeHead(st.id, Head{Status: http.StatusContinue}, false)
		c.flush()
	}
	for st.unread.size == 0 && st.readErr == nil {
		if !st.isReading && !st.catchUpBy.IsZero() {
			st.changed.Broadcast()
		}
		st.isReading = true
		st.changed.Wait()
	}
	st.isReading = false
	n := st.unread.read(p)
	c.buffered -= n
	st.refillWindow()
	c.refillWindow()
	if st.unread.size == 0 && (n == 0 || errors.Is(st.readErr, io.EOF)) {
		return n, st.readErr
	}
	return n, nil
}

// CloseBody drops the rest of the request's body.
func (st *Stream) CloseBody() {
	st.conn.mu.Lock()
	defer st.conn.flushAndUnlock()
	st.dropBody(errBodyClosed)
}

// Interrupt implements route.Interrupter.
func (st *Stream) Interrupt() {
	st.conn.mu.Lock()
	defer st.conn.mu.Unlock()
	st.stopBody(os.ErrDeadlineExceeded)
}
