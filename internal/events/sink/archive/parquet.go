package archive

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"iter"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/table"
)

type parquetFormat struct{}

func (parquetFormat) Name() string      { return "parquet" }
func (parquetFormat) Extension() string { return ".parquet" }

func (parquetFormat) NewEncoder(w io.Writer) Encoder {
	file := bufio.NewWriterSize(w, ioBufferSize) // Pages are written one by one, and many are small.
	return &parquetEncoder{Writer: parquetfile.NewWriter(file), file: file}
}

func (parquetFormat) Lines(file io.ReaderAt, size int64) iter.Seq2[event.Line, error] {
	return func(yield func(event.Line, error) bool) {
		var line event.Line
		err := parquetfile.Read(file, size, func(row *table.Row) bool {
			line = row.AppendLine(line[:0])
			return yield(line, nil)
		})
		if err != nil {
			yield(nil, notEOF(err))
		}
	}
}

type parquetEncoder struct {
	*parquetfile.Writer
	file     *bufio.Writer
	splitter table.Splitter
}

func (e *parquetEncoder) Close() error { return cmp.Or(e.Writer.Close(), e.file.Flush()) }

func (e *parquetEncoder) Add(line event.Line) error {
	if !isObject(line) {
		return ErrNotAnEvent
	}
	row, _ := e.splitter.Split(line)
	return e.Write(row)
}

type parquetSink struct {
	writer
	sink.ExtraValues
	splitter table.Splitter
}

func (parquetFormat) newSink(w writer, o sink.OpenOptions) sink.Sink {
	s := &parquetSink{writer: w, ExtraValues: sink.NewExtraValues(o)}
	s.newDraft = func() draft {
		d := &parquetDraft{sink: s}
		d.rows = parquetfile.NewWriter(&d.buffer)
		return d
	}
	return s
}

type parquetDraft struct {
	sink    *parquetSink
	buffer  bytes.Buffer
	rows    *parquetfile.Writer
	started bool
	err     error
}

func (d *parquetDraft) add(line event.Line) {
	if !d.started {
		d.buffer, d.started = bytes.Buffer{}, true
	}
	row, extraValues := d.sink.splitter.Split(line)
	d.sink.CountExtra(extraValues)
	d.err = cmp.Or(d.err, d.rows.Write(row))
}

func (d *parquetDraft) held() int { return d.buffer.Len() + d.rows.Held() }

func (d *parquetDraft) finish() ([]byte, error) {
	if d.started {
		d.buffer.Grow(d.rows.Held()) // Growing by steps would take twice as much.
		d.err = cmp.Or(d.err, d.rows.Close())
		d.started = false
	}
	return d.buffer.Bytes(), d.err
}
