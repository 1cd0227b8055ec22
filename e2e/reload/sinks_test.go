package reload

import (
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func withSinks(ack string, sinks ...string) string {
	return fmt.Sprintf("ingest: {ack: %s, ack_timeout: 1m, sinks: [%s]}", ack, strings.Join(sinks, ", "))
}

func reloadTo(t *testing.T, h *testbed.Hotpath, settings string) string {
	h.Configure(settings)
	return h.CLI("reload").Output(t)
}

func archivedIn(t *testing.T, h *testbed.Hotpath, folders ...string) (ids []string) {
	for _, folder := range folders {
		ids = append(ids, testbed.MessageIDs(testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, folder)))...)
	}
	slices.Sort(ids)
	return ids
}

func TestSinksChangeUnderTrafficWithNoEventLostOrRepeated(t *testing.T) {
	t.Parallel()
	const steady = "{name: steady, url: file://steady, roll_age: 20ms}"
	for _, ack := range []string{"disk", "sinks"} {
		h := testbed.StartHotpath(t, withSinks(ack, steady, "{name: first, url: file://a, roll_age: 20ms}"))
		traffic := testbed.StartTraffic(t, h.URL)
		for _, next := range []string{
			"{name: first, url: file://b, roll_age: 20ms}",
			"{name: second, url: file://b, roll_age: 20ms}",
			"{name: second, url: file://c, roll_age: 10ms}",
			"{name: first, url: file://c, roll_age: 20ms}",
		} {
			traffic.WaitForMore(20)
			assert.Contains(t, reloadTo(t, h, withSinks(ack, steady, next)), "ingest.sinks[")
		}
		traffic.WaitForMore(20)
		h.WaitFor("the removed sink to go", func() bool {
			return !strings.Contains(testbed.Do(t, http.MethodGet, h.AdminURL+"/metrics", "").Body, `sink="second"`)
		})
		h.Kill()
		acked := traffic.Stop()
		require.Zero(t, h.Start().Stop())

		all := archivedIn(t, h, "steady")
		assert.Subset(t, all, acked)
		assert.Equal(t, slices.Compact(slices.Clone(all)), all)
		assert.Equal(t, all, archivedIn(t, h, "a", "b", "c"))
	}
}

func TestAMendedPasswordTakesOverAndARemovedSinkCanBeForgotten(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, func(r sinktest.Request, reply http.Header) int {
		if r.Header.Get("X-Token") == "right" {
			return http.StatusOK
		}
		reply.Set("Retry-After", "600")
		return http.StatusUnauthorized
	})
	hook := func(name, token string) string {
		return fmt.Sprintf(`{name: %s, url: "%s", headers: {X-Token: %s}}`, name, receiver.URL, token)
	}
	h := testbed.StartHotpath(t, withSinks("disk", hook("mended", "wrong"), hook("removed", "wrong")))
	h.Send(testbed.Track("u", "a"), testbed.Track("u", "b"))
	h.WaitFor("both to fail", func() bool { return h.Metric("hotpath_sink_up") == 0 })

	reloadTo(t, h, withSinks("disk", hook("mended", "right")))
	h.Send(testbed.Track("u", "c"))
	h.WaitFor("the mended sink", func() bool { return h.Metric(`hotpath_sink_delivered_events_total{sink="mended"}`) == 3 })
	assert.Equal(t, []string{"a", "b", "c"}, testbed.MessageIDs(receiver.Lines()))
	assert.Regexp(t, `removed +failing, removed +2 \(.*401`, h.CLI("status").Output(t))

	h.Kill()
	h.Start()
	h.WaitFor("the removed sink to say why it waits", func() bool { return strings.Contains(h.CLI("status").Output(t), "put it back") })
	assert.Contains(t, h.CLI("forget", "--sink", "removed").Output(t), "had not got 2 events")
	assert.NotContains(t, h.CLI("status").Output(t), "removed")
	assert.NotContains(t, h.Output(), "events go to  (sink removed)")
}

func TestAnEventThatWasGivenUpUnacknowledgedIsTakenAgain(t *testing.T) {
	t.Parallel()
	receiver := sinktest.StartReceiver(t, sinktest.Always(http.StatusInternalServerError))
	h := testbed.StartHotpath(t, fmt.Sprintf(`ingest: {ack: sinks, ack_timeout: 10ms, sinks: [{name: old, url: "%s"}]}`, receiver.URL))
	track := func() int {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/track", testbed.Track("u", "a"), "Authorization", "Basic a2V5Og==").Status
	}
	require.Equal(t, http.StatusServiceUnavailable, track())
	reloadTo(t, h, `ingest: {ack: sinks, ack_timeout: 10ms, sinks: [{name: new, url: file://new}]}`)
	require.Equal(t, http.StatusServiceUnavailable, track())
	mixed := testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(testbed.Track("u", "a"), testbed.Track("u", "b")), "Authorization", "Basic a2V5Og==")
	require.Contains(t, mixed.Body, "a sink that was removed", "a new event must not get a 200 for an earlier one")

	h.CLI("forget", "--sink", "old").Output(t)
	reloadTo(t, h, withSinks("sinks", "{name: new, url: file://new}"))
	require.Equal(t, http.StatusOK, track())
	assert.Equal(t, []string{"a", "b"}, archivedIn(t, h, "new"))
}
