package spool

import (
	"hash/crc32"

	"github.com/zeebo/xxh3"
)

// Format 1 has plain records in place of blocks. Its segments are read where they lie until
// retention removes them, so an upgrade has no step that a power loss could interrupt.
const format1HeaderSize = 44

// parseFormat1 reports whether b, which lies at offset, starts with a record's header. That header
// serves as the index of a block of one.
func (h *header) parseFormat1(b []byte, offset uint64) bool {
	if len(b) < format1HeaderSize {
		return false
	}
	length := le.Uint32(b)
	if length == 0 || length > MaxRecordSize {
		return false
	}
	seed := uint32(offset) ^ uint32(offset>>32)
	if le.Uint32(b[40:]) != crc32.Update(seed, castagnoli, b[:40]) {
		return false
	}
	received := int64(le.Uint64(b[12:]))
	*h = header{
		kind: kindFormat1, flags: flagAfterSync, start: location{le.Uint64(b[4:]), offset}, count: 1,
		earliest: received, latest: received,
		indexSize: format1HeaderSize, storedSize: length, textSize: length, storedSum: le.Uint32(b[36:]),
	}
	return true
}

func format1Entry(h *header, recordHeader []byte) indexEntry {
	return indexEntry{tag: [tagSize]byte(recordHeader[20:]), time: h.earliest, to: h.textSize}
}

func format1Checksum(data []byte) uint32 { return uint32(xxh3.Hash(data)) }
