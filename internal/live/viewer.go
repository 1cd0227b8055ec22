package live

import (
	"fmt"
	"sync/atomic"
	"time"
)

// lastWordsTime is how long a stream that has ended stays open, for its last event to leave.
const lastWordsTime = 250 * time.Millisecond

var heartbeat = []byte(":\n\n")

// A viewer is one client's stream, and implements route.Stream. It keeps no queue, only what the
// client has: whenever the client can take more, it is brought straight to the newest states.
type viewer struct {
	part          *Live
	credentials   *credentials
	subscriptions []subscription
	// subscribed counts those that have not been refused.
	subscribed    int
	patches       bool
	isMultiplexed bool
	hasEnded      bool
	// heartbeat is the interval that the client was last told, in milliseconds.
	heartbeat int64
	batch     batch
	// expiry ends the stream with its token.
	expiry *time.Timer

	// The rest is shared with other goroutines.

	// index is its place in the audience, whose lock guards it.
	index int
	// started is set once wakeServer and cut are.
	started         atomic.Bool
	wakeServer, cut func()
	hasExpired      atomic.Bool
	// silence counts the audience's steps since anything was sent.
	silence atomic.Int32
	// sending is what the client has yet to take all of. Whoever cuts off a laggard clears it.
	sending atomic.Pointer[message]
}

func (v *viewer) Start(wake, cut func()) {
	v.wakeServer, v.cut = wake, cut
	v.started.Store(true)
	v.scheduleExpiry()
}

// wake may do nothing before Start, since the server looks for news after that in any case.
func (v *viewer) wake() {
	if v.started.Load() {
		v.wakeServer()
	}
}

// scheduleExpiry ends the stream with the first of its tokens, even if the client is not reading.
func (v *viewer) scheduleExpiry() {
	if v.credentials.expires.IsZero() {
		return
	}
	if v.expiry != nil {
		v.expiry.Stop()
	}
	v.expiry = time.AfterFunc(time.Until(v.credentials.expires), func() {
		v.hasExpired.Store(true)
		v.wake()
		time.AfterFunc(lastWordsTime, v.cut)
	})
}

func (v *viewer) Next() []byte {
	chunk := v.news()
	if chunk == nil && !v.hasEnded && v.silence.Load() >= heartbeatSteps {
		chunk = heartbeat
	}
	if chunk != nil {
		v.silence.Store(0)
	}
	return chunk
}

func (v *viewer) news() []byte {
	if v.batch.isMidEvent() {
		return v.batch.continueEvent()
	}
	v.batch.release()
	v.sending.Store(nil)
	switch {
	case v.hasEnded:
		return nil
	case v.hasExpired.Load():
		v.hasEnded = true
		return v.part.comeBack("expired")
	case v.subscribed == 0:
		v.hasEnded = true
		time.AfterFunc(lastWordsTime, v.cut)
		return v.part.comeBack("refused")
	case v.heartbeat != v.part.audience.heartbeat.Load():
		return v.announceHeartbeat()
	case v.isMultiplexed:
		return v.nextBatch()
	}
	m, notice := v.nextOf(&v.subscriptions[0])
	if m == nil {
		return notice
	}
	v.sending.Store(m)
	return m.text
}

func (v *viewer) announceHeartbeat() []byte {
	v.heartbeat = v.part.audience.heartbeat.Load()
	if !v.isMultiplexed {
		v.subscriptions[0].told = fresh // That is what a client takes this field to mean.
	}
	return fmt.Appendf(nil, "heartbeat: %d\n\n", v.heartbeat)
}

func (v *viewer) Farewell() []byte {
	if v.batch.isMidEvent() {
		return nil // Clients discard an event that does not end.
	}
	return v.part.comeBack("shutdown")
}

func (v *viewer) Close() {
	if v.expiry != nil {
		v.expiry.Stop()
	}
	for i := range v.subscriptions {
		s := &v.subscriptions[i]
		if s.document != nil {
			s.document.unsubscribe(s)
		}
	}
	v.part.audience.leave(v)
}
