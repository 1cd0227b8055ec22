package icebergtest

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/require"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/config"
)

// Lines returns the events in the files of a table's head, whose totals must agree.
func Lines(t *testing.T, settings *iceberg.Config, u config.URL) []string {
	t.Helper()
	opened, err := settings.OpenTable(t.Context(), u)
	require.NoError(t, err)
	defer opened.Close()
	state, err := opened.LoadOrCreate(t.Context())
	require.NoError(t, err)
	contents, err := state.Contents(t.Context())
	require.NoError(t, err)
	lines := LinesOf(t, state, contents.Data...)
	if head := state.Head(); head != nil {
		require.Equal(t, fmt.Sprint(len(lines), len(contents.Data)), head.Summary["total-records"]+" "+head.Summary["total-data-files"])
	}
	return lines
}

// LinesOf returns the events in some files.
func LinesOf(t *testing.T, s *icetable.State, files ...*icetable.File) (lines []string) {
	t.Helper()
	for _, f := range files {
		require.NoError(t, s.Open(t.Context(), f, func(rows *parquetfile.IcebergFile) error {
			return rows.Read(nil, func(_ int64, row *table.Row) error {
				lines = append(lines, string(row.AppendLine(nil)))
				return nil
			})
		}))
	}
	return lines
}
