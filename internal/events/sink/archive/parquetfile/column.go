package parquetfile

import (
	"encoding/binary"

	"github.com/parquet-go/parquet-go/format"

	"hotpath/internal/events/table"
)

const (
	// A page ends at pageSize or at pageRows. Most then fit one zstd block, which is compressed in place.
	pageSize, pageRows = 62 << 10, 7500
	// A column goes on without its dictionary once that is full, or if fewer than one in
	// twenty of its first trialValues were repeats.
	trialValues = 2048
)

// A column gathers one column of a row group. Its pages refer to a dictionary for as long as that
// pays, and hold plain values from then on. Every reader knows these two encodings.
type column struct {
	table.Column
	pages *pageEncoder
	// perMilli is how many of the file's units of time make a millisecond.
	perMilli int64

	// The open page has a level for each row, 0 for NULL, and either indexes or values for the others.
	levels  []byte
	indexes []int32
	values  []byte

	dictionary dictionary
	lookups    int
	isPlain    bool

	chunk      pageBuffer
	nulls      int64
	statistics statistics
}

func (c *column) add(cell *table.Cell) {
	switch {
	case !cell.Valid:
		c.levels = append(c.levels, 0)
	case c.Kind == table.Time:
		c.levels = append(c.levels, 1)
		c.values = binary.LittleEndian.AppendUint64(c.values, uint64(cell.Millis*c.perMilli))
		c.statistics.addTime(cell.Millis * c.perMilli)
	case c.isPlain:
		c.levels = append(c.levels, 1)
		c.values = appendPlain(c.values, cell.Bytes)
		c.measure(cell.Bytes)
	default:
		c.levels = append(c.levels, 1)
		c.addToDictionary(cell.Bytes)
	}
	if len(c.values) >= pageSize || len(c.levels) >= pageRows {
		c.endPage()
	}
}

func (c *column) measure(value []byte) {
	if c.Kind == table.Text { // No query can use the least and the greatest JSON.
		c.statistics.addText(value)
	}
}

func (c *column) addToDictionary(value []byte) {
	index, isNew := c.dictionary.index(value)
	if isNew {
		c.measure(value)
	}
	c.indexes = append(c.indexes, index)
	c.lookups++

	failedTrial := c.lookups == trialValues && c.dictionary.len() > trialValues-trialValues/20
	if failedTrial || c.dictionary.isFull() {
		c.endPage()
		c.isPlain = true
	}
}

func (c *column) endPage() {
	if len(c.levels) == 0 {
		return
	}
	c.nulls += c.pages.appendData(&c.chunk, c.levels, c.indexes, c.values)
	c.levels, c.indexes, c.values = c.levels[:0], c.indexes[:0], c.values[:0]
	if cap(c.values) > 4*pageSize { // One huge value must not leave its room in every column.
		c.values = nil
	}
}

// held is how many bytes the column has of the row group.
func (c *column) held() int { return int(c.chunk.size) + len(c.dictionary.page) + len(c.values) }

// finish ends the row group. The metadata lacks what only the file knows.
func (c *column) finish() (dictionaryPage, dataPages [][]byte, metadata format.ColumnMetaData) {
	c.endPage()
	metadata = format.ColumnMetaData{
		Type:         format.ByteArray,
		Encoding:     []format.Encoding{format.Plain, format.RLE},
		PathInSchema: []string{c.Name},
		Codec:        format.Zstd,
		Statistics:   c.statistics.finish(c.nulls),
	}
	if c.Kind == table.Time {
		metadata.Type = format.Int64
	}
	var entries pageBuffer
	if c.dictionary.len() > 0 {
		c.pages.appendDictionary(&entries, c.dictionary.len(), c.dictionary.page)
		metadata.Encoding = append(metadata.Encoding, format.RLEDictionary)
	}
	metadata.TotalCompressedSize = entries.size + c.chunk.size
	metadata.TotalUncompressedSize = entries.uncompressed + c.chunk.uncompressed

	dataPages = c.chunk.pages
	c.chunk = pageBuffer{}
	c.dictionary.reset()
	c.lookups, c.nulls, c.isPlain = 0, 0, false
	return entries.pages, dataPages, metadata
}
