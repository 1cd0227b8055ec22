package ingest_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/testbed"
)

// testdata/format-2 is a data folder that a killed server left. The sink "archive" had promised a file
// of the event a, in a plain block, and of b000 to b499, in a compressed one. c came after that. A
// replay was waiting too. It must never be made anew.
func TestADataFolderOfFormat2StillOpens(t *testing.T) {
	t.Parallel()
	h := testbed.NewHotpath(t, oneSource)
	require.NoError(t, os.CopyFS(filepath.Join(h.Command.Dir, "data"), os.DirFS("testdata/format-2")))
	h.Start().Send(testbed.Track("u", "b499"), testbed.Track("u", "c"), testbed.Track("u", "d"))
	h.WaitFor("the stored replay", func() bool {
		return !strings.Contains(testbed.Do(t, http.MethodGet, h.AdminURL+"/api/sinks", "").Body, `"replay"`)
	})
	require.Zero(t, h.Stop())

	want := []string{"replayed", "a", "c", "d"}
	for i := range 500 {
		want = append(want, fmt.Sprintf("b%03d", i))
	}
	assert.ElementsMatch(t, want, testbed.MessageIDs(h.Archived()))
	files := testbed.ArchiveFiles(filepath.Join(h.Command.Dir, "data/events"))
	assert.Contains(t, strings.Join(files, " "), "-archive-000000000001-000000000501.jsonl.gz")
	assert.NotContains(t, h.Output(), "damage")
}

func TestMixedEventsTakeLittleRoomAndReachTheArchiveWhole(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, oneSource)
	events := testbed.MixedEvents(3000, "0000abcd")
	for batch := range slices.Chunk(events, 100) {
		h.Send(batch...)
	}
	assert.Less(t, h.Metric("hotpath_spool_bytes"), 0.4*float64(len(strings.Join(events, ""))))
	assert.Positive(t, h.Metric("hotpath_spool_free_bytes"))
	require.Zero(t, h.Stop())
	assert.Equal(t, testbed.MessageIDs(events), testbed.MessageIDs(h.Archived()))
}

func TestEventsOutliveTheDeletionOfTheOpenSegment(t *testing.T) {
	t.Parallel()
	h := testbed.StartHotpath(t, "ingest: {sinks: [{name: archive, url: file://data/events, roll_age: 1h}]}")
	h.Send(testbed.Track("u", "before"))
	segments, err := filepath.Glob(filepath.Join(h.Command.Dir, "data/spool/*.seg"))
	require.NoError(t, err)
	require.Len(t, segments, 1)
	require.NoError(t, os.Remove(segments[0]))
	h.WaitFor("a 200", func() bool {
		return testbed.Do(t, http.MethodPost, h.URL+"/v1/batch", testbed.Batch(testbed.Track("u", "after"))).Status == http.StatusOK
	})
	assert.Contains(t, h.Output(), "has been written again")

	h.Kill()
	require.Zero(t, h.Start().Stop())
	assert.Equal(t, []string{"before", "after"}, testbed.MessageIDs(h.Archived()))
}
