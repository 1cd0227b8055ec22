// Package deliver moves events from the spool to the sinks. Every sink has the same loop and a
// durable cursor of its own, so one that is down holds up no other.
package deliver

import (
	"context"
	"fmt"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// A Sink gathers a batch and sends it. One goroutine uses it. Making one touches no network, so
// that a destination that is down cannot stop the start.
type Sink interface {
	Policy() Policy

	// Add puts an event at the end of the pending batch. Its line lasts only until Add returns.
	Add(r Record)

	// Flush sends the pending batch, and returns nil only when the destination has all of it
	// durably. The next Add then starts a new batch.
	//
	// After an error, Flush is called again with the same Batch and no Add between, and sends what
	// has not gone through. A [*Refused] gives up one event; after any other error nothing is
	// given up. Flush limits each wait by itself, returns soon after ctx ends, and keeps
	// credentials out of its errors.
	Flush(ctx context.Context, batch Batch) error

	// Check says why Flush would fail, as far as that shows without sending an event.
	Check(ctx context.Context) error

	// Close drops anything pending, without waiting for the destination.
	Close()
}

// A Partial sink sends a batch piece by piece, and knows after a failure what is left. The rest is
// then not sent again when its settings change or the server restarts.
type Partial interface {
	// Unsent returns the Seq of each pending event, in a new slice.
	Unsent() []uint64
}

// A Record is an event on its way to a sink.
type Record struct {
	Line event.Line
	// Seq is its number in the spool, or in the input of a command.
	Seq uint64
	// Time is its receivedAt.
	Time time.Time
}

// Source is the name of the source that the event came from.
func (r Record) Source() string { return r.Line.Source() }

// A Policy is how a sink wants its batches cut.
type Policy struct {
	// MaxBytes ends a batch once its lines come to this much.
	MaxBytes int
	// Linger is how long a batch's first event waits for more.
	Linger time.Duration
	// Window, if set, keeps a batch within one such period of receivedAt. An Exact sink that has one
	// is an archive, whose place is kept twice so that even a lost cursor repeats nothing.
	Window time.Duration
	// Exact stores a batch's range before it is flushed. After a crash the same events then come
	// again as the same Batch, which a sink can know for a repeat.
	Exact bool
}

// A Batch identifies the events of one flush.
type Batch struct {
	// Name is fit for a file, and no other batch of any sink on any node has it.
	Name string
	// Time is the first event's receivedAt.
	Time time.Time
}

// Refused is Flush's error for an event that the destination will never take, such as for its size.
// The sink has dropped it from the batch, and the loop sets it aside.
type Refused struct {
	Line   event.Line
	Reason string
	// Seq is the event's. Only a [Partial] sink has to set it.
	Seq uint64
}

func (e *Refused) Error() string { return e.Reason }

// Blocked is Flush's error when the events before one have gone through, and the destination turns
// that one down by itself. It stays in the batch and is retried, unless the operator skips it.
type Blocked struct {
	Line event.Line
	Err  error
	// Drop takes the event out of the batch.
	Drop func()
}

func (e *Blocked) Error() string {
	return fmt.Sprintf("blocked by the event with messageId %.100q, which `hotpath skip` sets aside: %v", e.messageID(), e.Err)
}

func (e *Blocked) Unwrap() error { return e.Err }

func (e *Blocked) messageID() string { return gjson.GetBytes(e.Line, "messageId").String() }

// RetryLater is Flush's error when the destination has said how long to stay away.
type RetryLater struct {
	After time.Duration
	Err   error
}

func (e *RetryLater) Error() string { return e.Err.Error() }
func (e *RetryLater) Unwrap() error { return e.Err }
