// Package sinktest is the conformance suite that every sink passes, and stand-ins for destinations.
package sinktest

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/testbed"
)

// SizeLimit is what a destination that is asked to be Small takes at once.
const SizeLimit = 50_000

// A Kind is one kind of sink on one kind of server.
type Kind struct {
	// New makes an empty destination. With small, it refuses anything over SizeLimit.
	New func(t *testing.T, small bool) Destination
	// Ordered sinks keep each user's events in order.
	Ordered bool
	// Once sinks store a batch once, however often it is flushed.
	Once bool
	// Refuses says that the destination can be made small.
	Refuses bool
	// Keyed sinks know a repeat by its messageId, so Once does not need an Exact policy.
	Keyed bool
	// Decodes sinks pass events through JavaScript, which keeps their values as doubles, and not their bytes.
	Decodes bool
	// Columns sinks take events apart. They are sent lines with a timestamp, a receivedAt and the source
	// "web", and Received puts each together again with the same [Values].
	Columns bool
}

// A Destination is where one test's events go.
type Destination struct {
	Open func() (sink.Sink, error)
	// Received returns all that has arrived, in order as far as there is one.
	Received func() []string
	Outage   Outage
	// Pruner is for a sink that is not its own, such as an archive.
	Pruner sink.Pruner
}

// An Outage makes a destination fail or hang.
type Outage interface {
	Cut()
	// Silence makes it hang, and Waiting reports whether a sink has come since.
	Silence()
	Waiting() bool
	Mend()
}

type trial struct {
	*testing.T
	Kind
	Destination
	sink *Driver
}

// Run tests a kind of sink against the contract of [sink.Sink].
func Run(t *testing.T, k Kind) {
	run := func(name string, small bool, test func(*trial)) {
		t.Run(name, func(t *testing.T) {
			tr := &trial{T: t, Kind: k, Destination: k.New(t, small)}
			tr.open()
			test(tr)
		})
	}
	run("each event arrives once and unchanged", false, (*trial).arrives)
	run("a check passes and sends no event", false, (*trial).checks)
	run("a destination that is down at the start loses nothing", false, (*trial).downAtStart)
	run("a destination that goes down later loses nothing", false, (*trial).downLater)
	run("a destination that hangs does not hold up a stop", false, (*trial).hangs)
	run("pruning deletes what meets every condition, and no more", false, (*trial).prunes)
	if k.Once {
		run("a batch that is repeated after a crash is stored once", false, (*trial).repeats)
	}
	if k.Refuses {
		run("only events that are too large by themselves are given up", true, (*trial).tooLarge)
	}
}

func (t *trial) open() {
	opened, err := t.Open()
	require.NoError(t, err)
	t.Cleanup(opened.Close)
	t.sink = Drive(opened)
}

func (t *trial) add(lines ...string) sink.Batch { return Add(t.sink, t.asSent(lines)...) }

func (t *trial) asSent(lines []string) []string {
	if !t.Columns {
		return lines
	}
	sent := make([]string, len(lines))
	for i, line := range lines {
		sent[i] = stamped(line)
	}
	return sent
}

// requireArrived compares ids first, since a difference between the lines themselves is unreadable.
func (t *trial) requireArrived(sent, received []string) {
	t.Helper()
	arrange := func(lines []string) (arranged []string) {
		if t.Columns {
			return slices.SortedFunc(slices.Values(lines), byMessageID)
		}
		if !t.Ordered {
			return slices.Sorted(slices.Values(lines))
		}
		users := ByUser(lines)
		for _, user := range slices.Sorted(maps.Keys(users)) {
			arranged = append(arranged, users[user]...)
		}
		return arranged
	}
	sent, received = arrange(t.asSent(sent)), arrange(received)
	require.Equal(t, testbed.MessageIDs(sent), testbed.MessageIDs(received))
	require.True(t, slices.EqualFunc(sent, received, t.same), "an event was changed on its way")
}

func byMessageID(a, b string) int {
	return strings.Compare(gjson.Get(a, "messageId").Str, gjson.Get(b, "messageId").Str)
}

