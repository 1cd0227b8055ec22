// Package sink is the contract between delivery and its back ends. A back end encodes events and
// sends them. Cutting batches into requests, retrying, and finding the event that a destination
// refuses are the sender's work, in package deliver/send.
package sink

import (
	"context"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/health"
	"hotpath/internal/platform/jsongz"
)

// A Sink sends requests to one destination. Making one touches no network, so that a destination
// that is down cannot stop the start. One goroutine uses it, unless its [Policy] has lanes.
type Sink interface {
	// Policy never changes, and any goroutine may ask for it.
	Policy() Policy

	// Send returns nil only when the destination has all of the request durably. Any error but a
	// [*Failure] or a [*Partial] is an outage, in which nothing went through. Send limits each wait by itself,
	// returns soon after ctx ends, and keeps credentials out of its errors.
	Send(ctx context.Context, r Request) error

	// Check says why Send would fail, as far as that shows without sending an event. If too little
	// does, its error is [Untested].
	Check(ctx context.Context) error

	// Close does not wait for the destination.
	Close()
}

// A Gatherer is a sink that encodes its events as they come, and reports on a batch only as a whole.
// Its requests have no records. After an error, Send is called again with no Add between.
type Gatherer interface {
	// Add puts an event at the end of the batch. Its line lasts only until Add returns.
	Add(r Record)
}

// A Holder is a [Gatherer] whose memory depends on what its events say, and not only on their size.
type Holder interface {
	// IsFull ends the batch early. A batch that is repeated keeps its range, whatever this says.
	IsFull() bool
}

// A Joiner is a [Gatherer] that can take lines as the spool has compressed them.
type Joiner interface {
	// Join is Add for all the lines of a part, which lasts only until Join returns. They were received
	// from earliest to latest. It returns false, and takes none, if they do not belong together.
	Join(lines jsongz.Part, earliest, latest int64) bool
}

// A Chooser is a sink whose own settings withhold some events, as its [Partial] errors say.
type Chooser interface {
	// Wanted returns the other records, and sends nothing.
	Wanted(ctx context.Context, records []Record) ([]Record, error)
}

// A Stretcher is a sink that may want a batch to wait longer than its [Policy.Linger], as to keep within a quota.
type Stretcher interface {
	// Linger is how long for now. Any goroutine may ask.
	Linger() time.Duration
}

// LingerOf is how long a sink's batches wait for now.
func LingerOf(s Sink) time.Duration {
	if stretcher, ok := s.(Stretcher); ok {
		return stretcher.Linger()
	}
	return s.Policy().Linger
}

// An Assessor is a sink that has findings of its own. Any goroutine may call it.
type Assessor interface {
	Assess(a *health.Assessment)
}

// A Deduplicator is a sink that leaves out events which its destination has already, and can count them.
type Deduplicator interface {
	// Duplicates counts those among the events that have gone through. It is called between requests.
	Duplicates() int
}

// A Policy is how a sink wants its batches cut and sent.
type Policy struct {
	// MaxBytes ends a batch once its lines come to this much.
	MaxBytes int
	// Linger is how long a batch's first event waits for more.
	Linger time.Duration
	// Rationed is for a destination that takes only so many batches a day. An import makes them larger.
	Rationed bool
	// Exact stores a batch's range before it is sent. After a crash the same events then come
	// again as the same Batch, which a sink can know for a repeat.
	Exact bool

	// RequestBytes and RequestEvents, if set, limit a request. The bytes are those of its lines, with
	// one more between each two. An event that is over the limit makes a request by itself.
	RequestBytes, RequestEvents int
	// Lanes is how many requests may be out at once, if more than one. A user's events all take the
	// same lane, which keeps their order.
	Lanes int
	// UsesAllLanes does so even for a batch that would fit in fewer requests.
	UsesAllLanes bool
	// BusyPatience is how long a destination may be [Busy] and take nothing before that is an outage.
	BusyPatience time.Duration
	// DoubtsRefusals is for a destination that a wrong setting can make find every event [Invalid].
	// After many in a row, none is set aside until it has taken another.
	DoubtsRefusals bool
}

// A Record is an event on its way to a sink.
type Record struct {
	Line event.Line
	// Seq is its number in the spool, or in the input of a command.
	Seq uint64
	// ReceivedAt is in Unix milliseconds. Records need not come in its order.
	ReceivedAt int64
}

// A Batch identifies events that are delivered together.
type Batch struct {
	// Name is fit for a file, and no other batch of any sink on any node has it.
	Name string
	// Time is the first event's receivedAt.
	Time time.Time
}

// A Request is part of a batch.
type Request struct {
	Batch Batch
	// Records last until Send returns, and are not to be changed.
	Records []Record
	// ListVersion is that of the destination's list of erased ids, under which the events were chosen.
	// See [ListStore.Deadline].
	ListVersion string
}
