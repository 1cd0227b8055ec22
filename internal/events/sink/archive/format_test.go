package archive_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/objstore/folder"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/objstore"

	"github.com/stretchr/testify/assert"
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

var threeHours = sink.Batch{Name: "20270115T090000.000Z-node-lake-1-30", Time: time.Date(2027, 1, 15, 9, 0, 0, 0, time.UTC)}

// addThreeHours adds events of 9, 8 and 10 o'clock in turn, and returns them by their file.
func addThreeHours(s sink.Sink, format archive.Format) map[string][]string {
	byFile := map[string][]string{}
	for i := range 30 {
		at, line := threeHours.Time.Add(time.Duration((i+1)%3-1)*time.Hour), fmt.Sprintf(`{"messageId":"%d"}`, i)
		s.(sink.Gatherer).Add(sink.Record{Line: []byte(line), ReceivedAt: at.UnixMilli()})
		key := archive.Partition(at) + at.Format("20060102T150405.000Z") + "-node-lake-1-30" + format.Extension()
		byFile[key] = append(byFile[key], line)
	}
	return byFile
}

// A failingWriter turns down its Put of that number.
type failingWriter struct {
	objstore.Writer
	failAt int
}

func (w *failingWriter) Put(ctx context.Context, key string, content []byte) error {
	if w.failAt--; w.failAt == 0 {
		return errors.New("refused")
	}
	return w.Writer.Put(ctx, key, content)
}

func TestABatchThatSpansHoursHasOneFileForEachHoweverOftenItIsRepeated(t *testing.T) {
	for _, format := range archive.Formats {
		dir, got := t.TempDir(), map[string][]string{}
		var want map[string][]string
		for failAt := 1; failAt <= 5; failAt++ { // Each is a process that dies, and a job takes away what it published.
			s := archive.New(archive.Config{Format: format.Name()}, &failingWriter{folder.NewWriter(disk.OS, dir, "node"), failAt}, sinktest.Options)
			want = addThreeHours(s, format)
			require.Equal(t, failAt <= len(want), s.Send(t.Context(), sink.Request{Batch: threeHours}) != nil)
			for key := range want {
				if content, err := os.ReadFile(filepath.Join(dir, key)); err == nil {
					lines, err := decode(format, content)
					require.NoError(t, errors.Join(err, os.Remove(filepath.Join(dir, key))))
					got[key] = append(got[key], lines...)
				}
			}
		}
		assert.Equal(t, want, got)
	}
}

func TestABatchEndsBeforeItsHoursTakeTooMuchMemory(t *testing.T) {
	s, hours := archive.New(archive.Config{Format: "jsonl"}, nil, sinktest.Options), 0
	for ; !s.(sink.Holder).IsFull(); hours++ {
		s.(sink.Gatherer).Add(sink.Record{Line: []byte(`{}`), ReceivedAt: int64(hours) * time.Hour.Milliseconds()})
	}
	assert.Equal(t, 25, hours)
}
