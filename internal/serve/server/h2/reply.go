package h2

import (
	"errors"
	"runtime"
	"time"
)

// A reply is the part of a stream that we send.
type reply struct {
	// pending is data that waits for its turn or for a window. It is the caller's, and not a copy.
	pending []byte
	// endsReply is true if the reply ends with pending.
	endsReply bool
	queued    bool
	// patience, if set, is the time that the client has for each batchSize of pending.
	patience time.Duration
	progress int // since writeBy was last moved
}

// Reply sends a head and a whole body, and waits until the body has been taken. If that has not
// happened by the deadline, the stream is reset.
func (st *Stream) Reply(head Head, body []byte, deadline time.Time) {
	c := st.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setDeadline(&st.writeBy, deadline)
	if st.queueHead(head, len(body) == 0) == nil && len(body) > 0 {
		st.queueData(body, true)
	}
	// Requests that came together are ready together, and their replies can share a write.
	if c.handlers > 1 && !c.flushing {
		c.flushing = true
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
		c.flushing = false
	}
	st.flushPending()
}

// Write sends a head, unless that is nil, and then data. It waits until the data has been taken,
// and fails if the stream closes first.
func (st *Stream) Write(head *Head, data []byte, last bool) error {
	c := st.conn
	c.mu.Lock()
	defer c.flushAndUnlock()
	if head != nil {
		err := st.queueHead(*head, last && len(data) == 0)
		if err != nil || len(data) == 0 {
			return err
		}
	}
	if st.err != nil {
		return st.err
	}
	st.queueData(data, last)
	st.flushPending()
	if last && errors.Is(st.err, errReplied) {
		return nil
	}
	return st.err
}

func (st *Stream) flushPending() {
	st.conn.flush()
	st.awaitOutput(&st.changed, (*Stream).hasPending)
}

func (st *Stream) hasPending() bool { return len(st.pending) > 0 }

func (st *Stream) lacksRoomForHead() bool {
	return st.err == nil && st.conn.flushing && st.conn.out.len() >= batchSize
}

// Follow sends the start of a reply whose rest comes by Push. The client has the time of patience
// for every 32 KiB. wake is called when the stream may be ready for more, and when it closes; it
// must not block or call the stream.
func (st *Stream) Follow(head Head, data []byte, patience time.Duration, wake func()) {
	c := st.conn
	c.mu.Lock()
	defer c.flushAndUnlock()
	st.patience, st.onSent, st.onClose = patience, wake, wake
	st.renewPatience()
	if st.queueHead(head, false) == nil {
		st.queueData(data, false)
	}
}

// Push sends data on a stream that is Ready, and does not wait. The data must not change until the
// stream is Ready again.
func (st *Stream) Push(data []byte, last bool) {
	st.conn.mu.Lock()
	defer st.conn.flushAndUnlock()
	if st.err == nil {
		st.queueData(data, last)
	}
}

// Ready reports whether all that was pushed has been taken, and fails if the stream is closed.
func (st *Stream) Ready() (bool, error) {
	st.conn.mu.Lock()
	defer st.conn.mu.Unlock()
	return len(st.pending) == 0, st.err
}

// queueHead waits only while the client is not reading its connection at all.
func (st *Stream) queueHead(head Head, last bool) error {
	c := st.conn
	st.awaitOutput(&c.changed, (*Stream).lacksRoomForHead)
	if st.err != nil {
		return st.err
	}
	if head.Status >= 200 {
		st.owesContinue = false
	}
	c.writeHead(st.id, head, last)
	if last {
		st.endReply()
	}
	return nil
}

func (st *Stream) queueData(data []byte, last bool) {
	st.pending, st.endsReply = data, last
	if len(data) > 0 {
		st.renewPatience()
		st.conn.enqueue(st)
	} else {
		st.frameData(0) // An empty frame needs no window.
	}
}

// frameData moves n bytes of pending to the connection's output.
func (st *Stream) frameData(n int) {
	last := st.endsReply && n == len(st.pending)
	if n > 0 || last {
		st.conn.out.writeData(st.id, st.pending[:n], last)
		st.conn.earn()
	}
	st.pending = st.pending[n:]
	st.progress += n
	switch {
	case last:
		st.endReply()
	case len(st.pending) == 0:
		st.pending = nil
		st.changed.Broadcast()
		if st.onSent != nil {
			st.writeBy = time.Time{}
			st.onSent()
		}
	case st.progress >= batchSize:
		st.renewPatience()
	}
}

func (st *Stream) renewPatience() {
	st.progress = 0
	if st.patience > 0 {
		st.conn.setDeadline(&st.writeBy, time.Now().Add(st.patience))
	}
}

// endReply follows the frame that ends the reply.
func (st *Stream) endReply() {
	st.conn.undelivered = true
	if st.requestEnded {
		st.close(errReplied)
	} else {
		st.closeEarly()
	}
}