func (t *trial) same(sent, received string) bool {
	if t.Decodes {
		return reflect.DeepEqual(gjson.Parse(sent).Value(), gjson.Parse(received).Value())
	}
	return sent == received || t.Columns && maps.Equal(Values(sent), Values(received))
}

func (t *trial) arrives() {
	require.Positive(t, t.sink.Policy().MaxBytes)
	odd := []string{
		`{"type":"page","anonymousId":"Zoë 🎉","messageId":"odd-1","n":12345678901234567890.10,"text":"<a>\u2028\n\\"}`,
		Event(strings.Repeat("long", 200), "odd-2", 2000),
		Event(strings.Repeat("🎉", 200), "odd-3", 2000),
		Event("user-1", "largest", event.MaxEventSize),
	}
	var sent []string
	for _, lines := range [][]string{Events(1), Events(3000), odd, Events(10)} {
		require.NoError(t, t.sink.Flush(t.Context(), t.add(lines...)))
		sent = append(sent, lines...)
	}
	t.requireArrived(sent, t.Received())
}

func (t *trial) checks() {
	require.NoError(t, t.sink.Check(t.Context()))
	require.Empty(t, t.Received())
}

func (t *trial) downAtStart() {
	t.Outage.Cut()
	t.open()
	require.Error(t, t.sink.Check(t.Context()))
	t.throughOutage(nil)
}

func (t *trial) downLater() {
	before := Events(50)
	require.NoError(t, t.sink.Flush(t.Context(), t.add(before...)))
	t.Outage.Cut()
	t.throughOutage(before)
}

func (t *trial) throughOutage(before []string) {
	during, after := Events(600), Events(50)
	batch := t.add(during...)
	for range 2 {
		RequireOutage(t.T, t.sink.Flush(t.Context(), batch))
	}
	t.Outage.Mend()
	require.NoError(t, t.sink.Flush(t.Context(), batch), "the first try after the outage must work")
	require.NoError(t, t.sink.Flush(t.Context(), t.add(after...)))
	t.requireArrived(slices.Concat(before, during, after), t.Received())
}

func (t *trial) hangs() {
	sent := Events(20)
	require.NoError(t, t.sink.Flush(t.Context(), t.add(sent[:10]...)))
	t.Outage.Silence()
	batch := t.add(sent[10:]...)
	ctx, stop := context.WithCancel(t.Context())
	result := make(chan error, 1)
	go func() {
		err := t.sink.Flush(ctx, batch)
		for err != nil && ctx.Err() == nil { // The first try may only find its old connection gone.
			err = t.sink.Flush(ctx, batch)
		}
		result <- err
	}()
	testbed.WaitFor(t, "the sink to connect", t.Outage.Waiting)
	stop()
	RequireOutage(t.T, <-result)

	t.Outage.Mend()
	require.Empty(t, Deliver(t.T, t.sink, batch))
	t.requireArrived(sent, t.Received())
}

func (t *trial) repeats() {
	require.True(t, t.Keyed || t.sink.Policy().Exact)
	sent := Events(50)
	batch := t.add(sent...)
	require.NoError(t, t.sink.Flush(t.Context(), batch))
	t.open()
	t.add(sent...)
	require.NoError(t, t.sink.Flush(t.Context(), batch))
	t.requireArrived(sent, t.Received())
}

func (t *trial) tooLarge() {
	large := []string{Event("user-1", "large-1", 3*SizeLimit), Event("user-2", "large-2", 2*SizeLimit), Event("user-1", "large-3", 2*SizeLimit)}
	// Each of these is far more than the destination takes at once.
	first, second, fits := Events(1000), Events(1000), []string{Event("user-1", "fits", SizeLimit-1000)}
	givenUp := Deliver(t.T, t.sink, t.add(slices.Concat(large[:1], first, large[1:2], fits, second, large[2:])...))
	t.requireArrived(large, givenUp)
	t.requireArrived(slices.Concat(first, fits, second), t.Received())
}
