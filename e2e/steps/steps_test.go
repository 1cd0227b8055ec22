// Package steps runs the real binary with steps: through intake, reloads, import and preview.
package steps

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/testbed"
)

// pick returns a gjson path of each line, sorted.
func pick(lines []string, path string) (picked []string) {
	for _, line := range lines {
		picked = append(picked, gjson.Get(line, path).String())
	}
	slices.Sort(picked)
	return picked
}

func linesIn(t *testing.T, h *testbed.Hotpath, folder string) []string {
	return testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, folder))
}

const mending = `
ingest:
  sources: [{name: web, write_key: test-key, steps: [{name: rename, if: {$.event: Begun}, set: {$.event: Started}}]}]
  steps:
    - {if: {$.event: Started}, move: {$.properties.sku: $.properties.id}}
    - {cast: {$.properties.id: number}}
    - {if: {$.event: "Debug *"}, discard: true}
  sinks:
    - {name: archive, url: "file://data/events"}
    - {name: big, url: "file://big", filter: {if: {$.properties.id: {above: 5}}}, steps: [{remove: [$.userId]}]}`

const toMend = `{"type":"track","userId":"u","messageId":"1","event":"Begun","properties":{"sku":"7"},"_blocked":{"reason":"the sender's"},"timestamp":"2026-03-01T09:00:00Z"}
{"type":"track","userId":"u","messageId":"2","event":"Other","properties":{"id":"007"},"timestamp":"2026-03-01T09:00:00Z"}
{"type":"track","userId":"u","messageId":"3","event":"Debug Ping","timestamp":"2026-03-01T09:00:00Z"}`

const shape = `[messageId,userId,event,properties,_blocked]`

var (
	mended = []string{`["1","u","Started",{"id":7}]`, `["2","u","Other",{"id":"007"}]`}
	forBig = []string{`["1","Started",{"id":7}]`}
)

func TestStepsAtIntakeAndAtASinkAreCountedAndReloaded(t *testing.T) {
	h := testbed.StartHotpath(t, mending)
	h.Send(strings.Split(toMend, "\n")...)
	for _, series := range []string{
		`hotpath_ingest_step_events_total{outcome="changed",source="web",step="rename"}`,
		`hotpath_ingest_step_events_total{outcome="failed",source="",step="cast-2"}`,
		`hotpath_ingest_step_events_total{outcome="discarded",source="",step="discard-3"}`,
		`hotpath_ingest_events_total{outcome="discarded"`,
	} {
		assert.InDelta(t, 1, h.Metric(series), 0, series)
	}
	testbed.WaitFor(t, "the sink's step", func() bool { return h.Metric(`hotpath_sink_step_events_total{outcome="changed",sink="big"`) == 1 })

	assert.NotContains(t, h.CLI("reload").Output(t), "changed ingest")
	h.Configure(strings.Replace(mending, "discard: true", "discard: yes", 1))
	status, output := h.CLI("reload").Run(t)
	assert.Equal(t, 1, status)
	assert.Contains(t, output, "hotpath.yaml:9: ingest.steps[2].discard")
	h.Configure(strings.Replace(mending, "Debug *", "Trace *", 1))
	assert.Contains(t, h.CLI("reload").Output(t), "changed ingest.steps[2].if")
	h.Send(`{"type":"track","userId":"u","messageId":"4","event":"Debug Ping"}`)
	require.Zero(t, h.Stop())

	assert.Equal(t, append(mended, `["4","u","Debug Ping"]`), pick(h.Archived(), shape))
	assert.Equal(t, forBig, pick(linesIn(t, h, "big"), shape))
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data", "blocked"))
}

func TestImportRunsStepsOnlyOnWhatHasNotPassedThem(t *testing.T) {
	h := testbed.NewHotpath(t, mending)
	testbed.WriteFile(t, h.Command.Dir, "old.jsonl", toMend)
	assert.Contains(t, h.CLI("import", "--sink", "archive", "old.jsonl").Output(t), "discarded by steps: 1 more event")
	assert.Equal(t, mended, pick(h.Archived(), shape))

	h.Configure(strings.Replace(mending, "Debug *", "*", 1))
	h.CLI("import", "--sink", "big", "data/events").Output(t)
	assert.Equal(t, forBig, pick(linesIn(t, h, "big"), shape))
}

func TestPreviewSaysWhichStepDidWhatAndWritesNothing(t *testing.T) {
	h := testbed.NewHotpath(t, mending)
	testbed.WriteFile(t, h.Command.Dir, "new.jsonl", toMend+"\n{\"event\":\"Nobody's\"}")
	preview := func(args ...string) (lines []string, told string) {
		var out, errs strings.Builder
		cmd := h.CLI(append([]string{"preview", "new.jsonl"}, args...)...).Cmd()
		cmd.Stdout, cmd.Stderr = &out, &errs
		require.Error(t, cmd.Run(), "the last record is bad")
		return pick(slices.Collect(strings.Lines(out.String())), shape), errs.String()
	}
	lines, told := preview()
	assert.Equal(t, mended, lines)
	assert.Contains(t, told, `new.jsonl:1: changed by step rename of source web
new.jsonl:1: changed by step move-1 of ingest
new.jsonl:1: changed by step cast-2 of ingest
new.jsonl:2: step cast-2 of ingest failed: a value is not exactly a number
new.jsonl:3: discarded by step discard-3 of ingest
new.jsonl:4: `)

	lines, told = preview("--source", "web", "--sink", "big")
	assert.Equal(t, forBig, lines)
	assert.Contains(t, told, "new.jsonl:1: changed by step remove-1 of sink big\n")
	assert.Contains(t, told, "new.jsonl:2: left out by the filter of sink big\n")
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data"))
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "big"))
}

func TestCheckRefusesAMoveThatAnyLaterRuleWouldMiss(t *testing.T) {
	const move, rule = "steps: [{move: {$.traits.email: $.traits.contact}}]", "privacy: {drop: [$.traits.email]}"
	h := testbed.NewHotpath(t, "")
	for _, c := range []struct {
		ingest, web, app, sink string
		isRefused              bool
	}{
		{ingest: move, app: rule, isRefused: true},
		{ingest: rule, app: move, isRefused: true},
		{web: move, sink: rule, isRefused: true},
		{sink: move + ", " + rule, isRefused: true},
		{web: move, app: rule},
		{web: move, sink: rule + ", filter: {sources: [app]}"},
		{ingest: rule, sink: move},
	} {
		h.Configure(fmt.Sprintf(`ingest: {sources: [{name: web, write_key: a, %s}, {name: app, write_key: b, %s}], sinks: [{name: s, url: "file://s", %s}], %s}`,
			c.web, c.app, c.sink, c.ingest))
		status, output := h.CLI("check").Run(t)
		assert.Equal(t, c.isRefused, status != 0, "%+v: %s", c, output)
		assert.Equal(t, c.isRefused, strings.Contains(output, "hide to where they do not"), "%+v: %s", c, output)
	}
}
