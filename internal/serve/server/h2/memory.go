package h2

import (
	"errors"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/net/http2"

	"hotpath/internal/serve/server/quota"
)

const (
	// streamCost is about what a handler that waits holds: its stack, its stream and a chunk of body.
	streamCost = 12 << 10
	// ordinaryHead is the part of a head that counts only while its stream waits for the client.
	ordinaryHead = 8 << 10
	// headCopies is how often the rest counts, since handlers copy it and make maps of it.
	headCopies = 3
	// ordinaryUnsent is as much output as replies leave waiting. More was provoked by the client.
	ordinaryUnsent = 2 * batchSize
)

var errEvicted = errors.New("the stream waited for its client while others needed its memory")

// connMemory is what a connection holds at its client's will. What a handler holds while it works is
// for that handler to limit.
type connMemory struct {
	account *quota.Account
	// inStreams is the sum of the streams' charges.
	inStreams int
	// inBlock is the cost of a header block that is still arriving.
	inBlock int
	// inDecoder is the largest block that has come in parts. The decoder keeps a buffer for those.
	inDecoder int
	// unflushed has the streams whose handlers wait for a write that another goroutine is about to make.
	unflushed []*Stream
	// behind is true if the last write left a backlog.
	behind bool
	// evicted is true once the connection has been aborted for its memory.
	evicted bool
}

// streamMemory is a stream's part of that.
type streamMemory struct {
	// headCost is for its headers and trailers, and 0 once the handler has returned.
	headCost int
	// isBlocked is set while the handler waits to send, and replyStalled if that is up to the client.
	isBlocked    func(*Stream) bool
	replyStalled bool
	charge       int
}

// cost counts the room that Fields has to spare, too.
func (b *headerBlock) cost() int {
	const fieldSize = 32
	return fieldSize + b.listSize + fieldSize*(cap(b.request.Fields)-len(b.request.Fields))
}

// recharge follows any change to what the stream holds, or to whom it waits for.
func (st *Stream) recharge() {
	charge := headCopies * max(st.headCost-ordinaryHead, 0)
	waiting := streamCost + min(st.headCost, ordinaryHead)
	switch {
	case st.headCost == 0:
	case st.replyStalled:
		charge += waiting + st.unread.size
	case !st.requestEnded:
		charge += waiting
	}
	if charge != st.charge {
		st.conn.inStreams += charge - st.charge
		st.charge = charge
		st.conn.recharge()
	}
}

func (c *Conn) recharge() { c.account.Set(c.inStreams + c.heldOutsideStreams()) }

func (c *Conn) heldOutsideStreams() int {
	if c.phase == closed || c.evicted {
		return 0
	}
	return c.inBlock + c.inDecoder + max(c.out.len()-ordinaryUnsent, 0)
}

// awaitOutput waits on changed for as long as the stream is blocked. The wait is charged once it is
// known to be for the client, and not for the goroutine that is at the socket.
func (st *Stream) awaitOutput(changed *sync.Cond, isBlocked func(*Stream) bool) {
	if !isBlocked(st) {
		return
	}
	c := st.conn
	st.isBlocked = isBlocked
	c.unflushed = append(c.unflushed, st)
	if !c.flushing || c.behind {
		c.chargeStalled()
	}
	for isBlocked(st) {
		changed.Wait()
	}
	st.isBlocked, st.replyStalled = nil, false
	st.recharge()
}

// chargeStalled follows a write. Those that it did not satisfy wait for the client.
func (c *Conn) chargeStalled() {
	for _, st := range c.unflushed {
		st.replyStalled = st.isBlocked != nil && st.isBlocked(st)
		st.recharge()
	}
	clear(c.unflushed)
	c.unflushed = c.unflushed[:0]
}

// awaitRoom holds the connection back, between two frames, while memory is short and it has more
// than its share. Each of its handlers counts, since any may yet stall. It lets go of the mutex meanwhile.
func (c *Conn) awaitRoom() {
	for c.handlers > 1 && c.opts.Workers.areBehind() {
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	for {
		room := c.account.MustWait(max(c.inStreams, c.handlers*streamCost) + c.heldOutsideStreams())
		if room == nil {
			return
		}
		c.BeforeWait()
		c.flushAndUnlock()
		<-room
		c.mu.Lock()
	}
}

// evict resets the streams that are charged for. Memory outside streams comes back only with the
// whole connection.
func (c *Conn) evict() {
	c.socket.NoteEviction()
	c.mu.Lock()
	defer c.flushAndUnlock()
	for _, st := range slices.Clone(c.streams) {
		if st.charge > 0 {
			c.reset(st.id, http2.ErrCodeEnhanceYourCalm, errEvicted)
		}
	}
	if c.heldOutsideStreams() > 0 {
		c.socket.Abort()
		c.evicted = true
		c.recharge()
	}
}
