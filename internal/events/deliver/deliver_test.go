package deliver_test

import (
	"context"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk/disktest"
)

func TestDelivery(t *testing.T) {
	inBubble(t, "a sink that is down holds up no other, and resumes within seconds", func(t *testing.T) {
		up, down := newDestination("up"), newDestination("down")
		down.fail(errDown)
		n := start(t, disktest.New(), up, down)
		began := time.Now()
		n.add("a", "b")
		time.Sleep(time.Hour)
		n.add("c")
		assert.Equal(t, []string{"a", "b", "c"}, up.got())
		assert.InDelta(t, 1200, down.attempted(), 100, "backoff averages three seconds")
		status := n.Status()[1]
		assert.True(t, status.Failing)
		assert.EqualValues(t, 3, status.Events)
		assert.True(t, began.Equal(status.OldestWaiting))
		assert.Equal(t, errDown.Error(), status.LastError)

		down.fail(nil)
		time.Sleep(4 * time.Second)
		assert.Equal(t, []string{"a", "b", "c"}, down.got())
		assert.Equal(t, deliver.Backlog{LastError: errDown.Error(), LastErrorTime: n.Status()[1].LastErrorTime, Errors: n.Status()[1].Errors}, n.Status()[1].Backlog)
	})

	inBubble(t, "a destination's request to stay away is obeyed", func(t *testing.T) {
		d := newDestination("d")
		d.fail(&sink.Failure{RetryAfter: time.Minute, Err: errDown})
		start(t, disktest.New(), d).add("a")
		time.Sleep(59 * time.Second)
		d.fail(nil)
		assert.Empty(t, d.got())
		time.Sleep(time.Second)
		assert.Len(t, d.got(), 1)
	})

	inBubble(t, "a batch ends by age and by size, and not with the hour", func(t *testing.T) {
		d := newDestination("d")
		d.policy = sink.Policy{MaxBytes: 120, Linger: 8 * time.Second}
		n := start(t, disktest.New(), d)
		n.add("a")
		time.Sleep(7 * time.Second)
		n.add("b")
		assert.Empty(t, d.got())
		time.Sleep(time.Hour - 8*time.Second)
		n.add("c", "d", "e", "f")
		time.Sleep(time.Second)
		n.add("g")
		n.Stop(t.Context())
		assert.Equal(t, [][]string{{"a", "b"}, {"c", "d", "e"}, {"f", "g"}}, d.batches)
	})

	inBubble(t, "events that another node received long ago still wait for their batch", func(t *testing.T) {
		d := newDestination("d")
		d.policy.Linger = 8 * time.Second
		n := start(t, disktest.New(), d)
		time.Sleep(time.Minute)
		for range 10 {
			old := spool.Record{Time: time.Now().Add(-time.Hour).UnixMilli(), Data: []byte(`{"event":"old"}`)}
			require.NoError(t, n.spool.Append(func(g *spool.Group) { g.Add(old) }))
			time.Sleep(1500 * time.Millisecond)
		}
		time.Sleep(time.Minute)
		require.Len(t, d.batches, 2)
		assert.Len(t, d.batches[0], 6)
	})

	inBubble(t, "a filter passes events over, and the cursor still moves", func(t *testing.T) {
		d := newDestination("d")
		d.Filter.Events = []string{"b"}
		n := start(t, disktest.New(), d)
		n.add("a", "b")
		n.add("c")
		time.Sleep(time.Second)
		assert.Equal(t, []string{"b"}, d.got())
		assert.Zero(t, n.spool.Usage().UndeliveredBytes)
	})

	inBubble(t, "an event that is too large is set aside durably before the rest go on", func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.failUnder("/aside")
		n.add("a", "huge", "b")
		assert.Empty(t, d.got())

		n.fs.SetFault(nil)
		time.Sleep(time.Second)
		assert.Equal(t, []string{"a", "b"}, d.got())
		var kept []string
		for name, content := range n.crash().Files() {
			if strings.HasPrefix(name, "/aside/d/") {
				kept = append(kept, string(content))
			}
		}
		assert.Equal(t, []string{`{"version":1,"sink":"d","reason":"over 1 MB","event":{"type":"track","event":"huge","messageId":"id-huge"}}` + "\n"}, kept)
	})

	inBubble(t, "an exact sink gets the same batch again after a crash", func(t *testing.T) {
		d := newDestination("d")
		d.policy.Exact = true
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a", "b")
		synctest.Wait()
		n.add("c")
		fs := n.crash()

		d.policy.MaxBytes = 1
		d.fail(nil)
		start(t, fs, d)
		d.got()
		assert.Equal(t, [][]string{{"a", "b"}, {"c"}}, d.batches)
		assert.Len(t, slices.Compact(d.names), 2)
	})
}

