package archive

import (
	"bytes"
	"cmp"
	"io"
	"iter"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/table"
)

type parquetFormat struct{}

func (parquetFormat) Name() string      { return "parquet" }
func (parquetFormat) Extension() string { return ".parquet" }
func (parquetFormat) newBuffer() buffer { return new(parquetBuffer) }

func (parquetFormat) NewEncoder(w io.Writer) Encoder {
	return &parquetEncoder{Writer: parquetfile.NewWriter(w)}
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
	splitter table.Splitter
}

func (e *parquetEncoder) Add(line event.Line) error {
	if !isObject(line) {
		return ErrNotAnEvent
	}
	row, _ := e.splitter.Split(line)
	return e.Write(row)
}

type parquetBuffer struct {
	file     bytes.Buffer
	writer   *parquetfile.Writer
	splitter table.Splitter
	started  bool
	err      error
}

func (b *parquetBuffer) start() {
	if b.writer == nil {
		b.writer = parquetfile.NewWriter(&b.file)
	}
	b.file.Reset()
	b.started = true
}

func (b *parquetBuffer) add(line event.Line) (extraValues int) {
	if !b.started {
		b.start()
	}
	row, extraValues := b.splitter.Split(line)
	b.err = cmp.Or(b.err, b.writer.Write(row))
	return extraValues
}

func (b *parquetBuffer) finish() ([]byte, error) {
	if b.started {
		b.err = cmp.Or(b.err, b.writer.Close())
		b.started = false
	}
	return b.file.Bytes(), b.err
}
