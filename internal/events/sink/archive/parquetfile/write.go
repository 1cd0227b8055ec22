package parquetfile

import (
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"hotpath/internal/events/table"
)

const magic = "PAR1"

// A row group ends at rowGroupSize bytes of values. It is held compressed until then, and ends sooner
// if that takes maxGroupHeld.
const rowGroupSize, maxGroupHeld = 64 << 20, 32 << 20

// A Writer writes one file after another to the same place.
type Writer struct {
	out     io.Writer
	columns [table.Width]column
	pages   pageEncoder
	// err is the first failure, after which nothing is written.
	err error

	written int64
	groups  []format.RowGroup

	groupRows, groupBytes, groupHeld int
}

// NewWriter starts a file on out.
func NewWriter(out io.Writer) *Writer { return newWriter(out, 1) }

func newWriter(out io.Writer, perMilli int64) *Writer {
	w := &Writer{out: out}
	w.pages.compressor, _ = newCompressor() // Its options are valid.
	for i := range w.columns {
		w.columns[i].Column = table.Columns[i]
		w.columns[i].pages = &w.pages
		w.columns[i].perMilli = perMilli
	}
	return w
}

// Write appends a row, and keeps none of its memory.
func (w *Writer) Write(row *table.Row) error {
	w.groupHeld = 0
	for i := range row {
		w.columns[i].add(&row[i])
		w.groupHeld += w.columns[i].held()
		w.groupBytes += cellOverhead + len(row[i].Bytes)
	}
	w.groupRows++
	if w.groupBytes >= rowGroupSize || w.groupHeld >= maxGroupHeld {
		w.writeGroup()
	}
	return w.err
}

// Held is about how many bytes of the file have yet to be written.
func (w *Writer) Held() int { return w.groupHeld }

// cellOverhead makes a row group of tiny rows end too.
const cellOverhead = 4

// Close writes the end of the file. The next Write begins a new one.
func (w *Writer) Close() error {
	groups := w.endGroups()
	footer, err := emptyFooter()
	w.fail(err)
	encoded, err := encodeFooter(footer, groups)
	w.fail(err)
	w.write(encoded)
	w.written = 0
	return w.err
}

// endGroups writes all of the file but its footer.
func (w *Writer) endGroups() []format.RowGroup {
	w.writeGroup()
	groups := w.groups
	w.groups = nil
	return groups
}

func encodeFooter(footer format.FileMetaData, groups []format.RowGroup) ([]byte, error) {
	footer.RowGroups = groups
	for _, group := range groups {
		footer.NumRows += group.NumRows
	}
	encoded, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	encoded = binary.LittleEndian.AppendUint32(encoded, uint32(len(encoded)))
	return append(encoded, magic...), err
}

func (w *Writer) writeGroup() {
	if w.written == 0 {
		w.write([]byte(magic))
	}
	if w.groupRows == 0 {
		return
	}
	group := format.RowGroup{NumRows: int64(w.groupRows), FileOffset: w.written, Ordinal: int16(len(w.groups))}
	for i := range w.columns {
		dictionary, data, metadata := w.columns[i].finish()
		w.fail(w.pages.err)
		if len(dictionary) > 0 {
			metadata.DictionaryPageOffset = w.written
			w.write(dictionary...)
		}
		metadata.DataPageOffset = w.written
		w.write(data...)
		metadata.NumValues = group.NumRows
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: metadata})
		group.TotalByteSize += metadata.TotalUncompressedSize
		group.TotalCompressedSize += metadata.TotalCompressedSize
	}
	w.groups = append(w.groups, group)
	w.groupRows, w.groupBytes, w.groupHeld = 0, 0, 0
}

func (w *Writer) write(parts ...[]byte) {
	for _, data := range parts {
		if w.err == nil {
			_, w.err = w.out.Write(data)
		}
		w.written += int64(len(data))
	}
}

func (w *Writer) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}
