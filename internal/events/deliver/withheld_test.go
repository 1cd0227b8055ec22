package deliver_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk/disktest"
)

func TestAWithheldEventIsCountedOnce(t *testing.T) {
	inBubble(t, "though its batch is read again, and replayed", func(t *testing.T) {
		began, old := time.Now(), newDestination("d")
		old.traits.Destination = true
		old.fail(errors.New("down"))
		n := start(t, disktest.New(), old)
		require.NoError(t, n.spool.Append(func(g *spool.Group) {
			for _, line := range []string{`{"event":"a","integrations":{"d":false}}`, `{"event":"b"}`} {
				g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: []byte(line)})
			}
		}))
		time.Sleep(10 * time.Second)
		next := old.moved()
		n.reload(next)
		time.Sleep(time.Minute)
		require.NoError(t, n.replay("d", began))
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"b", "b"}, next.got())
		assert.InDelta(t, 1, n.metrics("d")["withheld_events_total"], 0)
	})
}
