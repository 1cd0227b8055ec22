package sinktest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/testbed"
)

// Options open a sink that has no metrics.
var Options = sink.OpenOptions{Counter: sink.Unregistered}

// A Driver runs a sink under the real sender, one attempt at a time.
type Driver struct {
	sink.Sink
	// Eraser is the sink, if it is one.
	sink.Eraser
	sender *send.Sender
	once   oneAttempt
}

// Drive wraps a sink.
func Drive(s sink.Sink) *Driver {
	eraser, _ := s.(sink.Eraser)
	return &Driver{Sink: s, Eraser: eraser, sender: send.New(s)}
}

// Refused is Flush's error for an event that the sender has given up.
type Refused struct {
	Line   event.Line
	Reason string
}

func (r *Refused) Error() string { return r.Reason }

// Add adds lines as delivery does, from a buffer that it then overwrites, and names the batch.
func Add(d *Driver, lines ...string) sink.Batch {
	return AddReceived(d, time.Unix(1_800_000_000, 0).UTC(), lines)
}

// AddReceived is Add for events that were received at a given time.
func AddReceived(d *Driver, received time.Time, lines []string) sink.Batch {
	var buffer []byte
	for i, line := range lines {
		buffer = append(buffer[:0], line...)
		d.sender.Add(sink.Record{Line: buffer, Seq: uint64(i), ReceivedAt: received.UnixMilli()})
		clear(buffer)
	}
	return sink.Batch{Name: fmt.Sprint(time.Now().UnixNano(), "-", rand.Text()), Time: received}
}

// Flush sends until the batch is through, an attempt fails, or an event is [*Refused].
func (d *Driver) Flush(ctx context.Context, batch sink.Batch) error {
	err := d.sender.Deliver(ctx, batch, &d.once)
	if len(d.once.refusals) > 0 { // Several lanes may each have had one.
		err, d.once.refusals = d.once.refusals[0], d.once.refusals[1:]
	}
	return err
}

// Unsent returns the Seq of each pending event.
func (d *Driver) Unsent() []uint64 {
	seqs, _ := d.sender.Unsent()
	return seqs
}

// Skip leaves out the event that blocks the sink.
func (d *Driver) Skip(b *send.Blocked) { d.sender.Skip(b.Seq) }

type oneAttempt struct{ refusals []error }

func (o *oneAttempt) Proceed() error                         { return errors.Join(o.refusals...) }
func (*oneAttempt) Sent(int)                                 {}
func (*oneAttempt) Withheld(int)                             {}
func (*oneAttempt) Skips(*send.Blocked) bool                 { return false }
func (*oneAttempt) Pause(cause error, _ time.Duration) error { return cause }

func (o *oneAttempt) SetAside(r sink.Record, reason string) error {
	o.refusals = append(o.refusals, &Refused{slices.Clone(r.Line), reason})
	return nil
}

// Deliver flushes until that succeeds, and returns the lines that were given up.
func Deliver(t *testing.T, d *Driver, batch sink.Batch) (givenUp []string) {
	t.Helper()
	testbed.WaitFor(t, "the batch to be delivered", func() bool {
		err := d.Flush(context.Background(), batch)
		if refused, ok := errors.AsType[*Refused](err); ok {
			require.NotEmpty(t, refused.Reason)
			givenUp = append(givenUp, string(refused.Line))
		} else if err != nil {
			t.Logf("flush: %v", err)
		}
		return err == nil
	})
	return givenUp
}

// RequireOutage requires an error that gives nothing up.
func RequireOutage(t *testing.T, err error) {
	t.Helper()
	require.Error(t, err)
	require.NotErrorAs(t, err, new(*Refused))
}
