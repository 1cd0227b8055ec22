package parquetfile

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

var (
	levelEncoding = &rle.Encoding{BitWidth: 1}
	indexEncoding = &rle.DictionaryEncoding{}
)

// newCompressor also codes the blocks in which it finds no repeat, which shrinks random ids by a quarter.
// The frames have checksums, since parquet-go does not verify a dictionary page's own.
func newCompressor() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1),
		zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderCRC(true), zstd.WithWindowSize(1<<20))
}

// A pageBuffer holds finished pages, each with its header.
type pageBuffer struct {
	// pages are kept apart, since one slice for all would leave several times their size as garbage.
	pages [][]byte
	// uncompressed is the size that they would have without compression.
	size, uncompressed int64
}

// A pageEncoder has the scratch space that all of a file's columns share.
type pageEncoder struct {
	compressor                *zstd.Encoder
	encoded, body, compressed []byte
	// err is the first failure.
	err error
}

// appendData appends a data page of version 1, and returns how many of its rows are NULL.
func (e *pageEncoder) appendData(to *pageBuffer, levels []byte, indexes []int32, values []byte) (nulls int64) {
	nulls = int64(bytes.Count(levels, []byte{0}))
	header := format.DataPageHeader{
		NumValues:               int32(len(levels)),
		Encoding:                format.Plain,
		DefinitionLevelEncoding: format.RLE,
		RepetitionLevelEncoding: format.RLE,
		Statistics:              format.Statistics{NullCount: nulls},
	}
	e.encoded = e.check(levelEncoding.EncodeLevels(e.encoded, levels))
	e.body = binary.LittleEndian.AppendUint32(e.body[:0], uint32(len(e.encoded)))
	e.body = append(e.body, e.encoded...)
	if len(indexes) > 0 {
		header.Encoding = format.RLEDictionary
		e.encoded = e.check(indexEncoding.EncodeInt32(e.encoded, indexes))
		values = e.encoded
	}
	e.body = append(e.body, values...)
	e.append(to, format.PageHeader{Type: format.DataPage, DataPageHeader: thrift.New(header)}, e.body)
	return nulls
}

func (e *pageEncoder) appendDictionary(to *pageBuffer, count int, entries []byte) {
	header := format.DictionaryPageHeader{NumValues: int32(count), Encoding: format.Plain}
	e.append(to, format.PageHeader{Type: format.DictionaryPage, DictionaryPageHeader: thrift.New(header)}, entries)
}

func (e *pageEncoder) append(to *pageBuffer, header format.PageHeader, body []byte) {
	e.compressed = e.compressor.EncodeAll(body, e.compressed[:0])
	header.UncompressedPageSize = int32(len(body))
	header.CompressedPageSize = int32(len(e.compressed))
	header.CRC = int32(crc32.ChecksumIEEE(e.compressed))
	encodedHeader := e.check(thrift.Marshal(new(thrift.CompactProtocol), &header))
	page := slices.Concat(encodedHeader, e.compressed)
	to.pages = append(to.pages, page)
	to.size += int64(len(page))
	to.uncompressed += int64(len(encodedHeader) + len(body))
}

func (e *pageEncoder) check(data []byte, err error) []byte {
	e.err = cmp.Or(e.err, err)
	return data
}
