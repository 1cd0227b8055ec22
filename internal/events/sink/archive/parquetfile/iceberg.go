package parquetfile

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"hotpath/internal/events/table"
)

const microsPerMilli = 1000

// FieldIDs are the numbers by which an Iceberg table knows the columns.
type FieldIDs [table.Width]int

// An IcebergWriter is a [Writer] with Iceberg's types: times are in microseconds, and JSON is a string.
type IcebergWriter struct{ rows *Writer }

// NewIcebergWriter starts a file on out.
func NewIcebergWriter(out io.Writer) IcebergWriter {
	return IcebergWriter{newWriter(out, microsPerMilli)}
}

// Write appends a row, and keeps none of its memory.
func (w IcebergWriter) Write(row *table.Row) error { return w.rows.Write(row) }

// Held is about how many bytes of the file have yet to be written.
func (w IcebergWriter) Held() int { return w.rows.Held() }

// End writes all of the file but its footer. The next Write begins a new one.
func (w IcebergWriter) End() (Footer, error) {
	footer := Footer{w.rows.endGroups()}
	w.rows.written = 0
	return footer, w.rows.err
}

// A Footer ends a file. Only it depends on the table, so rows can be encoded while the catalog is down.
type Footer struct{ groups []format.RowGroup }

// Encode returns the last bytes of the file.
func (f Footer) Encode(ids *FieldIDs) ([]byte, error) {
	group := parquet.Group{}
	for i, column := range table.Columns {
		node := parquet.String()
		if column.Kind == table.Time {
			node = parquet.Timestamp(parquet.Microsecond)
		}
		group[column.Name] = parquet.FieldID(parquet.Optional(node), ids[i])
	}
	empty, err := footerOf(parquet.NewSchema("events", orderedGroup{group}))
	if err != nil {
		return nil, err
	}
	return encodeFooter(empty, f.groups)
}

// Summary describes the file.
func (f Footer) Summary() Summary {
	columns := make([]int, table.Width)
	for i := range columns {
		columns[i] = i
	}
	return summarize(f.groups, columns)
}

// A Summary is what a table's manifest says of a file.
type Summary struct {
	Rows int64
	// Offsets has the start of each row group.
	Offsets []int64
	// Columns is nil for one that the file lacks.
	Columns [table.Width]*ColumnSummary
}

// A ColumnSummary is about one column of a whole file.
type ColumnSummary struct {
	Size, Nulls int64
	// Least and Greatest are nil if they are not known. A time is microseconds, in eight bytes with the lowest first.
	Least, Greatest []byte
}

// summarize takes the table's column, or [noColumn], for each of the file's.
func summarize(groups []format.RowGroup, columns []int) (s Summary) {
	for _, group := range groups {
		s.Rows += group.NumRows
		s.Offsets = append(s.Offsets, group.FileOffset)
	}
	for leaf, column := range columns {
		if column != noColumn {
			s.Columns[column] = summarizeColumn(groups, leaf, table.Columns[column].Kind)
		}
	}
	return s
}

func summarizeColumn(groups []format.RowGroup, leaf int, kind table.Kind) *ColumnSummary {
	isBefore := func(a, b []byte) bool { return bytes.Compare(a, b) < 0 }
	if kind == table.Time {
		isBefore = func(a, b []byte) bool {
			return int64(binary.LittleEndian.Uint64(a)) < int64(binary.LittleEndian.Uint64(b))
		}
	}
	var s ColumnSummary
	isBounded := kind != table.JSON
	for _, group := range groups {
		chunk := &group.Columns[leaf].MetaData
		s.Size += chunk.TotalCompressedSize
		s.Nulls += chunk.Statistics.NullCount
		least, greatest := chunk.Statistics.MinValue, chunk.Statistics.MaxValue
		switch {
		case chunk.Statistics.NullCount == group.NumRows:
		case len(least) == 0 || len(greatest) == 0:
			isBounded = false
		default:
			if s.Least == nil || isBefore(least, s.Least) {
				s.Least = least
			}
			if s.Greatest == nil || isBefore(s.Greatest, greatest) {
				s.Greatest = greatest
			}
		}
	}
	if !isBounded {
		s.Least, s.Greatest = nil, nil
	}
	return &s
}
