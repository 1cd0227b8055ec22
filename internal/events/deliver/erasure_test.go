package deliver_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk/disktest"
)

func TestAnErasureReachesTheBatchInHandJoinedBlocksAndReplays(t *testing.T) {
	inBubble(t, "archive", func(t *testing.T) {
		n, got := openSpool(t, disktest.New()), new(shelf)
		list, err := erased.Open(n.fs, "/data")
		require.NoError(t, err)
		o := n.options()
		o.Erased = list
		o.Sinks = []deliver.Config{{Name: "archive", BackEnd: got.backEnd(t, true)}}
		n.Service, err = deliver.Start(o)
		require.NoError(t, err)
		defer n.Stop(t.Context())
		add := func(receivedAt time.Time, users ...string) {
			require.NoError(t, n.spool.Append(func(g *spool.Group) {
				for i := range 400 {
					g.Add(spool.Record{Time: receivedAt.UnixMilli(), Data: fmt.Appendf(nil, `{"userId":%q,"pad":"%01000d"}`, users[i%len(users)], i)})
				}
			}))
		}
		settle := func() (lines []string, joined int) {
			time.Sleep(time.Minute)
			got.mu.Lock()
			defer got.mu.Unlock()
			return slices.Concat(got.lines...), got.joined
		}

		began := time.Now()
		add(began, "ann", "bob")
		time.Sleep(500 * time.Millisecond) // The sink has them, and lingers.
		change := list.List().NewChange(time.Now(), func(id string) []string { return []string{id} })
		change.Erase(erased.User, "ann")
		require.NoError(t, list.Merge(change.List()))
		require.Empty(t, n.AwaitErasure(t.Context()))
		add(began, "ann", "bob") // a request that was under way
		settle()
		require.NoError(t, n.replay("archive", began))
		lines, joined := settle()
		assert.Len(t, lines, 800)
		assert.NotContains(t, strings.Join(lines, ""), "ann")
		assert.Zero(t, joined)

		add(time.Now(), "bob")
		lines, joined = settle()
		assert.Len(t, lines, 1200)
		assert.NotZero(t, joined, "intake has checked these")

		// A sink's copy of the list brings a lift unannounced, while the worker waits for events.
		change = list.List().NewChange(time.Now(), func(id string) []string { return []string{id} })
		change.Lift(erased.User, "ann")
		require.NoError(t, list.Merge(change.List()))
		require.NoError(t, n.spool.Append(func(g *spool.Group) {
			g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: []byte(`{"userId":"ann"}`)})
		}))
		lines, _ = settle()
		assert.Len(t, lines, 1201)
	})
}
