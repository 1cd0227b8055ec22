package inputs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"hotpath/internal/testbed"
)

func TestAnOffsetWaitsForEveryRequiredSinkEvenAsARepeat(t *testing.T) {
	r := newRig(t, 1)
	hook, mend := startHook(t)
	optional, _ := startHook(t)
	h := testbed.StartHotpath(t, r.settings("", soon, "{"+hook+"}, {required: false, "+strings.Replace(optional, "hook", "spare", 1)+"}", ""))
	ids := r.writeTracks("a", 20)
	await(t, h, "lag_records", 20)
	h.WaitFor("the archive", func() bool { return len(r.ids()) == 20 })

	h.Kill()
	h.Start()
	await(t, h, "read_records", 20)
	assert.EqualValues(t, 20, h.Metric(`hotpath_ingest_events_total{outcome="duplicate"`))
	h.WaitFor("some commits' time", func() bool { return h.Metric(`hotpath_sink_failures_total{sink="hook"`) >= 5 })
	assert.Zero(t, r.Committed("hotpath"))
	assert.EqualValues(t, 20, h.Metric("hotpath_input_lag_records"))

	mend()
	r.awaitCommitted(h)
	await(t, h, "lag_records", 0)
	assert.Equal(t, ids, r.ids())
}

func TestLoadersComeAndGoAndTheArchiveHasEachEventOnce(t *testing.T) {
	r := newRig(t, 4)
	settings := r.settings("session_timeout: 3s", never, "", "")
	first := testbed.StartHotpath(t, settings)
	ids := r.writeTracks("a", 200)
	await(t, first, "read_records", 200)

	second := testbed.StartHotpath(t, settings)
	await(t, second, "partitions.#", 2)
	ids = append(ids, r.writeTracks("b", 200)...)
	first.WaitFor("both to have read", func() bool {
		return first.Metric("hotpath_input_read_records_total")+second.Metric("hotpath_input_read_records_total") == 400
	})
	require.Zero(t, first.Stop())
	await(t, second, "partitions.#", 4)

	second.Kill() // Its disk is gone, with all that it had read.
	third := testbed.StartHotpath(t, r.settings("session_timeout: 3s", soon, "", ""))
	r.awaitCommitted(third)
	assert.ElementsMatch(t, ids, r.ids())
}

func TestAnInputReloadsAndHandsOverInAnUpgrade(t *testing.T) {
	r := newRig(t, 4)
	settings := r.settings("", never, "", "")
	other := testbed.StartHotpath(t, settings)
	h := testbed.StartHotpath(t, `ingest: {sinks: [{name: lake, url: "file://`+r.archive+`", `+never+`}]}`)
	reload := func(settings string) {
		h.Configure(settings)
		h.CLI("reload").Output(t)
	}
	reload(settings)
	await(t, h, "partitions.#", 2)
	await(t, other, "partitions.#", 2)
	ids := r.writeTracks("a", 200)
	read := func(h *testbed.Hotpath) float64 { return h.Metric("hotpath_input_read_records_total") }
	h.WaitFor("both to have read", func() bool { return read(h)+read(other) == 200 })
	own, partitions, given := read(h), api(t, h, "inputs").Get("0.partitions").Raw, strings.Count(other.Output(), "given this node")

	require.Empty(t, h.Upgrade())
	await(t, h, "read_records", own)
	assert.Equal(t, partitions, api(t, h, "inputs").Get("0.partitions").Raw)
	assert.Equal(t, given, strings.Count(other.Output(), "given this node"), "no partition has moved")

	require.Zero(t, other.Stop())
	reload(r.settings("source: renamed", soon, "", ""))
	ids = append(ids, r.writeTracks("b", 10)...)
	testbed.WaitFor(t, "every record to be committed", func() bool { return r.Committed("hotpath") == 210 })
	assert.ElementsMatch(t, ids, r.ids())
	assert.Equal(t, 10, strings.Count(strings.Join(r.lines(), ""), `"sourceName":"renamed"`))

	reload("ingest: {}")
	assert.Equal(t, "[]", strings.TrimSpace(api(t, h, "inputs").Raw))
	h.StopServing()
}

func TestWhatRetentionRemovedUnreadIsACountedGap(t *testing.T) {
	r := newRig(t, 1)
	r.writeTracks("before", 10)
	r.DeleteBelow(4) // A new group starts at the oldest record, and has missed nothing.
	h := testbed.StartHotpath(t, r.settings("", soon, "", ""))
	r.awaitCommitted(h)
	assert.Len(t, r.ids(), 6)
	assert.Zero(t, h.Metric("hotpath_input_lost_records_total"))

	for _, lost := range []int{7, 10} { // The second has no record behind it.
		require.Zero(t, h.Stop())
		end := r.Count()
		r.writeTracks(fmt.Sprint(lost, "-"), 10)
		r.DeleteBelow(int64(end + lost))
		r.awaitCommitted(h.Start())
		assert.EqualValues(t, lost, h.Metric("hotpath_input_lost_records_total"))
		assert.Equal(t, "failing", api(t, h, "health").Get(`findings.#(check=="InputGap").level`).Str)
		assert.Contains(t, h.Output(), fmt.Sprintf("first_offset=%d records=%d", end, lost))
	}
	assert.Len(t, r.ids(), 9)
}

