package spool

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
)

// ../FORMATS.md describes the formats. All numbers are little-endian.
const (
	formatVersion = 2

	// MaxRecordSize is the most that a Record's Data may hold.
	MaxRecordSize = 2 << 20
)

var (
	le         = binary.LittleEndian
	castagnoli = crc32.MakeTable(crc32.Castagnoli)
)

// A Record is one entry of the log.
type Record struct {
	// Time is in Unix milliseconds.
	Time int64
	// Tag is for the writer to recognise the record by, without reading Data.
	Tag  [tagSize]byte
	Data []byte
}

const tagSize = 16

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
