package iceberg

import (
	"bytes"
	"cmp"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
)

// A dayFile is a batch's events of one day, encoded but for the footer.
type dayFile struct {
	day    manifest.Day
	body   []byte
	footer parquetfile.Footer
}

// undated stands for the day of an event whose receivedAt the table cannot hold. Its partition is NULL.
const undated manifest.Day = -1 << 31

func dayOf(row *table.Row) manifest.Day {
	if !row[table.ReceivedAt].Valid {
		return undated
	}
	return manifest.DayOf(time.UnixMilli(row[table.ReceivedAt].Millis))
}

// An encoder makes a file for each day of a batch. It encodes the first day's events as they come, and
// keeps the others' lines for the end, since a writer for each day would take megabytes.
type encoder struct {
	out  bytes.Buffer
	rows parquetfile.IcebergWriter
	// day is that of the open file, if isOpen.
	day    manifest.Day
	isOpen bool
	err    error

	later     map[manifest.Day][]event.Line
	laterSize int
}

func newEncoder() *encoder {
	e := &encoder{later: map[manifest.Day][]event.Line{}}
	e.rows = parquetfile.NewIcebergWriter(&e.out)
	return e
}

// add takes an event in both forms, and keeps the memory of neither.
func (e *encoder) add(row *table.Row, line event.Line) {
	day := dayOf(row)
	if !e.isOpen {
		e.day, e.isOpen = day, true
	}
	if day == e.day {
		e.err = cmp.Or(e.err, e.rows.Write(row))
		return
	}
	e.later[day] = append(e.later[day], bytes.Clone(line))
	e.laterSize += len(line)
}

// held is about how much memory the events take.
func (e *encoder) held() int { return e.out.Len() + e.rows.Held() + e.laterSize }

// finish returns the files, and begins another batch.
func (e *encoder) finish() (files []dayFile, _ error) {
	if e.isOpen {
		files = append(files, e.endFile())
	}
	var splitter table.Splitter
	for _, day := range slices.Sorted(maps.Keys(e.later)) {
		for _, line := range e.later[day] {
			row, _ := splitter.Split(line)
			e.add(row, line)
		}
		files = append(files, e.endFile())
	}
	clear(e.later)
	e.laterSize = 0
	return files, e.err
}

func (e *encoder) endFile() dayFile {
	e.out.Grow(e.rows.Held()) // Growing by steps would take twice as much.
	footer, err := e.rows.End()
	e.err = cmp.Or(e.err, err)
	file := dayFile{day: e.day, body: e.out.Bytes(), footer: footer}
	e.out, e.isOpen = bytes.Buffer{}, false
	return file
}
