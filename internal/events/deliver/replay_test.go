package deliver_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/disk/disktest"
)

func TestReplay(t *testing.T) {
	delivered := func(t *testing.T) (n *node, d *destination, middle time.Time) {
		d = newDestination("d")
		n = start(t, disktest.New(), d)
		n.add("a")
		time.Sleep(time.Minute)
		middle = time.Now()
		n.add("b", "c")
		time.Sleep(time.Minute)
		return n, d, middle
	}

	inBubble(t, "repeats events from a time on, under new names, and ends", func(t *testing.T) {
		n, d, middle := delivered(t)
		for range 2 {
			require.NoError(t, n.replay("d", middle))
			d.got()
		}
		assert.Equal(t, []string{"a", "b", "c", "b", "c", "b", "c"}, d.got())
		assert.Len(t, slices.Compact(d.names), 4)
		assert.Nil(t, n.Status()[0].Replay)
		assert.Len(t, n.spool.Cursors(), 1)
		assert.ErrorIs(t, n.replay("e", middle), deliver.ErrUnknownSink)
	})

	inBubble(t, "goes on after a restart", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.NoError(t, n.replay("d", middle))
		assert.ErrorIs(t, n.replay("d", middle), deliver.ErrReplayRunning)
		fs := n.crash()
		d.fail(nil)
		start(t, fs, d)
		assert.Equal(t, []string{"a", "b", "c", "b", "c"}, d.got())
	})

	inBubble(t, "can be cancelled", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.NoError(t, n.replay("d", middle))
		require.NoError(t, n.CancelReplay(t.Context(), "d"))
		d.fail(nil)
		start(t, n.crash(), d)
		assert.Equal(t, []string{"a", "b", "c"}, d.got())
	})
}
