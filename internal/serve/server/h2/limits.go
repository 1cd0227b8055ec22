package h2

import (
	"slices"
	"time"

	"golang.org/x/net/http2"
)

// What one connection may take. flow.go has the limits on bodies, and memory.go those that connections share.
const (
	// maxStreams may be open at once.
	maxStreams = 250
	// maxHandlers may run at once. A handler outlasts a stream that the client resets, so without
	// this a client could start any number. The margin is for one that cancels all and asks again.
	maxHandlers = 2 * maxStreams

	// maxFrameSize is the protocol's default, in both directions.
	maxFrameSize = 16 << 10
	// headerTableSize is the protocol's default too.
	headerTableSize = 4 << 10
	// maxHeaderList is for a request's headers once decompressed, with 32 bytes added for each.
	// A request with more is answered 431.
	maxHeaderList = 64 << 10
	// maxHeaderBlock is for the same as sent. More ends the connection, since a block cannot be
	// skipped without decoding it.
	maxHeaderBlock = 2 * maxHeaderList
	// maxSettings may be in one frame.
	maxSettings = 100

	// maxUnsent is how many bytes of frames may wait for a client that sends and does not read.
	maxUnsent = 1 << 20

	// A frame that does no work for a request uses up one of the connection's allowance: PING,
	// SETTINGS, PRIORITY, RST_STREAM, CONTINUATION, empty DATA, unknown types, and any that we
	// answer with a reset. Time earns it back, and so does each frame of a body or a reply, since
	// gRPC clients ping as data flows.
	maxAllowance       = 2000
	allowancePerSecond = 100
	allowancePerFrame  = 2
)

// limits is a connection's count against those above.
type limits struct {
	allowance int
	toppedUp  time.Time
	// resets are the streams that we reset last. What the client had sent on them is ignored.
	resets []uint32
}

// spend counts a frame that does no work for a request.
func (l *limits) spend() error {
	if l.allowance == 0 {
		now := time.Now()
		l.allowance = int(min(now.Sub(l.toppedUp).Seconds()*allowancePerSecond, maxAllowance))
		l.toppedUp = now
	}
	if l.allowance == 0 {
		return &connError{http2.ErrCodeEnhanceYourCalm, "too many frames that do no work"}
	}
	if l.allowance == maxAllowance {
		l.toppedUp = time.Now() // Time earns nothing while the allowance is full.
	}
	l.allowance--
	return nil
}

// earn counts a frame that does.
func (l *limits) earn() { l.allowance = min(l.allowance+allowancePerFrame, maxAllowance) }

func (l *limits) noteReset(id uint32) {
	if len(l.resets) == maxHandlers {
		l.resets = slices.Delete(l.resets, 0, 1)
	}
	l.resets = append(l.resets, id)
}

// forgetReset follows the client's own RST_STREAM, after which nothing more can be on its way.
func (l *limits) forgetReset(id uint32) {
	l.resets = slices.DeleteFunc(l.resets, func(reset uint32) bool { return reset == id })
}

func (l *limits) wasReset(id uint32) bool { return slices.Contains(l.resets, id) }
