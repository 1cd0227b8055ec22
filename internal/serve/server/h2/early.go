package h2

import (
	"slices"
	"time"

	"golang.org/x/net/http2"
)

// earlyReplyTime is how long a client has to read a reply that came before the end of its request.
// Then a reset tells it to stop sending. curl 7.88 drops a reply that it reads along with that reset,
// and so would never show a 401 or a 413.
const earlyReplyTime = 250 * time.Millisecond

// An earlyReply is a stream that we have closed, and that its client still takes for open.
type earlyReply struct {
	id      uint32
	resetBy time.Time
}

// closeEarly closes a stream whose reply has ended before its request. The rest of that is ignored.
func (st *Stream) closeEarly() {
	c := st.conn
	if len(c.early) == maxStreams {
		c.resetEarly(1)
	}
	c.noteReset(st.id)
	st.close(errReplied)
	c.early = append(c.early, earlyReply{id: st.id})
	c.setDeadline(&c.early[len(c.early)-1].resetBy, time.Now().Add(earlyReplyTime))
}

// forgetEarly follows the client's own end of a stream, which then needs no reset.
func (c *Conn) forgetEarly(id uint32) {
	c.early = slices.DeleteFunc(c.early, func(e earlyReply) bool { return e.id == id })
}

// expireEarly sends the resets that are due.
func (c *Conn) expireEarly(now time.Time) {
	for len(c.early) > 0 && c.expired(&c.early[0].resetBy, now) {
		c.resetEarly(1)
	}
}

// resetEarly sends the resets of the oldest n.
func (c *Conn) resetEarly(n int) {
	for _, e := range c.early[:n] {
		_ = c.framer.WriteRSTStream(e.id, http2.ErrCodeNo)
	}
	c.early = slices.Delete(c.early, 0, n)
}
