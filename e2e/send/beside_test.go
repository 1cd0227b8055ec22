package send

import (
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"

	"hotpath/internal/testbed"
)

func TestAnImportRepeatsNothingThatIsInTheServersOpenBatch(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, `ingest: {sources: [{name: web, write_key: test-key}], sinks: [
  {name: lake, url: "file://lake", format: parquet}, {name: log, url: "file://data/events", roll_age: 1ms}]}`)
	h.Send(testbed.Track("u", "a"), testbed.Track("u", "b"))
	h.WaitFor("the other archive", func() bool { return len(h.Archived()) == 2 })

	assert.Contains(t, h.CLI("import", "--sink", "lake", archiveDir(h)).Output(t), "wrote 0 events in 0 files; 2 duplicates")

	h.Kill()
	assert.Contains(t, h.CLI("import", "--sink", "lake", archiveDir(h)).Output(t), "2 duplicates", "the address that is left behind is no obstacle")
}

func TestArchivesAreRewrittenWithNoTemporaryFolder(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, "")
	h.Command.Env = []string{"TMPDIR=" + filepath.Join(t.TempDir(), "absent")}
	h.CLI("import", "--sink", "archive", testbed.WriteFile(t, t.TempDir(), "few.jsonl", history(2, 1))).Output(t)
	h.CLI("import", "--sink", "archive", testbed.WriteFile(t, t.TempDir(), "more.jsonl", history(5, 1))).Output(t)
	assert.Contains(t, h.CLI("compact", "--sink", "archive").Output(t), "2 files into 1, with 5 events")
}
