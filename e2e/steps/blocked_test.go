package steps

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

const blocking = `
ingest:
  sources: [{name: web, write_key: test-key}]
  steps: [{set: {$.properties.seen: true}}, {script: check.js}]`

// blockNames writes a script that fails on the events of those names.
func blockNames(t *testing.T, h *testbed.Hotpath, names ...string) {
	testbed.WriteFile(t, h.Command.Dir, "check.js", fmt.Sprintf(
		`export function transformEvent(e) { if (%q.includes("," + e.event + ",")) throw new Error("no"); return e }`, ","+strings.Join(names, ",")+","))
}

func track(name, user, id string) string {
	return fmt.Sprintf(`{"type":"track","event":%q,"userId":%q,"messageId":%q}`, name, user, id)
}

func TestBlockedEventsOutliveAKillAndAreImportedOnce(t *testing.T) {
	h := testbed.NewHotpath(t, blocking)
	blockNames(t, h, "Mended", "Broken")
	h.Start()
	events := []string{track("Broken", "u", "broken"), track("Mended", "leaver", "erased")}
	var wanted []string
	for i := range 600 { // enough for blocks that an archive would join
		wanted = append(wanted, fmt.Sprint("id-", i))
		events = append(events, track([]string{"Good", "Good", "Mended"}[i%3], "u", wanted[i]))
	}
	slices.Sort(wanted)
	h.Send(events...)
	h.Send(events...)
	assert.InDelta(t, 202, h.Metric(`hotpath_ingest_events_total{outcome="blocked"`), 0)
	h.Kill()

	// These settings can block nothing, and must still know what the spool holds.
	h.Configure("ingest: {sources: [{name: web, write_key: test-key}]}")
	require.Zero(t, h.Start().Stop())
	assert.Equal(t, []string{"Good"}, slices.Compact(pick(h.Archived(), "event")))
	blocked := linesIn(t, h, "data/blocked")
	require.Len(t, blocked, 202)
	assert.Equal(t, []string{""}, slices.Compact(pick(blocked, "properties")), "they are as they came")
	assert.NotContains(t, pick(blocked, "_blocked.reason"), "")

	h.CLI("erase", "--user", "leaver").Output(t)
	assert.NotContains(t, pick(linesIn(t, h, "data/blocked"), "userId"), "leaver")
	assert.Contains(t, h.CLI("sql").Output(t), "data/events", "the blocked archive is no default")

	h.Configure(blocking)
	blockNames(t, h, "Broken")
	for range 2 {
		status, output := h.CLI("import", "--sink", "archive", "data/blocked").Run(t)
		assert.Equal(t, 1, status)
		assert.Equal(t, 1, strings.Count(output, "the event is blocked: "), output)
	}
	assert.Equal(t, wanted, pick(h.Archived(), "messageId"))
	assert.Equal(t, []string{"[true]"}, slices.Compact(pick(h.Archived(), "[properties.seen,_blocked]")))
}

func TestAReloadThatCanBlockBringsTheArchive(t *testing.T) {
	h := testbed.StartHotpath(t, "ingest: {sources: [{name: web, write_key: test-key}]}")
	h.Configure(blocking)
	blockNames(t, h, "A")
	assert.Contains(t, h.CLI("reload").Output(t), "added ingest.sinks[blocked]")
	h.Send(track("A", "u", "1"), track("B", "u", "2"))
	blockNames(t, h, "B")
	assert.Contains(t, h.CLI("reload").Output(t), "changed ingest.steps[1]")
	h.Send(track("A", "u", "3"), track("B", "u", "4"))
	require.Zero(t, h.Stop())
	assert.Equal(t, []string{"1", "4"}, pick(linesIn(t, h, "data/blocked"), "messageId"))
	assert.Equal(t, []string{"2", "3"}, pick(h.Archived(), "messageId"))
}

func TestEveryEventThatCanBeBlockedNeedsASink(t *testing.T) {
	const remote, lake = `url: "s3://bucket/blocked", endpoint: "http://127.0.0.1:1"`, `{name: lake, url: "file://lake"}`
	h := testbed.NewHotpath(t, "")
	blockNames(t, h)
	for _, c := range []struct{ ack, sink, refusal string }{
		{"sinks", `{name: kept, ` + remote + `}`, "can be blocked"},
		{"sinks", `{name: kept, url: "file://kept", filter: {blocked: true}}`, "can be blocked"},
		{"sinks", `{name: kept, ` + remote + `, filter: {blocked: true}, required: false}`, "can be blocked"},
		{"sinks", `{name: kept, ` + remote + `, filter: {blocked: true, types: [track]}}`, "can be blocked"},
		{"sinks", `{name: kept, ` + remote + `, filter: {blocked: true}}`, ""},
		{"sinks", `{name: kept, url: "http://127.0.0.1:1", filter: {blocked: true}}`, "can be blocked"},
		{"sinks", `{name: kept, url: "http://127.0.0.1:1", filter: {blocked: true, opt_outs: false, consent: []}}`, ""},
		{"disk", `{name: blocked, url: "file://other"}`, "another name"},
		{"disk", `{name: blocked, url: "file://other", filter: {blocked: true}}`, ""},
	} {
		h.Configure(fmt.Sprintf("%s\n  ack: %s\n  sinks: [%s, %s]", blocking, c.ack, lake, c.sink))
		status, output := h.CLI("check").Run(t)
		assert.Equal(t, c.refusal == "", status == 0, "%v: %s", c, output)
		assert.Contains(t, output, c.refusal)
	}
}

func TestTheBlockedArchivePlaysNoPartInConsent(t *testing.T) {
	h := testbed.NewHotpath(t, blocking+"\n  sinks: [{name: ads, url: \"file://ads\", filter: {consent: [Advertising]}}]")
	blockNames(t, h)
	settings := testbed.Do(t, http.MethodGet, h.Start().URL+"/v1/projects/test-key/settings", "").Body
	assert.Contains(t, settings, `"hasUnmappedDestinations":false`)
}
