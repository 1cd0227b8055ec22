// Package h2 is the server's side of HTTP/2 (RFC 9113), on the frames and header compression of
// golang.org/x/net/http2.
//
// One goroutine reads a connection, and each handler that may wait has another. There is none for
// writing: whoever has something to send puts it in the socket, which never makes anyone wait. One
// mutex guards a connection and its streams, and is never held across I/O or a handler.
package h2

import (
	"bufio"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"

	"hotpath/internal/serve/server/quota"
)

// readBuffer is enough for most requests' headers. Every viewer keeps one, and TLS has a buffer
// below it.
const readBuffer = 512

// A Socket is a connection whose writes never wait.
type Socket interface {
	io.Reader
	// Write keeps what the client cannot take at once, as a backlog.
	io.Writer
	// Backlogged reports whether there is a backlog.
	Backlogged() bool
	// CatchUp waits until the backlog is sent, and fails if the client is too slow.
	CatchUp() error
	// CloseWrite tells the client that nothing more will come. Like Write, it does not wait.
	CloseWrite() error
	// Abort closes the connection at once, and makes every call fail.
	Abort()
	// MarkIdle says that no request has been in progress since the given time.
	MarkIdle(since time.Time)
	// MarkBusy says that one is.
	MarkBusy()
	// NoteEviction says that the connection held memory which others needed.
	NoteEviction()
}

// Options are what a listener's connections share.
type Options struct {
	// HeaderTimeout is for the client's preface, and for a header block that comes in parts.
	HeaderTimeout time.Duration
	// IdleTimeout is how long a connection may have no stream.
	IdleTimeout time.Duration
	// Memory is for heads, and for streams that wait for their client.
	Memory  *quota.Pool
	Budget  Budget
	Workers Workers
}

// A Handler answers a request, on a goroutine of its own. It must end or reset the stream, or else
// pass it on to something that will. The request's body is dropped when it returns.
type Handler func(*Stream)

// A Conn is one client's connection.
type Conn struct {
	socket  Socket
	opts    *Options
	handler Handler

	// These belong to the goroutine that reads.
	in          *bufio.Reader
	decoder     *hpack.Decoder
	block       headerBlock
	sawSettings bool
	attempt     Attempt
	// held is a stream that counts among the handlers, and has yet to be given one or offered to attempt.
	held *Stream

	// framer reads on that goroutine, and writes to out under mu.
	framer *http2.Framer

	mu sync.Mutex
	// changed is signalled when out is emptied, a stream closes, or the last handler returns.
	changed sync.Cond

	streams  []*Stream    // the open ones, by rising id
	early    []earlyReply // oldest first
	lastID   uint32       // the highest that the client has used
	handlers int          // those that are running, also for streams that have closed
	limits

	encoder encoder
	sender
	connFlow
	connMemory
	lifecycle
}

// NewConn returns a connection that is yet to be served.
func NewConn(socket Socket, opts *Options, handler Handler) *Conn {
	c := &Conn{socket: socket, opts: opts, handler: handler}
	c.changed.L = &c.mu
	c.account = opts.Memory.Open(c.evict)
	c.in = bufio.NewReaderSize((*flushingReader)(c), readBuffer)
	c.framer = http2.NewFramer(&c.out, c.in)
	c.framer.SetMaxReadFrameSize(maxFrameSize)
	c.framer.SetReuseFrames()
	c.decoder = hpack.NewDecoder(headerTableSize, c.block.add)
	c.decoder.SetMaxStringLength(maxHeaderBlock)
	c.encoder.hpack = hpack.NewEncoder(&c.encoder.block)
	c.connFlow = connFlow{sendWindow: defaultWindow, initialSendWindow: defaultWindow, recvWindow: defaultWindow}
	c.allowance = maxAllowance
	_ = c.framer.WriteSettings(
		http2.Setting{ID: http2.SettingMaxConcurrentStreams, Val: maxStreams},
		http2.Setting{ID: http2.SettingMaxHeaderListSize, Val: maxHeaderList},
	)
	return c
}

// Serve returns once the connection is closed and its handlers have returned. The error says how
// the client broke the protocol or a limit, if it did.
func (c *Conn) Serve() error {
	err := c.readPreface()
	for err == nil {
		err = c.readFrame()
	}
	c.BeforeWait()
	violation, violated := errors.AsType[*connError](err)
	if violated {
		c.fail(violation)
		// Closing on unread bytes would reset the connection, and could destroy the GOAWAY.
		_, _ = io.Copy(io.Discard, c.socket)
	}
	c.close()
	if violated {
		return violation
	}
	return nil
}

func (c *Conn) readPreface() error {
	c.mu.Lock()
	now := time.Now()
	c.socket.MarkIdle(now)
	c.setDeadline(&c.headersBy, now.Add(c.opts.HeaderTimeout))
	c.mu.Unlock()

	preface, err := c.in.Peek(len(http2.ClientPreface))
	if err != nil {
		return err
	}
	if string(preface) != http2.ClientPreface {
		return protocolError("the connection does not start with the preface")
	}
	_, err = c.in.Discard(len(preface))
	return err
}

// A flushingReader sends what the frames read so far have called for, before it waits for more.
type flushingReader Conn

func (r *flushingReader) Read(p []byte) (int, error) {
	c := (*Conn)(r)
	// Our SETTINGS wait for the client's, to share a packet with their acknowledgement.
	if c.sawSettings {
		c.mu.Lock()
		c.flushAndUnlock()
	}
	return c.socket.Read(p)
}

// start gives a new stream its handler.
func (c *Conn) start(st *Stream) {
	c.streams = append(c.streams, st)
	c.handlers++
	c.idleBy = time.Time{}
	c.socket.MarkBusy()
	c.assign(st)
}

func (c *Conn) run(st *Stream) {
	defer c.finishHandler(st)
	if st.rest != nil {
		st.rest()
		return
	}
	c.handler(st)
}

func (c *Conn) finishHandler(st *Stream) {
	c.mu.Lock()
	defer c.flushAndUnlock()
	c.endHandler(st)
}

func (c *Conn) endHandler(st *Stream) {
	st.dropBody(errBodyClosed)
	st.Request.release()
	st.Request = nil // A stream may outlive its handler by hours.
	st.trailers, st.headCost = nil, 0
	st.recharge()
	c.handlers--
	if c.handlers == 0 {
		c.changed.Broadcast()
	}
}
