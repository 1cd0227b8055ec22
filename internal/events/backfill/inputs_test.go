package backfill

import (
	"bytes"
	"compress/gzip"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
)

// folderWith returns a new folder with the files, each of which holds text.
func folderWith(t *testing.T, text string, names ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, name := range names {
		require.NoError(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o700))
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func keysToRead(t *testing.T, in *Inputs) (keys []string) {
	t.Helper()
	for file := range in.all(t.Context()) {
		require.NoError(t, file.err)
		keys = append(keys, file.entry.Key)
	}
	return keys
}

func TestAFolderStandsForItsEventFilesInOrderAndANamedFileForItself(t *testing.T) {
	const firehose = "stream-1-2021-06-01-10-00-00-0b1c2d3e-4f50-6172-8394-a5b6c7d8e9f0"
	dir := folderWith(t, "{}", "b.JSON", "a/c.jsonl.gz", firehose, "notes.txt", ".hidden.json")
	in, err := Find(t.Context(), []string{dir, filepath.Join(dir, "notes.txt")}, FindOptions{})
	require.NoError(t, err)
	assert.Equal(t, []string{"a/c.jsonl.gz", "b.JSON", firehose, "notes.txt"}, keysToRead(t, in))
	assert.Equal(t, []any{4, int64(8), 1, filepath.Join(dir, "notes.txt")}, []any{in.Files, in.Size, in.Ignored, in.FirstIgnored})
}

func TestAPathWithNothingToReadIsAnError(t *testing.T) {
	dir := folderWith(t, "", "notes.txt")
	_, err := Find(t.Context(), []string{dir}, FindOptions{})
	assert.ErrorContains(t, err, "has no .json")
	_, err = Find(t.Context(), []string{filepath.Join(dir, "absent")}, FindOptions{})
	assert.ErrorIs(t, err, os.ErrNotExist)
}

func TestOnlyPartitionsThatCannotMatchTheRangeAreLeftOut(t *testing.T) {
	hour := func(hour string) string { return "dt=2021-06-01/hour=" + hour + "/a.json" }
	dir := folderWith(t, "", hour("09"), hour("10"), hour("11"), hour("12"), hour("noon"), "loose.json")
	within := Range{Since: time.Date(2021, 6, 1, 10, 59, 0, 0, time.UTC), Until: time.Date(2021, 6, 1, 12, 0, 0, 0, time.UTC)}
	in, err := Find(t.Context(), []string{dir}, FindOptions{Range: within})
	require.NoError(t, err)
	assert.Equal(t, []string{hour("10"), hour("11"), hour("noon"), "loose.json"}, keysToRead(t, in))
	assert.Equal(t, 2, in.OutOfRange)
}

func TestABucketsURLIsAnObjectIfThereIsOneAndOtherwiseAFolder(t *testing.T) {
	store := folder.NewStore(folderWith(t, "", "day/a.json", "day/b.json", "day2/c.json", "export", "export.json"))
	o := FindOptions{OpenBucket: func(context.Context, config.URL) (objstore.Store, error) { return store, nil }}
	for url, want := range map[string][]string{
		"s3://b":        {"day/a.json", "day/b.json", "day2/c.json", "export.json"},
		"s3://b/day":    {"day/a.json", "day/b.json"},
		"s3://b/day/":   {"day/a.json", "day/b.json"},
		"s3://b/export": {"export"},
	} {
		in, err := Find(t.Context(), []string{url}, o)
		require.NoError(t, err, url)
		assert.Equal(t, want, keysToRead(t, in), url)
	}
}

func inGzip(t *testing.T, text string) string {
	t.Helper()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(text))
	require.NoError(t, err)
	require.NoError(t, w.Close())
	return packed.String()
}

func TestAFileGivesTheSameEventsHoweverItWasSaved(t *testing.T) {
	const event = `{"type":"page","userId":"é"}`
	const two = event + "\r\n" + event
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(two)
	require.NoError(t, err)
	for name, text := range map[string]string{
		"joined, each with a mark": "\ufeff" + event + "\ufeff" + event,
		"UTF-16":                   wide,
		"gzipped UTF-16":           inGzip(t, wide),
		"joined gzip files":        inGzip(t, event) + inGzip(t, event),
	} {
		events, bad := scanned(t, text)
		assert.Empty(t, bad, name)
		assert.Equal(t, []string{event, event}, events, name)
	}
}

func TestAFileThatIsCutShortGivesItsEventsAndAReport(t *testing.T) {
	const event = `{"type":"page","userId":"u"}`
	packed := inGzip(t, event+"\n")
	for text, want := range map[string]string{packed[:len(packed)-4]: "unexpected EOF", "[" + event + ",": "the JSON array does not end"} {
		events, bad := scanned(t, text)
		assert.Equal(t, []string{event}, events, want)
		assert.Contains(t, strings.Join(bad, "\n"), want)
	}
}
