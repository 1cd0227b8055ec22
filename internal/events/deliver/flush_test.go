package deliver_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/disk/disktest"
)

func TestAFlushReturnsOnlyOnceTheSinkHasTheEvents(t *testing.T) {
	inBubble(t, "", func(t *testing.T) {
		d := newDestination("lake")
		d.policy.Linger = time.Hour
		n := start(t, disktest.New(), d)
		n.add("a")
		require.NoError(t, n.Flush(t.Context(), "lake"))
		n.add("b")
		assert.Equal(t, []string{"a"}, d.got(), "later events linger as before")

		d.fail(errDown)
		assert.ErrorContains(t, n.Flush(t.Context(), "lake"), "behind")
	})
}

// A holdingBackEnd opens sinks that are full at that many events.
type holdingBackEnd struct {
	sink.BackEnd
	room int
}

func (b holdingBackEnd) Open(ctx context.Context, o sink.OpenOptions) (sink.Sink, error) {
	opened, err := b.BackEnd.Open(ctx, o)
	return &holdingSink{Sink: opened, room: b.room}, err
}

type holdingSink struct {
	sink.Sink
	room int
	held []sink.Record
}

func (s *holdingSink) Add(r sink.Record) {
	s.held = append(s.held, sink.Record{Line: slices.Clone(r.Line)})
}
func (s *holdingSink) IsFull() bool { return len(s.held) >= s.room }

func (s *holdingSink) Send(ctx context.Context, r sink.Request) error {
	r.Records = s.held
	err := s.Sink.Send(ctx, r)
	if err == nil {
		s.held = nil
	}
	return err
}

func TestABatchThatItsSinkEndedIsTheSameAfterACrash(t *testing.T) {
	for name, c := range map[string]struct {
		room int
		want [][]string
	}{
		"less room": {1, [][]string{{"a", "b"}, {"c"}, {"d"}}},
		"more room": {9, [][]string{{"a", "b"}, {"c", "d"}}},
	} {
		inBubble(t, name, func(t *testing.T) {
			d := newDestination("lake")
			d.policy.Exact = true
			startHolding := func(fs *disktest.FS, room int) *node {
				n := openSpool(t, fs)
				o := n.options(d)
				o.Sinks[0].BackEnd = holdingBackEnd{o.Sinks[0].BackEnd, room}
				var err error
				n.Service, err = deliver.Start(o)
				require.NoError(t, err)
				t.Cleanup(func() { n.Stop(t.Context()) })
				return n
			}
			d.fail(errDown)
			n := startHolding(disktest.New(), 2)
			n.add("a", "b", "c", "d")
			fs := n.crash()
			require.Equal(t, 1, d.attempted())

			d.fail(nil)
			startHolding(fs, c.room)
			d.got()
			assert.Equal(t, c.want, d.batches)
			assert.Equal(t, d.names[0], d.names[1])
		})
	}
}
