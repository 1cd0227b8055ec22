package lake_test

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

func TestPruneCountsUntilItIsToldToDelete(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, `ingest:
  sources: [{name: web, write_key: test-key, plan: {file: plan.yaml, unplanned_events: block}}]
  sinks:
    - {name: lake, url: "file://data/events", roll_age: 100ms}
    - {name: columns, url: "file://columns", format: parquet}
    - {name: hook, url: "http://127.0.0.1:1", filter: {events: [none]}}`)
	testbed.WriteFile(t, h.Command.Dir, "plan.yaml", "events: {Signed Up: {}, Ping: {}}")
	h.Start().Send(testbed.Track("u", "kept"), `{"type":"track","event":"Ping","userId":"u"}`, `{"type":"page","name":"Ping","userId":"u"}`,
		`{"type":"identify","name":"Ping","userId":"u","messageId":"traits"}`, `{"type":"track","event":"Unplanned","userId":"u"}`)
	require.Zero(t, h.Stop())
	history := testbed.WriteFile(t, t.TempDir(), "old.jsonl", `{"type":"page","userId":"u","timestamp":"2020-01-01T00:00:00Z","receivedAt":"2020-01-01T00:00:00Z"}`)
	h.CLI("import", "--sink", "lake", "--source", "web", history).Output(t)
	h.Start()

	for problem, args := range map[string][]string{
		"at least one of":      {},
		"--until was given no": {"--source", "web", "--until", ""},
		"--event was given no": {"--until", "1s", "--event", ""},
		"cannot be taken back": {"--source", "web", "--sink", "hook"},
		"must be one of":       {"--source", "web", "--sink", "other"},
	} {
		status, output := h.CLI(append([]string{"prune", "--yes", "--sink", "lake"}, args...)...).Run(t)
		assert.Equal(t, 1, status)
		assert.Contains(t, output, problem)
	}
	assert.Contains(t, h.CLI("prune", "--sink", "lake", "--source", "web").Output(t), "lake: would delete 5 events")
	assert.Len(t, h.Archived(), 5)

	assert.Contains(t, h.CLI("prune", "--sink", "lake", "--until", "400d", "--yes").Output(t), "lake: deleted 1 event in 1 file")
	assert.NoDirExists(t, filepath.Join(h.Command.Dir, "data/events/dt=2020-01-01"))
	assert.Regexp(t, "columns: deleted 2 events.*\nlake: deleted 2 events", h.CLI("prune", "--sink", "lake", "--sink", "columns", "--event", "Ping", "--yes").Output(t))
	assert.Equal(t, []string{"kept", "traits"}, testbed.MessageIDs(h.Archived()))
	assert.Contains(t, h.CLI("prune", "--sink", "blocked", "--since", "1h", "--yes").Output(t), "blocked: deleted 1 event")
	assert.Empty(t, testbed.ArchiveLines(t, filepath.Join(h.Command.Dir, "data/blocked")))
}
