package send

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/testbed"
)

func fields(lines []string, path string) (values []string) {
	for _, line := range lines {
		values = append(values, gjson.Get(line, path).Raw)
	}
	return values
}

func archiveDir(h *testbed.Hotpath) string { return filepath.Join(h.Command.Dir, "data", "events") }

// history is events over some hours from 2021-06-01, in no order.
func history(events, hours int) string {
	var text strings.Builder
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(events) {
		received := time.Date(2021, 6, 1, i%hours, 0, 0, 0, time.UTC)
		fmt.Fprintf(&text, `{"type":"page","userId":"u","messageId":"m%d","receivedAt":%q}`+"\n", i, received.Format(time.RFC3339))
	}
	return text.String()
}

func TestFilesAsPeopleBringThemAreReadByBothCommands(t *testing.T) {
	const at = `"2021-06-01T10:00:00.000Z"`
	for name, want := range map[string][]string{
		"indented.json":  {`["a",` + at + `]`},
		"joined.json":    {`["a",` + at + `]`, `["b",` + at + `]`},
		"envelope.json":  {`["a",` + at + `,"fr"]`, `["b",` + at + `,"fr"]`},
		"exported.jsonl": {`["only-received",` + at + `]`, `["uncorrected",` + at + `]`, `["corrected",` + at + `]`},
		"drift.jsonl":    {`["d0",` + at + `]`, `["d1",` + at + `]`, `["d2",` + at + `]`, `["d3",` + at + `]`, `["d4",` + at + `]`},
		"table.csv":      nil,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			path := testbed.Path("e2e/send/testdata/" + name)
			sent, imported := testbed.StartHotpath(t, ""), testbed.NewHotpath(t, "")
			for _, command := range []testbed.Command{sent.CLI("send", path), imported.CLI("import", "--sink", "archive", path)} {
				status, output := command.Run(t)
				assert.Equal(t, want == nil, status != 0, output)
				assert.Equal(t, want == nil, strings.Contains(output, "table.csv:1: this looks like CSV, which is not read; what is read is JSON"))
			}
			assert.Equal(t, want, stored(t, sent, "[messageId,timestamp,context.locale]"))
			assert.Equal(t, want, fields(imported.Archived(), "[messageId,timestamp,context.locale]"))
			if name == "exported.jsonl" {
				const device = `["2021-06-01T10:00:10.000Z","2011-01-01T00:00:00.000Z","2011-01-01T00:00:10.000Z"]`
				assert.Equal(t, []string{"[" + at + "]", device, device}, fields(imported.Archived(), "[receivedAt,originalTimestamp,sentAt]"))
			}
		})
	}
}

func TestImportMakesTheIDsThatSendMakes(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	send(t, h, first+"\n"+second)
	require.Zero(t, h.Stop())
	h.CLI("import", "--sink", "archive", "in").Output(t)
	ids := testbed.MessageIDs(h.Archived())
	require.Len(t, ids, 4)
	assert.Equal(t, ids[:2], ids[2:])
	assert.Equal(t, "1ededad1-b9e0-5dc0-a2f8-db493d2d6f36", ids[0], "the id must stay the same from release to release")
}

func TestHistoryLandsInItsOwnHoursOnceWhateverIsRunAgain(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "")
	text := history(300, 10)
	testbed.WriteFile(t, h.Command.Dir, "all.jsonl", text+text[:strings.Index(text, "\n")])
	testbed.WriteFile(t, h.Command.Dir, "half.jsonl", strings.Join(strings.Split(text, "\n")[:150], "\n"))
	run := func(args ...string) string { return h.CLI(append(args, "--sink", "archive")...).Output(t) }

	assert.Equal(t, "read 150 events from 1 file; 0 bad records\nsink archive: wrote 150 events in 10 files; 0 duplicates left out\n", run("import", "half.jsonl"))
	assert.Contains(t, run("import", "all.jsonl", "--dry-run"), "would write 150 events; 151 duplicates left out")
	assert.Contains(t, run("import", "all.jsonl"), "wrote 150 events in 10 files; 151 duplicates left out")
	assert.Contains(t, run("compact"), "compacted 10 hours: 20 files into 10, with 300 events; 0 duplicates dropped")
	files := testbed.ArchiveFiles(archiveDir(h))
	require.NoError(t, os.Rename(files[0], filepath.Join(filepath.Dir(files[0]), "renamed.jsonl.gz")))
	assert.Contains(t, run("import", "all.jsonl", "data/events"), "wrote 0 events in 0 files; 601 duplicates left out")

	assert.Len(t, h.Archived(), 300)
	for _, name := range testbed.ArchiveFiles(archiveDir(h)) {
		file, err := os.ReadFile(name)
		require.NoError(t, err)
		for _, line := range testbed.GzipLines(t, file) {
			require.Contains(t, name, gjson.Get(line, "receivedAt").Time().Format("dt=2006-01-02/hour=15"))
		}
	}
}

