package view_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/people/record"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/archive/view"
	"hotpath/internal/platform/config"
	"hotpath/internal/testbed"
)

// archiveOf returns a folder archive, and the folder of the one day that it has.
func archiveOf(t *testing.T, lines ...string) (files view.Files, day string) {
	dir := t.TempDir()
	var content strings.Builder
	encoder := archive.JSONLines.NewEncoder(&content)
	for _, line := range lines {
		require.NoError(t, encoder.Add([]byte(line)))
	}
	require.NoError(t, encoder.Close())
	testbed.WriteFile(t, dir, "dt=2026-03-01/hour=00/1.jsonl.gz", content.String())
	opened, err := rewrite.Open(t.Context(), &deliver.Config{URL: config.URL("file://" + dir), BackEnd: config.Defaults[archive.FolderConfig]()})
	require.NoError(t, err)
	return view.Files{Archive: opened}, filepath.Join(dir, "dt=2026-03-01")
}

func TestARecordHasTheDaysThatAreLinks(t *testing.T) {
	files, day := archiveOf(t, `{"messageId":"1","userId":"ann"}`)
	cold, query := filepath.Join(t.TempDir(), "cold"), record.Query{Forms: []string{"ann"}}
	require.NoError(t, os.Rename(day, cold))
	require.NoError(t, os.Symlink(cold, day))
	found, err := record.Read(t.Context(), files, query)
	require.NoError(t, err)
	assert.Len(t, found.Lines, 1)

	require.NoError(t, os.RemoveAll(cold))
	_, err = record.Read(t.Context(), files, query)
	assert.ErrorContains(t, err, "leads nowhere")
}

func TestADeviceLeadsToAnEarlierUserIDOnlyWithAliases(t *testing.T) {
	files, _ := archiveOf(t, `{"messageId":"1","userId":"earlier","anonymousId":"laptop"}`,
		`{"messageId":"2","userId":"later","anonymousId":"laptop","type":"alias","previousId":"earlier"}`)
	found, err := record.Read(t.Context(), files, record.Query{Forms: []string{"laptop"}})
	require.NoError(t, err)
	assert.Equal(t, []any{"later", []string{"earlier"}, 1}, []any{found.UserID, found.EarlierIDs, found.Events})

	found, err = record.Read(t.Context(), files, record.Query{Forms: []string{"laptop"}, Aliases: true})
	require.NoError(t, err)
	assert.Equal(t, 2, found.Events)
}
