package table

import (
	"time"
	"unsafe"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// A Splitter turns lines into rows. Its zero value is ready for use.
type Splitter struct {
	// FitsTime, if set, says which times the destination's columns can hold.
	FitsTime func(time.Time) bool

	row   Row
	extra []byte
}

// Split returns the row for a line, which must be a valid JSON object, and how many values went to
// [Extra]. The row shares the line's memory, must not be written through, and lasts until the next call.
func (s *Splitter) Split(line event.Line) (row *Row, extraValues int) {
	s.row = Row{}
	s.extra = s.extra[:0]
	// A copy of every line would keep the garbage collector busy.
	object := gjson.Parse(unsafe.String(unsafe.SliceData(line), len(line))) //nolint:gosec // Nothing outlives the row.
	object.ForEach(func(key, value gjson.Result) bool {
		if !s.fill(columnOf(key.Str), &value) {
			s.keepExtra(key.Raw, value.Raw)
			extraValues++
		}
		return true
	})
	if extraValues > 0 {
		s.extra[0] = '{'
		s.extra = append(s.extra, '}')
		s.row[Extra] = Cell{Valid: true, Bytes: s.extra}
	}
	return &s.row, extraValues
}

// fill puts a value in its column, if it would come back from there unchanged.
func (s *Splitter) fill(column int, value *gjson.Result) (fits bool) {
	cell := &s.row[column]
	if column == Extra || cell.Valid {
		return false
	}
	switch Columns[column].Kind {
	case Text:
		if value.Str != "" {
			*cell = Cell{Valid: true, Bytes: bytesOf(value.Str)}
		}
	case Time:
		t, ok := parseTime(value.Str)
		if ok && (s.FitsTime == nil || s.FitsTime(t)) {
			*cell = Cell{Valid: true, Millis: t.UnixMilli()}
		}
	case JSON:
		if value.Type != gjson.Null {
			*cell = Cell{Valid: true, Bytes: bytesOf(value.Raw)}
		}
	}
	return cell.Valid
}

func (s *Splitter) keepExtra(key, value string) {
	s.extra = append(s.extra, ',')
	s.extra = append(s.extra, key...)
	s.extra = append(s.extra, ':')
	s.extra = append(s.extra, value...)
}

// parseTime reads only TimeLayout. It names RFC 3339, for which package time has a fast path.
func parseTime(text string) (t time.Time, ok bool) {
	const dot, zone = len("2006-01-02T15:04:05"), len(TimeLayout) - 1
	if len(text) != len(TimeLayout) || text[dot] != '.' || text[zone] != 'Z' {
		return t, false
	}
	t, err := time.Parse(time.RFC3339, text)
	return t, err == nil
}

func bytesOf(text string) []byte {
	return unsafe.Slice(unsafe.StringData(text), len(text)) //nolint:gosec // Cells are only read.
}
