package server

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

const (
	// laneBuffer holds a request's head; one that is longer goes to net/http.
	laneBuffer = 4 << 10
	// maxLaneFields is how many headers it may have. A connection keeps the room for them.
	maxLaneFields = 100
	// lingerTime is how long a client may go on sending a body that has been refused. Closing on
	// unread bytes resets the connection, which can destroy the refusal before the client reads it.
	lingerTime = 2 * time.Second
)

var laneReaders = sync.Pool{New: func() any { return bufio.NewReaderSize(nil, laneBuffer) }}

// A lane answers plain requests on one connection.
type lane struct {
	server *Server
	conn   *conn
	stream net.Conn // conn, or TLS over it
	in     *bufio.Reader
	// unread is what the loop had read, and in has not yet.
	unread bytes.Reader
	// hasAnswered says that there has been a request, and afterPost that the last one was a POST.
	hasAnswered, afterPost bool
	// streak counts the latest requests that looked fit for the loop.
	streak int

	readBy, writeBy deadline

	request route.Request
	body    laneBody
	reply   route.Reply
}

func newLane(s *Server, c *conn, stream net.Conn) *lane {
	l := &lane{server: s, conn: c, stream: stream, in: laneReaders.Get().(*bufio.Reader)}
	l.in.Reset(stream)
	l.readBy.set, l.writeBy.set = c.SetReadDeadline, c.SetWriteDeadline
	l.body.lane = l
	return l
}

// run gives the first request that long to begin.
func (l *lane) run(timeout time.Duration) {
	defer func() {
		l.in.Reset(nil)
		laneReaders.Put(l.in)
	}()
	now := time.Now()
	for {
		if l.returnsToLoop(now, timeout) {
			return
		}
		head, err := l.peekHead(now, timeout)
		if err != nil {
			break
		}
		last, plain := parseHead(string(head), &l.request)
		var entry *entry
		if plain {
			entry = l.server.routing.Load().routes.find(l.request.Path)
		}
		if entry == nil {
			peeked, _ := l.in.Peek(l.in.Buffered())
			unread, _ := io.ReadAll(&l.unread)
			l.server.handOff(l.stream, slices.Concat(peeked, unread))
			return
		}
		looksWhole := l.looksWhole(len(head))
		_, _ = l.in.Discard(len(head))
		l.conn.markBusy()
		var more bool
		now, more = l.answer(entry, last)
		if l.reply.Stream != nil {
			l.conn.writeEagerly(l.server.opts.WriteTimeout)
			l.server.streams.Park(l.conn.eager, l.stream, l.reply.Stream)
			return
		}
		if !more {
			break
		}
		l.conn.markIdle(now)
		l.hasAnswered, l.afterPost = true, l.request.Method == http.MethodPost
		if entry.Attempt == nil || !looksWhole {
			l.streak = 0
		}
		timeout = l.server.opts.IdleTimeout
	}
	_ = l.stream.Close()
}

// awaitRequest waits for a request's first byte.
func (l *lane) awaitRequest(now time.Time, timeout time.Duration) error {
	if l.in.Buffered() > 0 {
		return nil
	}
	l.readBy.extend(now, timeout)
	l.conn.waiting.Store(true)
	defer l.conn.waiting.Store(false)
	if l.conn.set.idleOver.Load() {
		if l.hasAnswered {
			return net.ErrClosed
		}
		// A slow handshake has outlasted the quiet period, and the first request is on its way.
		l.readBy.extend(now, quietPeriod)
	}
	_, err := l.in.Peek(1)
	return err
}

// peekHead waits for a request and returns its head, or nothing if only net/http can read it.
func (l *lane) peekHead(now time.Time, timeout time.Duration) ([]byte, error) {
	if err := l.awaitRequest(now, timeout); err != nil {
		return nil, err
	}
	// As net/http does, forgive the line break that some old clients send after a POST's body.
	next, _ := l.in.Peek(1)
	if l.afterPost && (next[0] == '\r' || next[0] == '\n') {
		l.readBy.extend(now, timeout)
		next, _ = l.in.Peek(4)
		_, _ = l.in.Discard(len(next) - len(bytes.TrimLeft(next, "\r\n")))
	}
	for first := true; ; first = false {
		buffered, _ := l.in.Peek(l.in.Buffered())
		if size := headSize(buffered); size > 0 {
			return buffered[:size], nil
		}
		if len(buffered) == laneBuffer || bytes.Count(buffered, []byte("\n")) != bytes.Count(buffered, []byte("\r\n")) {
			return nil, nil
		}
		if first {
			l.readBy.extend(time.Now(), l.server.opts.HeaderTimeout)
		}
		if _, err := l.in.Peek(len(buffered) + 1); err != nil {
			return nil, err
		}
	}
}