func TestAKilledImportIsFinishedByTheNextRun(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "")
	testbed.WriteFile(t, h.Command.Dir, "in", history(4000, 100))
	command := h.CLI("import", "--sink", "archive", "in")
	process := command.Start(t)
	process.WaitFor("the first file", func() bool { return len(testbed.ArchiveFiles(archiveDir(h))) > 0 })
	process.Kill()
	assert.NotContains(t, command.Output(t), "waiting")
	ids := testbed.MessageIDs(h.Archived())
	assert.Len(t, ids, 4000)
	assert.Len(t, sinktest.FirstOfEach(ids), 4000)
	assert.Len(t, testbed.ArchiveFiles(archiveDir(h)), 100)
}

func TestOneSinkGetsARangeOfAnArchiveThroughItsFilter(t *testing.T) {
	t.Parallel()
	hook := sinktest.StartReceiver(t, sinktest.Always(http.StatusOK))
	h := testbed.NewHotpath(t, `ingest: {sinks: [{name: lake, url: "file://lake", format: parquet}, {name: hook, url: "`+hook.URL+`", filter: {types: [page]}}]}`)
	testbed.WriteFile(t, h.Command.Dir, "in", history(4, 4)+`{"event":"E","userId":"u","receivedAt":"2021-06-01T01:30:00Z"}`)
	h.CLI("import", "--sink", "lake", "in").Output(t)
	assert.Empty(t, hook.Requests())

	// The damaged file would be reported if it were opened.
	testbed.WriteFile(t, filepath.Join(h.Command.Dir, "lake", "dt=2021-06-01", "hour=03"), "damaged.parquet", "PAR1")
	output := h.CLI("import", "--sink", "hook", "--since", "2021-06-01T01:00:00Z", "--until", "2021-06-01T03:00:00Z", "lake").Output(t)
	assert.Equal(t, "read 3 events from 2 files; 0 bad records; outside the range: 0 more events and 3 unopened files\n"+
		"sink hook: delivered 2 events; 1 did not pass its filter or steps\n", output)
	assert.Equal(t, []string{"m1", "m2"}, testbed.MessageIDs(hook.Lines()))
}

func TestARejectedEventIsRestoredWithItsBatchsContext(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "")
	body := `{"writeKey":"k","context":{"locale":"fr"},"sentAt":"2011-01-01T00:00:10Z","batch":[{"type":"page","user_id":"u","timestamp":"2011-01-01T00:00:00Z"}]}`
	require.Equal(t, http.StatusOK, testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", body).Status)
	require.Zero(t, h.Stop())
	status, output := h.CLI("import", "--sink", "archive", "data/rejected").Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `\.jsonl:1: the rejected event is not mended yet`, output)

	names, err := filepath.Glob(filepath.Join(h.Command.Dir, "data", "rejected", "*"))
	require.NoError(t, err)
	kept, err := os.ReadFile(names[0])
	require.NoError(t, err)
	testbed.WriteFile(t, h.Command.Dir, "mended", strings.ReplaceAll(string(kept), "user_id", "userId"))
	h.CLI("import", "--sink", "archive", "mended").Output(t)
	require.Len(t, h.Archived(), 1)
	line := gjson.Parse(h.Archived()[0])
	assert.Equal(t, "fr", line.Get("context.locale").Str)
	assert.Equal(t, gjson.GetBytes(kept, "receivedAt").Time().Add(-10*time.Second), line.Get("timestamp").Time())
}

