package manifest

import (
	"encoding/binary"
	"slices"
	"time"
	"unicode/utf8"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/table"
)

// Statistics let a reader skip a file. Each list is by the columns' ids.
type Statistics struct {
	ColumnSizes []Count `avro:"column_sizes,omitzero"`
	ValueCounts []Count `avro:"value_counts,omitzero"`
	NullCounts  []Count `avro:"null_value_counts,omitzero"`
	NaNCounts   []Count `avro:"nan_value_counts,omitzero"`
	LowerBounds []Bound `avro:"lower_bounds,omitzero"`
	UpperBounds []Bound `avro:"upper_bounds,omitzero"`
}

// A Count is one column's.
type Count struct {
	ID    int   `avro:"key"`
	Value int64 `avro:"value"`
}

// A Bound is one column's.
type Bound struct {
	ID    int    `avro:"key"`
	Value []byte `avro:"value"`
}

// Describe returns a Parquet file's entry, without its partition.
func Describe(path string, size int64, s *parquetfile.Summary, ids *parquetfile.FieldIDs) *File {
	f := &File{Path: path, Format: "PARQUET", Rows: s.Rows, Size: size, SplitOffsets: s.Offsets}
	for i, column := range s.Columns {
		if column == nil {
			continue
		}
		f.ColumnSizes = append(f.ColumnSizes, Count{ids[i], column.Size})
		f.ValueCounts = append(f.ValueCounts, Count{ids[i], s.Rows})
		f.NullCounts = append(f.NullCounts, Count{ids[i], column.Nulls})
		lower, upper := column.Least, column.Greatest
		if table.Columns[i].Kind != table.Time {
			lower, upper = shortenBounds(lower, upper)
		}
		if lower != nil && upper != nil {
			f.LowerBounds = append(f.LowerBounds, Bound{ids[i], lower})
			f.UpperBounds = append(f.UpperBounds, Bound{ids[i], upper})
		}
	}
	return f
}

// boundLength is Iceberg's default, in characters.
const boundLength = 16

// shortenBounds returns text that is no greater than least, and no less than greatest. It gives nil if there is none.
func shortenBounds(least, greatest []byte) (lower, upper []byte) {
	if least == nil || !utf8.Valid(least) || !utf8.Valid(greatest) {
		return nil, nil
	}
	low, high := []rune(string(least)), []rune(string(greatest))
	lower = []byte(string(low[:min(len(low), boundLength)]))
	if len(high) <= boundLength {
		return lower, greatest
	}
	for end := boundLength; end > 0; end-- {
		if next := high[end-1] + 1; utf8.ValidRune(next) {
			return lower, []byte(string(append(high[:end-1], next)))
		}
	}
	return nil, nil
}

// Period returns the bounds of a column of times. ok is false unless every row is known to be within them.
func (s *Statistics) Period(id int) (first, last time.Time, ok bool) {
	find := func(bounds []Bound) (time.Time, bool) {
		i := slices.IndexFunc(bounds, func(b Bound) bool { return b.ID == id && len(b.Value) == 8 })
		if i < 0 {
			return time.Time{}, false
		}
		return time.UnixMicro(int64(binary.LittleEndian.Uint64(bounds[i].Value))), true
	}
	first, hasFirst := find(s.LowerBounds)
	last, hasLast := find(s.UpperBounds)
	return first, last, hasFirst && hasLast && slices.Contains(s.NullCounts, Count{id, 0})
}
