package archive_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/sinktest"
	"hotpath/internal/events/table"
)

func openParquet(t *testing.T, data []byte) *parquet.File {
	t.Helper()
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	require.NoError(t, err)
	return file
}

func requireSameEvents(t *testing.T, want, got []string) {
	t.Helper()
	require.Len(t, got, len(want))
	for i := range want {
		require.Equal(t, sinktest.Values(want[i]), sinktest.Values(got[i]))
	}
}

func TestParquetKeepsEveryValueOfHostileEvents(t *testing.T) {
	sent := sinktest.Stored(t, "web", sinktest.Hostile(3, 1000)...)
	lines, err := decode(archive.Parquet, encode(t, archive.Parquet, sent))
	require.NoError(t, err)
	requireSameEvents(t, sent, lines)
}

func TestParquetOfVersion1StillOpens(t *testing.T) {
	file, err := os.ReadFile("testdata/format-1/events.parquet")
	require.NoError(t, err)
	want, err := os.ReadFile("testdata/format-1/events.jsonl")
	require.NoError(t, err)
	lines, err := decode(archive.Parquet, file)
	require.NoError(t, err)
	requireSameEvents(t, slices.Collect(strings.Lines(string(want))), lines)
}

func TestParquetHasStatisticsForTextAndTimes(t *testing.T) {
	file := openParquet(t, encode(t, archive.Parquet, []string{
		`{"userId":"b","timestamp":"1970-01-01T00:00:02.000Z"}`, `{"userId":"a","timestamp":"1970-01-01T00:00:01.000Z"}`, `{}`,
	}))
	for column, want := range map[int][]string{table.UserID: {"a", "b"}, table.Timestamp: {"1000", "2000"}} {
		chunk := file.RowGroups()[0].ColumnChunks()[column].(*parquet.FileColumnChunk)
		least, greatest, ok := chunk.Bounds()
		require.True(t, ok)
		assert.Equal(t, want, []string{least.String(), greatest.String()})
		assert.EqualValues(t, 1, chunk.NullCount())
	}
}

func TestALargeParquetFileIsWrittenAGroupAtATime(t *testing.T) {
	var out bytes.Buffer
	encoder := archive.Parquet.NewEncoder(&out)
	line := event.Line(`{"name":"` + strings.Repeat("x", 700_000) + `"}`)
	for range 100 {
		require.NoError(t, encoder.Add(line))
	}
	require.NoError(t, encoder.Close())
	assert.Len(t, openParquet(t, out.Bytes()).RowGroups(), 2)

	same := 0
	for back, err := range archive.Parquet.Lines(bytes.NewReader(out.Bytes()), int64(out.Len())) {
		require.NoError(t, err)
		require.True(t, bytes.Equal(line, back))
		same++
	}
	assert.Equal(t, 100, same)
}

func TestParquetRefusesALineThatIsNoObject(t *testing.T) {
	var out bytes.Buffer
	encoder := archive.Parquet.NewEncoder(&out)
	for _, line := range []string{"", "[]", `{"properties":{"a":}}`, "{\"name\":\"\xff\"}"} {
		require.ErrorIs(t, encoder.Add(event.Line(line)), archive.ErrNotAnEvent, line)
	}
	require.NoError(t, encoder.Close())
	assert.Zero(t, openParquet(t, out.Bytes()).NumRows())
}

func TestParquetFromElsewhereIsNotTakenForEvents(t *testing.T) {
	type other struct{ Name string }
	for version, message := range map[string]string{"": "not written by Hotpath", "2": `version "2"`, "1": "has 1 columns"} {
		var out bytes.Buffer
		require.NoError(t, parquet.Write(&out, []other{{"a"}}, parquet.KeyValueMetadata("hotpath.table", version)))
		_, err := decode(archive.Parquet, out.Bytes())
		assert.ErrorContains(t, err, message)
	}
}

func TestParquetGoesOnWithoutADictionaryThatIsFullOrDoesNotPay(t *testing.T) {
	sent := make([]string, 70_000)
	for i := range sent {
		sent[i] = fmt.Sprintf(`{"messageId":"%d","type":"page","userId":"%d","context":"%0300d"}`, i, i/2, i/4)
	}
	lines, err := decode(archive.Parquet, encode(t, archive.Parquet, sent))
	require.NoError(t, err)
	require.True(t, slices.Equal(sent, lines))
}
