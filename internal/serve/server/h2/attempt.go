package h2

// An Attempt is offered a small request that has arrived whole, on the goroutine that reads, and so must
// not wait. body is valid until it returns. If it declines, the Handler gets the stream. Otherwise it
// stands for the handler, until any goroutine calls [Stream.ReplyAtOnce] with success or [Stream.Resume].
type Attempt func(st *Stream, body []byte) (taken bool)

// maxAttempted is the longest body that is offered. It lies in one piece.
const maxAttempted = int64(len(chunk{}.bytes))

// SetAttempt comes before Serve. The socket must then call [Conn.BeforeWait].
func (c *Conn) SetAttempt(a Attempt) { c.attempt = a }

// BeforeWait is called by the socket's Read when it has nothing buffered. A request whose body has not
// come with its head gets its handler now, so that it is never kept waiting for the sake of an Attempt.
func (c *Conn) BeforeWait() {
	if st := c.held; st != nil {
		c.held = nil
		c.opts.Workers.run(st)
	}
}

// assign gives a new stream to a worker, or holds it back until the rest of it has been read.
func (c *Conn) assign(st *Stream) {
	c.BeforeWait()
	r := st.Request
	if c.attempt == nil || r.Length < 0 || r.Length > maxAttempted || r.expectsContinue {
		c.opts.Workers.run(st)
		return
	}
	c.held = st
}

// offerHeld follows each frame. It lets go of the mutex meanwhile.
func (c *Conn) offerHeld() {
	st := c.held
	if st == nil || !st.requestEnded {
		return
	}
	c.held = nil
	// Once a request has ended, only the end of its handler drops its body.
	body, isWhole := st.unread.peek(), int64(st.unread.size) == st.Request.Length
	c.mu.Unlock()
	taken := isWhole && c.attempt(st, body)
	c.mu.Lock()
	if taken {
		st.dropBody(errBodyClosed)
	} else {
		c.opts.Workers.run(st)
	}
}

// ReplyAtOnce is Reply and the end of the handler, unless that would have to wait: then it does nothing, and
// returns false. With more, the reply shares a write with one that the caller is about to give.
func (st *Stream) ReplyAtOnce(head Head, body []byte, more bool) (done bool) {
	c := st.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.out.len() >= batchSize {
		c.flush()
	}
	if st.err == nil {
		room := min(st.sendWindow, c.sendWindow, maxFrameSize)
		if int64(len(body)) > room || len(c.turns) > 0 || c.out.len() >= batchSize {
			return false
		}
		_ = st.queueHead(head, len(body) == 0) // The stream is open, and there is room.
		if len(body) > 0 {
			st.pending, st.endsReply = body, true
			st.frameData(st.takeSendWindow(len(body)))
		}
	}
	c.endHandler(st)
	if !more {
		c.flush()
	}
	return true
}

// Resume runs the rest of an attempted request's handler on a goroutine of its own.
func (st *Stream) Resume(rest func()) {
	st.rest = rest
	st.conn.opts.Workers.run(st)
}
