package deliver_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/disk/disktest"
	"hotpath/internal/platform/health"
)

func TestABacklogHasOnlyWhatTheSinkWillGet(t *testing.T) {
	inBubble(t, "the filter's leavings are not counted, as the sink moves on", func(t *testing.T) {
		d := newDestination("d")
		d.Filter.Events, d.policy.MaxBytes, d.room = []string{"wanted"}, 1, 0
		n := start(t, disktest.New(), d)
		n.add(slices.Repeat([]string{"other", "other", "wanted"}, 100)...)
		for _, left := range []uint64{100, 70, 40, 10} {
			assert.Equal(t, left, n.status("d").Events)
			assert.Zero(t, n.status("d").Unchecked)
			d.set(func() { d.room = 30 })
			time.Sleep(time.Minute)
		}
		assert.Len(t, d.got(), 100)
	})

	inBubble(t, "nor is what a step discards", func(t *testing.T) {
		d := withSteps(t, newDestination("d"), `[{if: {$.event: b}, discard: true}]`)
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.put(storedLine("a"), storedLine("b"), storedLine("c"))
		assert.EqualValues(t, 2, n.status("d").Events)
	})
}

func TestASinkThatWorksTooSlowlyIsFoundToFallBehind(t *testing.T) {
	inBubble(t, "until it catches up", func(t *testing.T) {
		d := newDestination("d")
		d.policy.MaxBytes, d.takes = 1, time.Second
		n := start(t, disktest.New(), d)
		monitor := health.NewMonitor(func() []health.Part { return []health.Part{{Name: "ingest", Assess: n.Assess}} })
		state := func() string { return new(monitor.Report()).StateOf("d") }
		n.add("first")
		time.Sleep(2 * time.Second)
		for second := range 15 {
			if second < 10 {
				assert.Empty(t, state())
			}
			n.add(slices.Repeat([]string{"e"}, 20)...)
			time.Sleep(time.Second)
		}
		assert.Equal(t, "falling behind", state())
		d.set(func() { d.takes = 0 })
		time.Sleep(2 * time.Second)
		assert.Empty(t, state())
	})
}

func TestASinksLastErrorsAreKept(t *testing.T) {
	inBubble(t, "each that differs, up to ten", func(t *testing.T) {
		d := newDestination("d")
		d.fail(errDown)
		n := start(t, disktest.New(), d)
		n.add("a")
		for i := range 12 {
			d.fail(fmt.Errorf("error %d", i))
			time.Sleep(5 * time.Minute)
		}
		past := n.status("d").Errors
		require.Len(t, past, 10)
		assert.Contains(t, past[0].Message, "error 11")
		assert.False(t, slices.ContainsFunc(past, func(e deliver.PastError) bool { return e.Count < 2 }))
	})
}
