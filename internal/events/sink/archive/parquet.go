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
	buffer   bytes.Buffer
	rows     *parquetfile.Writer
	splitter table.Splitter
	started  bool
	err      error
}

func (parquetFormat) newSink(w writer, o sink.OpenOptions) sink.Sink {
	s := &parquetSink{writer: w, ExtraValues: sink.NewExtraValues(o)}
	s.finish = s.closeFile
	return s
}

// Add implements sink.Gatherer.
func (s *parquetSink) Add(r sink.Record) {
	if s.rows == nil {
		s.rows = parquetfile.NewWriter(&s.buffer)
	}
	if !s.started {
		s.buffer = bytes.Buffer{}
		s.file, s.started = nil, true
	}
	row, extraValues := s.splitter.Split(r.Line)
	s.CountExtra(extraValues)
	s.err = cmp.Or(s.err, s.rows.Write(row))
}

// IsFull implements sink.Holder.
func (s *parquetSink) IsFull() bool {
	return s.started && s.buffer.Len()+s.rows.Held() >= s.config.maxHeld()
}

func (s *parquetSink) closeFile() ([]byte, error) {
	if s.started {
		s.buffer.Grow(s.rows.Held()) // Growing by steps would take twice as much.
		s.err = cmp.Or(s.err, s.rows.Close())
		s.started = false
	}
	return s.buffer.Bytes(), s.err
}