func TestWhatASinkDidNotTakeIsNeverCalledWritten(t *testing.T) {
	t.Parallel()
	hook := sinktest.StartReceiver(t, sinktest.UpTo(6000))
	h := testbed.NewHotpath(t, fmt.Sprintf(`ingest: {sources: [{name: a, write_key: a}, {name: b, write_key: b}], sinks: [{name: hook, url: %q},
  {name: down, url: "http://%s"}, {name: nowhere, url: "file://hotpath.yaml/events"}]}`, hook.URL, testbed.FreeAddress(t)))
	large := `{"type":"page","userId":"u","timestamp":"2021-06-01","p":"` + strings.Repeat("x", 9000) + `"}`
	testbed.WriteFile(t, h.Command.Dir, "in", history(2, 1)+large)
	for args, want := range map[string]string{
		"import in --sink hook --source a":                   `^in:3: sink hook will never take the event.*\n.*1 bad record\nsink hook: delivered 2 events\n`,
		"import in --sink hook":                              `^in:1: the event has no sourceName; give one with --source`,
		"import in --sink down --source a --retry-for 100ms": `(?s)delivered 0 events.*gave up within --retry-for.*not complete`,
		"import in --sink nowhere --source a":                `not a directory`,
		"import in --sink typo":                              `must be one of \["hook" "down" "nowhere"\]`,
		"compact --sink hook":                                `only a folder or S3 sink`,
	} {
		status, output := h.CLI(strings.Fields(args)...).Run(t)
		assert.Equal(t, 1, status, args)
		assert.Regexp(t, want, output, args)
	}
}

func TestAnEventThatAWebhookRefusesDoesNotStopAnImport(t *testing.T) {
	t.Parallel()
	hook := sinktest.StartReceiver(t, func(r sinktest.Request, _ http.Header) int {
		if strings.Contains(r.Body, `"bad"`) {
			return http.StatusBadRequest
		}
		return http.StatusOK
	})
	h := testbed.NewHotpath(t, fmt.Sprintf(`ingest: {sinks: [{name: hook, url: %q, set_aside_on: []}]}`, hook.URL))
	var text strings.Builder
	for _, id := range []string{"a", "bad", "b", "c"} {
		fmt.Fprintf(&text, `{"type":"page","userId":"u","messageId":%q,"timestamp":"2021-06-01"}`+"\n", id)
	}
	testbed.WriteFile(t, h.Command.Dir, "in", text.String())

	status, output := h.CLI("import", "in", "--sink", "hook", "--source", "web").Run(t)
	assert.Equal(t, 1, status)
	assert.Regexp(t, `in:2: sink hook refuses the event: .*400.*\n.*1 bad record\nsink hook: delivered 3 events\n`, output)
	assert.Equal(t, []string{`"a"`, `"b"`, `"c"`}, fields(hook.Lines(), "messageId"))
}

func TestTwoCompactionsBesideARunningServerLoseNothing(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, `ingest: {sinks: [{name: archive, url: "file://data/events", roll_age: 5ms}]}`)
	traffic := testbed.StartTraffic(t, h.URL)
	testbed.WaitFor(t, "some files", func() bool { return len(testbed.ArchiveFiles(archiveDir(h))) >= 10 })
	// A node's files are put in an hour that is over, each twice as if two nodes had got the events.
	old := filepath.Join(archiveDir(h), "dt=2021-06-01", "hour=10")
	require.NoError(t, os.MkdirAll(old, 0o750))
	var copied []string
	for _, name := range testbed.ArchiveFiles(archiveDir(h))[:10] {
		file, err := os.ReadFile(name)
		require.NoError(t, err)
		testbed.WriteFile(t, old, filepath.Base(name), string(file))
		testbed.WriteFile(t, old, strings.Replace(filepath.Base(name), "-archive-", "x-archive-", 1), string(file))
		copied = append(copied, testbed.GzipLines(t, file)...)
	}
	testbed.WriteFile(t, old, "README", "mine")

	one, other := h.CLI("compact", "--sink", "archive").Start(t), h.CLI("compact", "--sink", "archive").Start(t)
	assert.Zero(t, one.Wait())
	assert.Zero(t, other.Wait())
	acked := traffic.Stop()
	require.Zero(t, h.Stop())

	left, err := os.ReadDir(old)
	require.NoError(t, err)
	assert.Len(t, left, 2)
	lines := h.Archived()
	assert.Equal(t, copied, lines[:len(copied)])
	assert.Subset(t, testbed.MessageIDs(lines[len(copied):]), acked)
}