// answer serves the parsed request. It returns the time, and whether another request may follow.
// It leaves a Stream in the reply only if the connection is ready to carry it.
func (l *lane) answer(entry *entry, last bool) (time.Time, bool) {
	r, w := &l.request, &l.reply
	start := time.Now()
	l.body.left, l.body.start = r.Length, start
	r.Body = &l.body
	r.Client = l.server.client(l.conn.peer, r.Host, r.Fields)
	*w = route.Reply{Fields: w.Fields[:0]}

	l.server.dispatch(entry, w, r)

	if l.body.left <= int64(l.in.Buffered()) {
		_, _ = l.in.Discard(int(l.body.left))
		l.body.left = 0
	}
	// A stream is not chunked, so that all clients can share its bytes: it ends with the connection.
	last = last || l.body.left > 0 || l.body.interrupted.Load() || w.Stream != nil || l.server.draining.Load()
	took := time.Since(start)
	now := start.Add(took)
	l.writeBy.extend(now, l.server.opts.WriteTimeout)
	err := writeReply(l.stream, w, now, r.Method == http.MethodHead, last)
	l.streak++
	if w.Status >= http.StatusBadRequest || len(w.Body) > maxCoalesced {
		l.streak = 0
	}
	w.Finish()
	l.server.recordRoute(entry, r, w.Status, took)

	if w.Stream != nil && (err != nil || r.Method == http.MethodHead) {
		w.Stream.Close()
		w.Stream = nil
	}
	if last && err == nil && w.Stream == nil && (l.body.left > 0 || l.in.Buffered() > 0) {
		l.linger(now)
	}
	return now, !last && err == nil
}

// linger ends our side, and drops what the client still sends.
func (l *lane) linger(now time.Time) {
	_ = l.stream.(halfCloser).CloseWrite()
	_ = l.conn.SetReadDeadline(now.Add(lingerTime))
	_, _ = io.Copy(io.Discard, l.in)
}

// A laneBody reads one request's body and no further.
type laneBody struct {
	lane  *lane
	left  int64
	start time.Time
	// interrupted is never cleared, because the connection ends with the reply.
	interrupted atomic.Bool
}

// Interrupt implements route.Interrupter.
func (b *laneBody) Interrupt() {
	b.interrupted.Store(true)
	_ = b.lane.conn.SetReadDeadline(time.Unix(1, 0))
}

func (b *laneBody) Read(p []byte) (int, error) {
	if b.left == 0 {
		return 0, io.EOF
	}
	if b.lane.in.Buffered() == 0 {
		b.lane.readBy.extend(b.start, b.lane.server.opts.BodyTimeout)
	}
	// This comes second, since the line above may undo the deadline that Interrupt has just set.
	if b.interrupted.Load() {
		return 0, os.ErrDeadlineExceeded
	}
	n, err := b.lane.in.Read(p[:min(int64(len(p)), b.left)])
	b.left -= int64(n)
	if err == io.EOF && b.left > 0 {
		err = io.ErrUnexpectedEOF
	}
	return n, err
}

// A deadline moves a connection's timer only when it is off by more than a sixteenth of the
// timeout, so that a busy connection does not pay for a timer update on every request.
type deadline struct {
	at  time.Time
	set func(time.Time) error
}

func (d *deadline) extend(now time.Time, timeout time.Duration) {
	if left := d.at.Sub(now); left < timeout || left > timeout+timeout/16 {
		d.at = now.Add(timeout + timeout/16)
		_ = d.set(d.at) // It fails only on a closed connection, and so will the next read or write.
	}
}
