package archive

import (
	"bytes"
	"cmp"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress/zstd"

	"hotpath/internal/events/event"
	"hotpath/internal/events/table"
)

// Every file says in its metadata which version of the table it holds.
const versionKey, tableVersion = "hotpath.table", "1"

type parquetFormat struct{}

func (parquetFormat) Name() string      { return "parquet" }
func (parquetFormat) Extension() string { return ".parquet" }
func (parquetFormat) newBuffer() buffer { return new(parquetBuffer) }

func (parquetFormat) NewEncoder(w io.Writer) Encoder { return newParquetEncoder(w) }

// An orderedGroup has its fields in the table's order. A parquet.Group sorts them by name.
type orderedGroup struct{ parquet.Group }

func (g orderedGroup) Fields() []parquet.Field {
	byName := g.Group.Fields()
	ordered := make([]parquet.Field, 0, table.Width)
	for _, column := range table.Columns {
		i := slices.IndexFunc(byName, func(f parquet.Field) bool { return f.Name() == column.Name })
		ordered = append(ordered, byName[i])
	}
	return ordered
}

// parquetSchema keeps to the plain and dictionary encodings, which every reader knows.
func parquetSchema() *parquet.Schema {
	nodes := map[table.Kind]parquet.Node{
		table.Text: parquet.String(),
		table.Time: parquet.Timestamp(parquet.Millisecond),
		table.JSON: parquet.JSON(),
	}
	group := parquet.Group{}
	for i, column := range table.Columns {
		node := parquet.Encoded(nodes[column.Kind], &parquet.Plain)
		if i == table.Type || i == table.Event || i == table.Name || i == table.SourceName {
			node = parquet.Encoded(nodes[column.Kind], &parquet.RLEDictionary)
		}
		group[column.Name] = parquet.Optional(node)
	}
	return parquet.NewSchema("events", orderedGroup{group})
}

var parquetOptions = func() []parquet.WriterOption {
	options := []parquet.WriterOption{
		parquetSchema(),
		parquet.Compression(&zstd.Codec{Level: zstd.SpeedFastest}),
		parquet.DataPageVersion(1),
		parquet.DataPageStatistics(false), // The column index has them.
		parquet.PageBufferSize(1 << 20),
		parquet.DictionaryMaxBytes(1 << 20),
		parquet.KeyValueMetadata(versionKey, tableVersion),
	}
	for _, column := range table.Columns {
		if column.Kind == table.JSON { // No query can use the least and the greatest JSON text.
			options = append(options, parquet.SkipPageBounds(column.Name))
		}
	}
	return options
}()

const (
	// chunkSize is how many bytes of lines are handed to the column writers at once.
	chunkSize = 64 << 10
	// rowGroupSize is how many bytes of lines end a row group, which is held compressed until then.
	rowGroupSize = 64 << 20
)

type parquetEncoder struct {
	file     *parquet.Writer
	splitter table.Splitter
	// chunk has the values that the columns have not got yet. Their bytes are in text.
	chunk [table.Width][]parquet.Value
	text  []byte

	chunkBytes, groupBytes int
}

func newParquetEncoder(w io.Writer) *parquetEncoder {
	return &parquetEncoder{file: parquet.NewWriter(w, parquetOptions...)}
}

func (e *parquetEncoder) Add(line event.Line) error {
	if !isObject(line) {
		return ErrNotAnEvent
	}
	_, err := e.add(line)
	return err
}

func (e *parquetEncoder) add(line event.Line) (extraValues int, err error) {
	row, extraValues := e.splitter.Split(line)
	for i := range row {
		e.chunk[i] = append(e.chunk[i], e.valueOf(&row[i], i))
	}
	e.chunkBytes += len(line)
	if e.chunkBytes >= chunkSize {
		err = e.writeChunk()
	}
	return extraValues, err
}

func (e *parquetEncoder) valueOf(cell *table.Cell, column int) parquet.Value {
	const null, present = 0, 1 // definition levels
	switch {
	case !cell.Valid:
		return parquet.NullValue().Level(0, null, column)
	case table.Columns[column].Kind == table.Time:
		return parquet.Int64Value(cell.Millis).Level(0, present, column)
	}
	start := len(e.text)
	e.text = append(e.text, cell.Bytes...)
	return parquet.ByteArrayValue(e.text[start:]).Level(0, present, column)
}

func (e *parquetEncoder) writeChunk() error {
	for i, column := range e.file.ColumnWriters() {
		if _, err := column.WriteRowValues(e.chunk[i]); err != nil {
			return err
		}
		e.chunk[i] = e.chunk[i][:0]
	}
	e.text = e.text[:0]
	e.groupBytes += e.chunkBytes
	e.chunkBytes = 0
	if e.groupBytes < rowGroupSize {
		return nil
	}
	e.groupBytes = 0
	return e.file.Flush()
}

func (e *parquetEncoder) Close() error {
	if err := e.writeChunk(); err != nil {
		return err
	}
	return e.file.Close()
}

// A parquetBuffer has a new encoder for each file, so that a sink at rest holds no pages.
type parquetBuffer struct {
	file    bytes.Buffer
	encoder *parquetEncoder
	err     error
}

func (b *parquetBuffer) add(line event.Line) (extraValues int) {
	if b.encoder == nil {
		b.file.Reset()
		b.encoder = newParquetEncoder(&b.file)
	}
	extraValues, err := b.encoder.add(line)
	b.err = cmp.Or(b.err, err)
	return extraValues
}

func (b *parquetBuffer) finish() ([]byte, error) {
	if b.encoder != nil {
		b.err = cmp.Or(b.err, b.encoder.Close())
		b.encoder = nil
	}
	return b.file.Bytes(), b.err
}
