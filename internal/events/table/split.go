package table

import (
	"bytes"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/rawjson"
)

// A Splitter turns lines into rows. Its zero value is ready for use.
type Splitter struct {
	row Row
	// hasEscapes is about the whole line. Most have none, which spares a search of each string.
	hasEscapes bool
	// unescaped has the text of the row's strings that have escapes.
	unescaped []byte
	extra     []byte
}

// Split returns the row for a line, which must be a valid JSON object, and how many values went to
// [Extra]. The row shares the line's memory, and lasts until the next call.
func (s *Splitter) Split(line event.Line) (row *Row, extraValues int) {
	s.row = Row{}
	s.hasEscapes = bytes.IndexByte(line, '\\') >= 0
	s.unescaped = s.unescaped[:0]
	s.extra = s.extra[:0]
	for key, value := range rawjson.Members([]byte(line)) {
		if !s.fill(columnOf(s.textOf(key)), value) {
			s.keepExtra(key, value)
			extraValues++
		}
	}
	if extraValues > 0 {
		s.extra[0] = '{'
		s.extra = append(s.extra, '}')
		s.row[Extra] = Cell{Valid: true, Bytes: s.extra}
	}
	return &s.row, extraValues
}

// fill puts a value in its column, if it would come back from there unchanged.
func (s *Splitter) fill(column int, value []byte) (fits bool) {
	cell := &s.row[column]
	if column == Extra || cell.Valid {
		return false
	}
	switch Columns[column].Kind {
	case Text:
		cell.Bytes = s.textOf(value)
		cell.Valid = cell.Bytes != nil
	case Time:
		cell.Millis, cell.Valid = s.timeOf(value)
	case JSON:
		if string(value) != "null" {
			cell.Bytes, cell.Valid = value, true
		}
	}
	return cell.Valid
}

// textOf returns nil for an empty string, and for any other kind of value.
func (s *Splitter) textOf(value []byte) []byte {
	if len(value) <= len(`""`) || value[0] != '"' {
		return nil
	}
	if !s.hasEscapes || bytes.IndexByte(value, '\\') < 0 {
		return value[1 : len(value)-1]
	}
	start := len(s.unescaped)
	s.unescaped, _ = jsontext.AppendUnquote(s.unescaped, value) // It puts U+FFFD for what it complains of.
	return s.unescaped[start:]
}

// timeOf reads only TimeLayout, and only the years that a column holds.
func (s *Splitter) timeOf(value []byte) (millis int64, ok bool) {
	millis, ok = event.UsualTime(value)
	if !ok {
		millis, ok = parseTime(s.textOf(value))
	}
	if !ok || millis < FirstMillis || millis > LastMillis {
		return 0, false
	}
	return millis, true
}

// parseTime uses UnmarshalText, which needs no string.
func parseTime(text []byte) (millis int64, ok bool) {
	const dot, zone = len("2006-01-02T15:04:05"), len(TimeLayout) - 1
	if len(text) != len(TimeLayout) || text[dot] != '.' || text[zone] != 'Z' {
		return 0, false
	}
	var t time.Time
	err := t.UnmarshalText(text)
	return t.UnixMilli(), err == nil
}

func (s *Splitter) keepExtra(key, value []byte) {
	s.extra = append(s.extra, ',')
	s.extra = append(s.extra, key...)
	s.extra = append(s.extra, ':')
	s.extra = append(s.extra, value...)
}
