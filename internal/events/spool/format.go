package spool

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"

	"github.com/zeebo/xxh3"
)

// docs/storage.md describes these formats. All numbers are little-endian.
const (
	formatVersion = 1

	segmentMagic      = "HOTSPOOL"
	segmentHeaderSize = 40
	recordHeaderSize  = 44

	// MaxRecordSize is the most that a Record's Data may hold.
	MaxRecordSize = 2 << 20
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

func checksum(b []byte) uint32 { return crc32.Checksum(b, castagnoli) }

// seal appends a checksum to b, and unseal checks and removes it.
func seal(b []byte) []byte { return le.AppendUint32(b, checksum(b)) }

func unseal(b []byte) ([]byte, bool) {
	end := len(b) - 4
	if end < 0 || le.Uint32(b[end:]) != checksum(b[:end]) {
		return nil, false
	}
	return b[:end], true
}

func newerFormat(name string, version uint32) error {
	return fmt.Errorf("%s has format version %d, and this release reads up to %d; run a newer hotpath", name, version, formatVersion)
}

// A place is a place between two records.
type place struct {
	// Seq counts the records before it.
	Seq uint64
	// Offset counts their bytes, and alone decides which of two positions comes first.
	Offset uint64
}

// Before reports whether p is earlier than q.
func (p place) Before(q place) bool { return p.Offset < q.Offset }

func appendPosition(b []byte, p place) []byte {
	return le.AppendUint64(le.AppendUint64(b, p.Seq), p.Offset)
}

func positionAt(b []byte) place { return place{le.Uint64(b), le.Uint64(b[8:])} }

// A Record is one entry of the log.
type Record struct {
	// Time is in Unix milliseconds.
	Time int64
	// Tag is for the writer to recognise the record by, without reading Data.
	Tag  [16]byte
	Data []byte
}

func (r *Record) size() uint64 { return uint64(recordHeaderSize + len(r.Data)) }

// headerChecksum covers the record's offset too, so that a search through damage cannot take a
// copy of a record, inside another's data, for the real one.
func headerChecksum(header []byte, offset uint64) uint32 {
	return crc32.Update(uint32(offset)^uint32(offset>>32), castagnoli, header[:40])
}

// dataChecksum takes a third of the time of a CRC at the size of an event.
func dataChecksum(data []byte) uint32 { return uint32(xxh3.Hash(data)) }

func appendRecord(b []byte, r *Record, at place) []byte {
	start := len(b)
	b = le.AppendUint32(b, uint32(len(r.Data)))
	b = le.AppendUint64(b, at.Seq)
	b = le.AppendUint64(b, uint64(r.Time))
	b = append(b, r.Tag[:]...)
	b = le.AppendUint32(b, dataChecksum(r.Data))
	b = le.AppendUint32(b, headerChecksum(b[start:], at.Offset))
	return append(b, r.Data...)
}

// recordSize returns the whole size of the record that has this header, or 0 if it is no header.
func recordSize(header []byte, offset uint64) int {
	length := le.Uint32(header)
	if length == 0 || length > MaxRecordSize || le.Uint32(header[40:]) != headerChecksum(header, offset) {
		return 0
	}
	return recordHeaderSize + int(length)
}

// decodeRecord reads a whole record whose header is good.
func decodeRecord(b []byte) (e Entry, ok bool) {
	e.Seq, e.Time, e.Tag, e.Data = le.Uint64(b[4:]), int64(le.Uint64(b[12:])), [16]byte(b[20:]), b[recordHeaderSize:]
	return e, le.Uint32(b[36:]) == dataChecksum(e.Data)
}