func TestStopping(t *testing.T) {
	inBubble(t, "gives up on a failing sink early, and the next start delivers", func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.add("a")
		d.got()
		d.fail(errDown)
		n.add("b")
		began := time.Now()
		n.Stop(t.Context())
		assert.Equal(t, 5*time.Second, time.Since(began))

		d.fail(nil)
		start(t, n.crash(), d)
		assert.Equal(t, []string{"a", "b"}, d.got())
	})

	inBubble(t, "leaves a hung sink at the deadline", func(t *testing.T) {
		d := newDestination("d")
		d.hang = true
		n := start(t, disktest.New(), d)
		n.add("a")
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		n.Stop(ctx)
		assert.EqualValues(t, 1, n.Status()[0].Events)
	})

	inBubble(t, "a drain outlasts an outage", func(t *testing.T) {
		d := newDestination("d")
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a")
		time.AfterFunc(time.Minute, func() { d.fail(nil) })
		n.Drain(t.Context())
		assert.Equal(t, []string{"a"}, d.got())
	})
}

func TestAwaitWaitsForRequiredSinksOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		required, optional := newDestination("required"), newDestination("optional")
		required.policy.Linger, optional.Required = time.Hour, false
		optional.fail(errDown)
		n := openSpool(t, disktest.New())
		require.NoError(t, n.start(true, required, optional))
		n.add("a")
		require.NoError(t, n.Await(1, time.Second))
		require.NoError(t, n.Down())
		assert.Equal(t, []string{"a"}, required.got())

		required.fail(errDown)
		n.add("b")
		require.ErrorContains(t, n.Await(2, 5*time.Second), "sink required")
		require.ErrorContains(t, n.Down(), "sink required")
		required.fail(nil)
		require.NoError(t, n.Await(2, 5*time.Second))
		require.NoError(t, n.Down())
	})
}

func TestChangingSinks(t *testing.T) {
	// behind returns a spool in which the sink "old" has got "a" and not "b".
	behind := func(t *testing.T) *node {
		old := newDestination("old")
		n := start(t, disktest.New(), old)
		n.add("a")
		time.Sleep(time.Second)
		old.fail(errDown)
		n.add("b")
		return openSpool(t, n.crash())
	}

	inBubble(t, "a new sink starts at the oldest undelivered event", func(t *testing.T) {
		added := newDestination("added")
		require.NoError(t, behind(t).start(false, newDestination("OLD"), added))
		assert.Equal(t, []string{"b"}, added.got())
	})

	inBubble(t, "removing one with a backlog stops the start until it is forgotten", func(t *testing.T) {
		n, renamed := behind(t), newDestination("renamed")
		require.ErrorContains(t, n.start(false, renamed), "1 events wait for it; put it back, or run `hotpath forget --sink old`")
		_, err := deliver.Forget(n.options(newDestination("old")), "old")
		require.ErrorContains(t, err, "still configured")

		abandoned, err := deliver.Forget(n.options(renamed), "old")
		require.NoError(t, err)
		assert.EqualValues(t, 1, abandoned)
		require.NoError(t, n.start(false, renamed))
		assert.Equal(t, []string{"b"}, renamed.got())
	})
}
