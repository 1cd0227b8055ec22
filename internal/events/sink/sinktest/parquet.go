package sinktest

import (
	"bytes"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/config"
)

// ParquetRoll is [Roll] for an archive of Parquet files.
var ParquetRoll = archive.Config{Format: archive.Parquet.Name(), RollSize: config.MiB, RollAge: time.Second}

// ParquetLines returns the events of one Parquet file, which must be whole.
func ParquetLines(t *testing.T, file []byte) (lines []string) {
	t.Helper()
	for line, err := range archive.Parquet.Lines(bytes.NewReader(file), int64(len(file))) {
		require.NoError(t, err)
		lines = append(lines, string(line))
	}
	return lines
}
