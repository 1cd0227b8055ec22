package deliver_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/reload"
)

// lingering returns a destination that sits on its events for an hour.
func lingering(name string) *destination {
	d := newDestination(name)
	d.policy.Linger, d.policy.Exact = time.Hour, true
	return d
}

func TestReloadingSinks(t *testing.T) {
	inBubble(t, "a renamed sink splits the events at the reload, and an unchanged one is left alone", func(t *testing.T) {
		same, old, renamed := lingering("same"), lingering("old"), newDestination("renamed")
		n := start(t, disktest.New(), same, old)
		n.add("a")
		n.reload(renamed, same)
		n.add("b")
		assert.Equal(t, []string{"a"}, old.got())
		assert.Equal(t, []string{"b"}, renamed.got())
		assert.Empty(t, same.got())
		assert.Equal(t, 1, same.opened)

		assert.Equal(t, "renamed", n.Status()[0].Name)
		assert.Len(t, n.Status(), 2)
		assert.Len(t, n.spool.Cursors(), 2)
		assert.Empty(t, n.metrics("old"))
		assert.InDelta(t, 1, n.metrics("renamed")["delivered_events_total"], 0)
	})

	inBubble(t, "each set of settings gets the events of its own time", func(t *testing.T) {
		first := newDestination("d")
		first.takes = time.Second
		second := first.moved()
		third := second.moved()
		n := start(t, disktest.New(), first)
		n.add("a")
		n.reload(second)
		n.add("b")
		n.reload(third)
		n.add("c")
		assert.True(t, n.status("d").Changing)
		time.Sleep(time.Minute)
		assert.Equal(t, [][]string{{"a"}, {"b"}, {"c"}}, [][]string{first.got(), second.got(), third.got()})
		assert.False(t, n.status("d").Changing)
	})

	inBubble(t, "mended settings take over at once, with only what had not gone through", func(t *testing.T) {
		broken := newDestination("d")
		broken.room = 1
		n := start(t, disktest.New(), broken)
		n.add("a", "b")
		synctest.Wait()
		broken.fail(&sink.Failure{RetryAfter: time.Hour, Err: errDown})
		time.Sleep(time.Minute)
		mended := broken.moved()
		n.reload(mended)
		assert.Equal(t, []string{"b"}, mended.got())
		assert.Equal(t, []string{"a"}, broken.got())
		require.NoError(t, n.Down())
		assert.InDelta(t, 2, n.metrics("d")["delivered_events_total"], 0)
	})

	inBubble(t, "they do not wait for an attempt that hangs, nor does the sink's replay", func(t *testing.T) {
		broken := newDestination("d")
		n := start(t, disktest.New(), broken)
		n.add("a")
		broken.got()
		broken.fail(errDown)
		n.add("b")
		require.NoError(t, n.replay("d", time.Time{}))
		synctest.Wait()
		broken.set(func() { broken.hang = true })
		time.Sleep(time.Minute)
		mended := broken.moved()
		n.reload(mended)
		time.Sleep(200 * time.Millisecond)
		assert.ElementsMatch(t, []string{"a", "b"}, mended.got())
	})

	inBubble(t, "a new filter is for the events after the reload, also after a crash", func(t *testing.T) {
		d := newDestination("d")
		d.Filter.Events = []string{"a"}
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a", "b")
		d.Filter.Events = []string{"b"}
		n.reload(d)
		n.add("b", "a")
		fs := n.crash()
		d.fail(nil)
		start(t, fs, d)
		assert.Equal(t, []string{"a", "b"}, d.got())
	})

	inBubble(t, "one that is refused changes nothing", func(t *testing.T) {
		kept, dropped, added := newDestination("kept"), newDestination("dropped"), newDestination("added")
		n := start(t, disktest.New(), kept, dropped)
		before := n.filesUnder("/sinks.json")
		var change reload.Change
		require.NoError(t, n.Prepare(&change, n.targets(kept.moved(), added)))
		n.add("a")
		change.Abort()

		added.openErr = errors.New("no region")
		change = reload.Change{}
		require.ErrorContains(t, n.Prepare(&change, n.targets(added)), "sink added: no region")
		change.Abort()

		added.openErr = nil
		n.fs.SetFault(func(_, name string) error {
			return map[bool]error{true: errDown}[strings.HasPrefix(name, "/sinks.json")]
		})
		change = reload.Change{}
		require.ErrorContains(t, n.Prepare(&change, n.targets(added)), "cannot write the list of sinks")
		n.fs.SetFault(nil)
		change.Abort()

		n.add("b")
		assert.Equal(t, []string{"a", "b"}, kept.got())
		assert.Equal(t, []string{"a", "b"}, dropped.got())
		assert.Len(t, n.spool.Cursors(), 2)
		assert.Equal(t, before, n.filesUnder("/sinks.json"))
		assert.Empty(t, n.metrics("added"))
	})
}