func TestAnInputPausesAndStaysInItsGroup(t *testing.T) {
	for cause, limits := range map[string][2]string{"the spool is full": {"", "spool: {max_size: 64KiB}"}, "max_pending is 100": {"max_pending: 100", ""}} {
		t.Run(cause, func(t *testing.T) {
			r := newRig(t, 2)
			hook, mend := startHook(t)
			h := testbed.StartHotpath(t, r.settings(limits[0], soon, "{"+hook+"}", limits[1]))
			ids := r.writeTracks("a", 4000)
			h.WaitFor("reading", func() bool { return h.Metric("hotpath_input_read_records_total") > 0 })
			ids = append(ids, r.writeTracks("b", 4000)...)
			await(t, h, "state", "paused")
			await(t, h, "lag_records", 8000)
			status := api(t, h, "inputs").Get("0")
			assert.Contains(t, status.Get("paused_by").Str, cause)
			assert.Positive(t, status.Get("unread_records").Int())
			assert.Positive(t, status.Get("lag_seconds").Float())

			mend()
			r.awaitCommitted(h)
			assert.Equal(t, slices.Sorted(slices.Values(ids)), slices.Sorted(slices.Values(r.ids())))
		})
	}
}

func TestASinksOpenBatchDoesNotHoldUpAnInputForItsRollAge(t *testing.T) {
	r := newRig(t, 32) // Some take the room that others have waited for.
	h := testbed.StartHotpath(t, r.settings("max_pending: 1", never, "", ""))
	for round := range 5 {
		r.writeTracks(fmt.Sprint(round, "-"), 100)
		await(t, h, "read_records", 100*(round+1))
	}
}

func TestAnOpenBatchBehindFilteredEventsDoesNotHoldUpAnInput(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("max_pending: 10", never+", filter: {sources: [web]}", "", ""))
	var lines []string
	for i := range 9 {
		lines = append(lines, storedLine(fmt.Sprint(i), "other", time.Now(), ""))
	}
	r.write(append(lines, storedLine("wanted", "web", time.Now(), ""))...)
	await(t, h, "read_records", 10)
	r.writeTracks("later", 1)
	await(t, h, "read_records", 11)
	assert.Equal(t, []string{"wanted"}, r.ids())
}

func TestWhatTheSpoolLostIsReadAgain(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", never, "", ""))
	ids := r.writeTracks("a", 50)
	await(t, h, "read_records", 50)
	h.Kill()
	segments, err := filepath.Glob(filepath.Join(h.Command.Dir, "data", "spool", "*.seg"))
	require.NoError(t, err)
	require.NoError(t, os.Truncate(segments[0], 200))

	h.Configure(r.settings("", soon, "", ""))
	r.awaitCommitted(h.Start())
	assert.Equal(t, ids, r.ids())
}

func TestAFaultIsNamedAndTheInputRecovers(t *testing.T) {
	r := newRig(t, 1)
	h := testbed.StartHotpath(t, r.settings("", soon, "", ""))
	await(t, h, "state", "reading")
	fails := func(cause string) {
		t.Helper()
		h.WaitFor(cause, func() bool {
			return strings.Contains(api(t, h, "health").Get(`findings.#(check=="InputDown").message`).Str, cause)
		})
		assert.Zero(t, h.Metric("hotpath_input_up"))
	}
	var ids []string
	for key, refusal := range map[kmsg.Key]*kerr.Error{kmsg.Fetch: kerr.TopicAuthorizationFailed, kmsg.OffsetCommit: kerr.GroupAuthorizationFailed} {
		fault := r.cluster.Fault(kfake.Fault{Keys: []kmsg.Key{key}, Err: refusal, Count: -1})
		ids = append(ids, r.writeTracks(key.Name(), 5)...)
		fails(refusal.Message)
		fault.Remove()
		r.awaitCommitted(h)
		await(t, h, "state", "reading")
	}

	require.NoError(t, r.cluster.DeleteTopic("events"))
	fails("the topic events does not exist")
	testbed.CreateTopic(t, r.Broker, "events", 1, nil)
	ids = append(ids, r.writeTracks("again", 5)...)
	h.WaitFor("the new topic's events", func() bool { return len(r.ids()) == len(ids) })
	assert.ElementsMatch(t, ids, r.ids())
}
