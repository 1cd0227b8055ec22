package archive_test

import (
	"bytes"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/sinktest"
)

func encode(t *testing.T, format archive.Format, lines []string) []byte {
	t.Helper()
	var file bytes.Buffer
	encoder := format.NewEncoder(&file)
	for _, line := range lines {
		require.NoError(t, encoder.Add(event.Line(line)))
	}
	require.NoError(t, encoder.Close())
	return file.Bytes()
}

func decode(format archive.Format, file []byte) (lines []string, err error) {
	for line, err := range format.Lines(bytes.NewReader(file), int64(len(file))) {
		if err != nil {
			return lines, err
		}
		lines = append(lines, string(line))
	}
	return lines, nil
}

func eachFormat(t *testing.T, test func(*testing.T, archive.Format)) {
	for _, format := range archive.Formats {
		t.Run(format.Name(), func(t *testing.T) { test(t, format) })
	}
}

func TestAFileGivesBackItsEventsInOrder(t *testing.T) {
	eachFormat(t, func(t *testing.T, format archive.Format) {
		for _, count := range []int{0, 1, 5000} {
			sent := sinktest.Events(count)
			lines, err := decode(format, encode(t, format, sent))
			require.NoError(t, err)
			require.Len(t, lines, count)
			for i := range sent {
				require.JSONEq(t, sent[i], lines[i])
			}
		}
	})
}

func TestADamagedFileGivesAnErrorAndNoPartOfALine(t *testing.T) {
	eachFormat(t, func(t *testing.T, format archive.Format) {
		file := encode(t, format, sinktest.Events(2000))
		for _, size := range []int{0, 3, len(file) / 2, len(file) - 1} {
			lines, err := decode(format, file[:size])
			require.Error(t, err, "cut to %d bytes", size)
			for _, line := range lines {
				require.Len(t, line, 400)
			}
		}
		file[len(file)/2] ^= 1
		_, err := decode(format, file)
		require.Error(t, err)
	})
}
