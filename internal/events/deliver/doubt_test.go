package deliver_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk/disktest"
)

// addByUsers adds events called name-0, name-1 and so on, from that many users in turn.
func (n *node) addByUsers(name string, events, users int) (names []string) {
	require.NoError(n.t, n.spool.Append(func(g *spool.Group) {
		for i := range events {
			names = append(names, fmt.Sprint(name, "-", i))
			g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: fmt.Appendf(nil, `{"event":%q,"userId":"%s-%d"}`, names[i], name, i%users)})
		}
	}))
	return names
}

func TestManyRefusalsInARow(t *testing.T) {
	doubting := func() *destination {
		d := newDestination("d")
		d.policy.DoubtsRefusals, d.policy.MaxBytes, d.policy.RequestEvents = true, 2000, 1
		return d
	}

	inBubble(t, "are an outage while nothing goes through, and the rest wait for mended settings", func(t *testing.T) {
		wrong := doubting()
		n := start(t, disktest.New(), wrong)
		sent := n.addByUsers("huge", 300, 50)
		time.Sleep(5 * time.Minute)
		status := n.status("d")
		assert.True(t, status.Failing)
		assert.Contains(t, status.LastError, "a setting may be wrong")
		assert.Contains(t, status.LastError, "over 1 MB")
		assert.Len(t, n.filesUnder("/aside"), 100)

		mended := wrong.moved()
		mended.takesAll = true
		n.reload(mended)
		assert.Equal(t, sent[100:], mended.got())
	})

	inBubble(t, "do not hold up a user whose first event the sink has no use for", func(t *testing.T) {
		d := doubting()
		n := start(t, disktest.New(), d)
		n.addByUsers("huge", 200, 1)
		time.Sleep(10 * time.Second)
		require.NoError(t, n.spool.Append(func(g *spool.Group) {
			for _, name := range []string{"unwanted", "wanted"} {
				g.Add(spool.Record{Time: time.Now().UnixMilli(), Data: fmt.Appendf(nil, `{"event":%q,"userId":"ann"}`, name)})
			}
		}))
		time.Sleep(10 * time.Second)
		assert.Equal(t, []string{"wanted"}, d.got())
		assert.Subset(t, n.metrics("d"), map[string]float64{"set_aside_events_total": 200, "delivered_events_total": 1, "backlog_events": 0})
	})

	for _, strangers := range []int{1, 400} {
		inBubble(t, fmt.Sprint("do not hold up other users, far behind those of ", strangers), func(t *testing.T) {
			d := doubting()
			n := start(t, disktest.New(), d)
			n.addByUsers("huge", 400, strangers)
			time.Sleep(10 * time.Second)
			require.True(t, n.status("d").Failing)

			honest := n.addByUsers("honest", 5, 1)
			time.Sleep(10 * time.Second)
			assert.Equal(t, honest, d.got(), "each once, and in order")
			assert.False(t, n.status("d").Failing)
			assert.Subset(t, n.metrics("d"), map[string]float64{"set_aside_events_total": 400, "delivered_events_total": 5, "backlog_events": 0})
		})
	}
}

func TestASlowSinkIsWellAgainBeforeItsBatchEndsAndACrashRepeatsLittle(t *testing.T) {
	inBubble(t, "one event a second", func(t *testing.T) {
		d := slow(t)
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		sent := n.addByUsers("e", 100, 1)
		time.Sleep(10 * time.Second)
		require.True(t, n.status("d").Failing)
		d.fail(nil)
		time.Sleep(30 * time.Second)
		assert.False(t, n.status("d").Failing)

		start(t, n.crash(), d)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, sent, d.got())
	})
}
