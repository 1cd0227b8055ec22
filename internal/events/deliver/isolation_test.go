package deliver_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk/disktest"
)

func TestAnEventThatBlocksASink(t *testing.T) {
	blocked := func(t *testing.T) (*node, *destination) {
		d := newDestination("d")
		d.policy.Exact = true
		n := start(t, disktest.New(), d)
		n.add("a", "bad1", "b", "bad2", "c")
		time.Sleep(time.Hour)
		return n, d
	}

	inBubble(t, "is named and kept, and those before it count as delivered, also after a crash", func(t *testing.T) {
		n, d := blocked(t)
		for range 2 {
			status := n.status("d")
			assert.Equal(t, "id-bad1", status.BlockedBy)
			assert.Contains(t, status.LastError, `"id-bad1"`)
			assert.EqualValues(t, 4, status.Events)
			assert.InDelta(t, 1, n.metrics("d")["blocked"], 0)
			require.NoError(t, n.Await(1, time.Second))
			require.Error(t, n.Await(2, time.Second))
			assert.Equal(t, []string{"a"}, d.got())
			assert.Empty(t, n.filesUnder("/aside"))
			n = start(t, n.crash(), d)
		}
	})

	inBubble(t, "is set aside by a skip, one at a time", func(t *testing.T) {
		n, d := blocked(t)
		_, err := n.Skip(t.Context(), "d", "id-bad2")
		require.ErrorIs(t, err, deliver.ErrNotBlocked)
		for _, id := range []string{"id-bad1", "id-bad2"} {
			reply, err := n.Skip(t.Context(), "d", "")
			require.NoError(t, err)
			assert.Equal(t, id, reply.MessageID)
			assert.Contains(t, n.filesUnder(reply.File)[0], id)
		}
		assert.Equal(t, []string{"a", "b", "c"}, d.got())
		assert.Subset(t, n.metrics("d"), map[string]float64{"up": 1, "blocked": 0, "delivered_events_total": 3, "set_aside_events_total": 2})
		_, err = n.Skip(t.Context(), "d", "")
		require.ErrorIs(t, err, deliver.ErrNotBlocked)

		require.NoError(t, n.replay("d", time.Time{}))
		assert.Len(t, d.got(), 6, "what was skipped once does not block again")
	})

	inBubble(t, "stays if it cannot be set aside, and an outage skips nothing", func(t *testing.T) {
		n, d := blocked(t)
		n.failUnder("/aside")
		_, err := n.Skip(t.Context(), "d", "")
		require.ErrorContains(t, err, "cannot set aside")
		assert.Equal(t, []string{"a"}, d.got())

		d.fail(errDown)
		time.Sleep(time.Minute)
		_, err = n.Skip(t.Context(), "d", "")
		require.ErrorIs(t, err, deliver.ErrNotBlocked)
	})
}

func TestASinkWaitsWhileTheSetAsideFolderIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDestination("d")
		n := start(t, disktest.New(), d)
		n.SetMaxSetAside(4 * config.KiB)
		n.add("huge1", "huge2", "a")
		time.Sleep(time.Minute)
		assert.Empty(t, d.got())
		assert.Contains(t, n.status("d").LastError, "ingest.max_set_aside is 4 KiB")
		assert.Len(t, n.filesUnder("/aside"), 1)

		without(t, n.fs, "/aside/d/")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a"}, d.got())
		assert.Contains(t, n.filesUnder("/aside")[0], "huge2")
	})
}

func TestOneSinkCannotUseUpAnothersRoomToSetAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full, other := newDestination("full"), newDestination("other")
		n := start(t, disktest.New(), full)
		n.SetMaxSetAside(8 * config.KiB)
		n.add("huge1", "huge2")
		time.Sleep(time.Minute)

		n.reload(full, other)
		n.add("huge3", "a")
		time.Sleep(time.Minute)
		assert.Equal(t, []string{"a"}, other.got())
		assert.Len(t, n.filesUnder("/aside/other/"), 1)
		assert.Empty(t, full.got())
		assert.Contains(t, n.status("full").LastError, "/aside/full is full")
		assert.Len(t, n.filesUnder("/aside/full/"), 2)
	})
}

func TestMaxBacklog(t *testing.T) {
	const limit = 8 * config.KiB
	optional := func() *destination {
		d := newArchive("d")
		d.Required, d.MaxBacklog = false, limit
		return d
	}
	fill := func(n *node) (sent []string) {
		for i := range 600 {
			sent = append(sent, fmt.Sprint("e", i))
			n.add(sent[i])
			time.Sleep(time.Second)
			require.LessOrEqual(n.t, n.spool.Usage().UndeliveredBytes, uint64(limit))
		}
		return sent
	}

	inBubble(t, "gives up the oldest events of a sink that is down, and accounts for each", func(t *testing.T) {
		d := optional()
		d.fail(&sink.Failure{RetryAfter: 5 * time.Minute, Err: errDown})
		n := start(t, disktest.New(), d)
		began := time.Now()
		sent := fill(n)
		assert.LessOrEqual(t, d.attempted(), 3, "Retry-After still holds")
		assert.True(t, n.status("d").Failing)
		assert.NotContains(t, n.log.String(), "resumed")

		d.fail(nil)
		time.Sleep(10 * time.Minute)
		given := n.status("d").GivenUp
		require.Positive(t, given.Events)
		assert.Equal(t, sent[given.Events:], d.got())
		assert.Greater(t, len(d.got()), 30)
		assert.True(t, began.Equal(given.From))
		assert.Equal(t, time.Duration(given.Events-1)*time.Second, given.To.Sub(began))
		assert.InDelta(t, given.Events, n.metrics("d")["given_up_events_total"], 0)
		assert.Less(t, strings.Count(n.log.String(), "gave up"), 60)
	})

	inBubble(t, "gives up nothing of a sink that only gathers large batches", func(t *testing.T) {
		d := optional()
		d.policy.Linger = time.Hour
		n := start(t, disktest.New(), d)
		sent := fill(n)
		n.Drain(t.Context())
		assert.Equal(t, sent, d.got())
	})
}

func TestAnOptionalSinkThatCanStopIntakeGetsAWarning(t *testing.T) {
	assert.Empty(t, (&deliver.Config{Required: true}).Warning(config.GiB))
	assert.Empty(t, (&deliver.Config{MaxBacklog: config.MiB}).Warning(config.GiB))
	assert.Contains(t, (&deliver.Config{}).Warning(config.GiB), "no max_backlog")
	assert.Contains(t, (&deliver.Config{MaxBacklog: config.GiB}).Warning(config.GiB), "not below")
}
