package h2

import (
	"os"
	"slices"
	"time"

	"golang.org/x/net/http2"
)

// deadlines are a connection's own. The zero time is none.
//
// One timer serves these and all of its streams'. It is moved only to make it earlier, so a request
// costs no timer operation: when it fires, it looks for what is really due.
type deadlines struct {
	headersBy time.Time // for the preface, or the rest of a header block
	idleBy    time.Time // for a new stream
	phaseBy   time.Time // for the client's part in closing

	timer   *time.Timer
	firesAt time.Time
}

func (c *Conn) setDeadline(deadline *time.Time, at time.Time) {
	*deadline = at
	if at.IsZero() || c.phase == closed || !c.firesAt.IsZero() && !at.Before(c.firesAt) {
		return
	}
	c.firesAt = at
	if c.timer == nil {
		c.timer = time.AfterFunc(time.Until(at), c.expire)
	} else {
		c.timer.Reset(time.Until(at))
	}
}

// expired clears a deadline that has passed, and sets the timer for one that has not.
func (c *Conn) expired(deadline *time.Time, now time.Time) bool {
	if deadline.IsZero() || deadline.After(now) {
		c.setDeadline(deadline, *deadline)
		return false
	}
	*deadline = time.Time{}
	return true
}

func (c *Conn) expire() {
	c.mu.Lock()
	defer c.flushAndUnlock()
	c.firesAt = time.Time{}
	now := time.Now()
	for _, st := range slices.Clone(c.streams) {
		st.expire(now)
	}
	c.expireEarly(now)
	if c.expired(&c.headersBy, now) {
		c.socket.Abort()
	}
	if c.expired(&c.idleBy, now) {
		c.announceGoAway()
	}
	if c.expired(&c.phaseBy, now) {
		if c.phase == announced {
			c.refuseNewStreams()
		} else {
			c.socket.Abort()
		}
	}
}

func (st *Stream) expire(now time.Time) {
	c := st.conn
	if c.expired(&st.readBy, now) {
		st.stopBody(os.ErrDeadlineExceeded)
	}
	if c.expired(&st.catchUpBy, now) {
		st.lags = true
		st.changed.Broadcast()
	}
	if c.expired(&st.writeBy, now) {
		c.reset(st.id, http2.ErrCodeInternal, os.ErrDeadlineExceeded)
	}
}

// SetReadDeadline makes the body fail with os.ErrDeadlineExceeded unless it has all come by then.
// The zero time is no deadline. One that has passed cannot be extended.
func (st *Stream) SetReadDeadline(at time.Time) { st.setDeadline(&st.readBy, at) }

// SetWriteDeadline resets the stream unless the reply has ended by then.
func (st *Stream) SetWriteDeadline(at time.Time) { st.setDeadline(&st.writeBy, at) }

func (st *Stream) setDeadline(deadline *time.Time, at time.Time) {
	c := st.conn
	c.mu.Lock()
	defer c.flushAndUnlock()
	if st.err == nil {
		*deadline = at
		st.expire(time.Now())
	}
}

// limitWrite sets a write deadline unless there is one.
func (st *Stream) limitWrite(patience time.Duration) {
	c := st.conn
	c.mu.Lock()
	defer c.mu.Unlock()
	if st.writeBy.IsZero() {
		c.setDeadline(&st.writeBy, time.Now().Add(patience))
	}
}
