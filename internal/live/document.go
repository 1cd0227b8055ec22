package live

import (
	"sync"
	"sync/atomic"
	"time"
)

// A document is one name, its state and its viewers. It outlasts the reloads that keep its name.
type document struct {
	name  string
	state atomic.Pointer[state]
	// used is set by requests, and cleared when the catalog looks for idle documents.
	used atomic.Bool

	// These are guarded by the catalog's lock.
	stage    stage
	lastUsed time.Time
	// missedAt is when a name without a version was last read for want of one.
	missedAt time.Time

	// mu guards subscriptions, and is held to replace the state.
	mu            sync.Mutex
	subscriptions []*subscription
}

// A state is all that is known of a document after one read. It never changes. The settings come
// with it, so no request can pair one entry's version with another's rules of access.
type state struct {
	feed      *feed
	version   *version  // nil before the first good one, and while withdrawn
	confirmed time.Time // when the source last had that version; without one, the start
	problem   *Problem  // nil if the last read was good
	// readAt is when the last read that gave the version began, in milliseconds since 1970.
	readAt string
	// missingSince is when the source began to say that the document is not there, or zero.
	missingSince time.Time
	// isWithdrawn is set from when that has lasted, or was announced, until there is a version again.
	isWithdrawn bool
	// firstRead is nil once there is a version or a problem. Until then it is open.
	firstRead chan struct{}
	// removed is set once the document has left the catalog. No state follows.
	removed bool
}

// A condition is what viewers are told of a document, besides its versions.
type condition uint8

const (
	fresh condition = iota
	// stale is a version that the source no longer vouches for.
	stale
	noVersion
	// missing is a name that fits a pattern, and that its source does not have.
	missing
	withdrawn
	// untold is for a viewer that has yet to hear of one.
	untold
)

func (c condition) isAbsent() bool { return c == missing || c == withdrawn }

// isKnown reports whether the document is more than a name that someone has asked for.
func (s *state) isKnown() bool { return s.version != nil || s.isWithdrawn }

// isFailing reports whether there is a problem, other than that an absent document is not there.
func (s *state) isFailing() bool {
	return s.problem != nil && (s.problem.Reason != reasonMissing || !s.condition().isAbsent())
}

func (s *state) condition() condition {
	switch {
	case s.isWithdrawn:
		return withdrawn
	case s.version != nil && s.problem == nil:
		return fresh
	case s.version != nil:
		return stale
	case s.problem != nil && s.problem.Reason == reasonMissing && s.feed.entry.pattern != nil:
		return missing
	}
	return noVersion
}

// markUsed writes only when it must, since every poll of the document comes through here.
func (d *document) markUsed() {
	if !d.used.Load() {
		d.used.Store(true)
	}
}

// awaitFirstRead returns the state once the source has answered or its timeout has passed.
func (d *document) awaitFirstRead() *state {
	for {
		s := d.state.Load()
		if s.firstRead == nil {
			return s
		}
		<-s.firstRead
	}
}

// publish stores the result of a read, unless a reload or a removal has overtaken it.
func (d *document) publish(next *state) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	current := d.state.Load()
	if current.feed != next.feed || current.removed {
		return false
	}
	d.replace(next)
	return true
}

// replace needs d.mu. A viewer subscribes before its first look, and a state is stored before any
// is woken, so no viewer misses one.
func (d *document) replace(next *state) {
	old := d.state.Swap(next)
	if old.firstRead != nil && old.firstRead != next.firstRead {
		close(old.firstRead)
	}
	isSameNews := old.version == next.version && old.condition() == next.condition() && old.firstRead == next.firstRead
	if isSameNews && old.feed == next.feed && !next.removed {
		return
	}
	for _, s := range d.subscriptions {
		s.viewer.wake()
	}
}

// remove ends the document, and reports whether it did. One that has viewers goes only by force.
func (d *document) remove(force bool) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if len(d.subscriptions) > 0 && !force {
		return false
	}
	last := *d.state.Load()
	last.removed, last.firstRead = true, nil
	d.replace(&last)
	return true
}

// subscribe fails if the document has been removed.
func (d *document) subscribe(s *subscription) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.state.Load().removed {
		return false
	}
	s.document, s.index = d, int32(len(d.subscriptions))
	d.subscriptions = append(d.subscriptions, s)
	return true
}

func (d *document) unsubscribe(s *subscription) {
	d.markUsed()
	d.mu.Lock()
	defer d.mu.Unlock()
	end := len(d.subscriptions) - 1
	moved := d.subscriptions[end]
	d.subscriptions[s.index], moved.index = moved, s.index
	d.subscriptions[end] = nil
	d.subscriptions = d.subscriptions[:end]
	s.document = nil
}

func (d *document) viewers() int {
	d.mu.Lock()
	defer d.mu.Unlock()
	return len(d.subscriptions)
}