func TestARemovedSinkThatIsDown(t *testing.T) {
	// "old" is owed a and x, of which its filter passes a. "next" has got b.
	removed := func(t *testing.T) (n *node, old, next *destination) {
		old, next = newDestination("old"), newDestination("next")
		old.Filter.Events = []string{"a", "b"}
		old.fail(errDown)
		n = openSpool(t, disktest.New())
		require.NoError(t, n.start(true, old))
		n.add("a", "x")
		n.reload(next)
		n.add("b")
		time.Sleep(time.Minute)
		status := n.status("old")
		require.True(t, status.Removed && status.Failing)
		require.EqualValues(t, 1, status.Events)
		return n, old, next
	}

	inBubble(t, "holds up only the requests from before, and ends once it is back", func(t *testing.T) {
		n, old, _ := removed(t)
		require.NoError(t, n.Down())
		require.NoError(t, n.Await(3, time.Second))
		require.ErrorContains(t, n.Await(2, time.Second), "sink old")
		old.fail(nil)
		require.NoError(t, n.Await(2, time.Minute))
		assert.Equal(t, []string{"a"}, old.got())
		assert.Len(t, n.Status(), 1)
	})

	inBubble(t, "can be forgotten, and its events never count as delivered", func(t *testing.T) {
		n, _, _ := removed(t)
		_, err := n.Forget(t.Context(), "next")
		require.ErrorIs(t, err, deliver.ErrStillConfigured)
		abandoned, err := n.Forget(t.Context(), "OLD")
		require.NoError(t, err)
		assert.EqualValues(t, 1, abandoned)
		assert.Len(t, n.Status(), 1)
		assert.Zero(t, n.spool.Usage().UndeliveredBytes)
		require.ErrorContains(t, n.Await(2, time.Second), "given up")
		require.NoError(t, n.Await(3, time.Second))
	})

	inBubble(t, "lets the server start after a crash, and gets its events when it is put back", func(t *testing.T) {
		n, old, next := removed(t)
		n = start(t, n.crash(), next)
		assert.Contains(t, n.status("old").LastError, "put it back")
		old.fail(nil)
		n.reload(next, old)
		assert.Equal(t, []string{"a", "b"}, old.got())
		assert.Equal(t, []string{"b"}, next.got())
		assert.False(t, n.status("old").Removed)
	})

	inBubble(t, "can be forgotten while the server is stopped", func(t *testing.T) {
		n, _, next := removed(t)
		n = openSpool(t, n.crash())
		abandoned, err := deliver.Forget(n.options(next), "old")
		require.NoError(t, err)
		assert.EqualValues(t, 1, abandoned)
		require.NoError(t, n.start(false, next))
		assert.Len(t, n.Status(), 1)
	})
}

func TestReloadsOutagesAndCrashesLoseAndRepeatNothing(t *testing.T) {
	for seed := range uint64(30) {
		inBubble(t, fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			d := newDestination("d")
			d.policy = sink.Policy{MaxBytes: 200, Linger: time.Second, Exact: true}
			all := []*destination{d}
			n := start(t, disktest.New(), d)
			var sent []string
			for range 80 {
				switch random.IntN(8) {
				case 0:
					d = d.moved()
					all = append(all, d)
					n.reload(d)
				case 1:
					d.set(func() { d.room = random.IntN(3) })
				case 2:
					d.set(func() { d.takes = time.Duration(random.IntN(500)) * time.Millisecond })
				case 3:
					n = start(t, n.crash(), d)
				case 4:
					time.Sleep(time.Duration(random.IntN(2000)) * time.Millisecond)
				default:
					sent = append(sent, fmt.Sprint("e", len(sent)))
					n.add(sent[len(sent)-1])
				}
			}
			d.set(func() { d.room = -1 })
			n.Drain(t.Context())
			var got []string
			for _, d := range all {
				got = slices.Concat(got, d.got())
			}
			assert.Equal(t, sent, got)
		})
	}
}

func TestHalting(t *testing.T) {
	inBubble(t, "lets a short flush finish, leaves the rest, and ends waits at once", func(t *testing.T) {
		quick, hung, idle := newDestination("quick"), newDestination("hung"), lingering("idle")
		quick.takes, hung.hang = 100*time.Millisecond, true
		n := start(t, disktest.New(), quick, hung, idle)
		n.add("a")
		synctest.Wait()
		n.add("b")
		began := time.Now()
		go func() {
			assert.ErrorContains(t, n.Await(2, time.Hour), "delivery stopped")
			assert.Zero(t, time.Since(began))
		}()
		require.NoError(t, n.Halt())
		assert.Equal(t, 200*time.Millisecond, time.Since(began))
		assert.Equal(t, []string{"a"}, quick.got())
		assert.Empty(t, idle.got())
		assert.Empty(t, n.metrics("quick"))

		hung.hang = false
		require.NoError(t, n.start(false, quick, hung, idle))
		n.Drain(t.Context())
		for _, d := range []*destination{quick, hung, idle} {
			assert.Equal(t, []string{"a", "b"}, d.got(), d.Name)
		}
	})
}
