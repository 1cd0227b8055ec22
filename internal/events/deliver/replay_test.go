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

	inBubble(t, "stops before its end time", func(t *testing.T) {
		n, d, middle := delivered(t)
		_, err := n.Replay(t.Context(), "d", deliver.ReplayRequest{Until: middle})
		require.NoError(t, err)
		assert.Equal(t, []string{"a", "b", "c", "a"}, d.got())
	})

	inBubble(t, "that cannot open its sink holds nothing in the spool", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.set(func() { d.openErr = errDown })
		require.ErrorIs(t, n.replay("d", middle), errDown)
		assert.Len(t, n.spool.Cursors(), 1)
		assert.Zero(t, n.spool.Usage().UndeliveredBytes)
	})

	inBubble(t, "that is stuck shows in the metrics", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.NoError(t, n.replay("d", middle))
		time.Sleep(time.Hour)
		assert.Subset(t, n.metrics("d"), map[string]float64{"up": 1, "replay_up": 0, "replay_stalled_seconds": 3600})
		assert.Positive(t, n.metrics("d")["replay_backlog_events"])
		d.fail(nil)
		time.Sleep(time.Minute)
		assert.Subset(t, n.metrics("d"), map[string]float64{"replay_up": 1, "replay_stalled_seconds": 0, "replay_backlog_events": 0})
	})

	inBubble(t, "that has lost its cursor says so, once", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.NoError(t, n.replay("d", middle))
		n = start(t, without(t, n.crash(), "+replay"), d)
		assert.Contains(t, n.log.String(), "a replay cannot go on")
		assert.InDelta(t, 1, n.metrics("d")["failed_replays_total"], 0)
		assert.Empty(t, start(t, n.crash(), d).log.String())
	})

	inBubble(t, "that misses events is not called complete", func(t *testing.T) {
		n, d, middle := delivered(t)
		d.fail(errDown)
		require.NoError(t, n.replay("d", middle))
		fs := without(t, n.crash(), ".seg")
		d.fail(nil)
		n = start(t, fs, d)
		time.Sleep(time.Minute)
		assert.InDelta(t, 1, n.metrics("d")["failed_replays_total"], 0)
		assert.NotContains(t, n.log.String(), "the replay is complete")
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
