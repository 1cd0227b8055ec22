package spool

import (
	"encoding/binary"
	"slices"
)

// A block is a header, an index and a text. The text is the data of its records, each followed by a
// line break, and may be compressed. The index has their tags, and then their lengths and times.
const (
	// blockMagic cannot occur in UTF-8, so a search through damage takes no event's text for a block.
	blockMagic      = "\xffBLK"
	blockHeaderSize = 64

	// fullBlock is the size of text at which a block ends. A larger one would compress little better,
	// and damage costs a whole block.
	fullBlock = 256 << 10
	// maxBlockText allows for the record that fills a block.
	maxBlockText = fullBlock + MaxRecordSize + 1
)

// The kinds of block.
const (
	kindFormat1 = 0 // never stored: a record of format 1, read as a block of one
	kindRecords = 1
)

// A block's flags.
const (
	// flagDeflated says that the text is stored as a jsongz.Part.
	flagDeflated = 1 << iota
	// flagAfterSync says that all earlier blocks had been synced when this one was written.
	flagAfterSync
	// flagMarked says that one of the records was added by [Group.AddMarked].
	flagMarked

	knownFlags = flagDeflated | flagAfterSync | flagMarked
)

// A header describes a block.
type header struct {
	// start is where the block begins. Only its Seq is stored.
	start            location
	kind, flags      uint16
	count            uint32
	earliest, latest int64 // of the records' times

	indexSize, storedSize, textSize uint32
	// textSum is gzip's CRC, which lets an archive join the block unread. The others are CRC-32C.
	indexSum, storedSum, textSum uint32
}

// indexOffset and storedOffset are counted from the block's start.
func (h *header) indexOffset() int {
	if h.kind == kindFormat1 {
		return 0
	}
	return blockHeaderSize
}

func (h *header) storedOffset() int { return h.indexOffset() + int(h.indexSize) }
func (h *header) size() int         { return h.storedOffset() + int(h.storedSize) }
func (h *header) deflated() bool    { return h.flags&flagDeflated != 0 }

func (h *header) end() location {
	return location{h.start.seq + uint64(h.count), h.start.offset + uint64(h.size())}
}

func (h *header) holds(p Position) bool { return p.Seq-h.start.seq < uint64(h.count) }

// put writes the header over the start of block.
func (h *header) put(block []byte) {
	b := append(block[:0], blockMagic...)
	b = le.AppendUint16(b, h.kind)
	b = le.AppendUint16(b, h.flags)
	b = le.AppendUint64(b, h.start.seq)
	b = le.AppendUint32(b, h.count)
	b = le.AppendUint64(b, uint64(h.earliest))
	b = le.AppendUint64(b, uint64(h.latest))
	for _, n := range [...]uint32{h.indexSize, h.storedSize, h.textSize, h.indexSum, h.storedSum, h.textSum} {
		b = le.AppendUint32(b, n)
	}
	seal(b)
}

// parse reports whether b, which lies at offset, starts with a block's header.
func (h *header) parse(b []byte, offset uint64) bool {
	if len(b) < blockHeaderSize || string(b[:len(blockMagic)]) != blockMagic {
		return false
	}
	if _, intact := unseal(b[:blockHeaderSize]); !intact {
		return false
	}
	*h = header{
		kind: le.Uint16(b[4:]), flags: le.Uint16(b[6:]),
		start: location{le.Uint64(b[8:]), offset}, count: le.Uint32(b[16:]),
		earliest: int64(le.Uint64(b[20:])), latest: int64(le.Uint64(b[28:])),
		indexSize: le.Uint32(b[36:]), storedSize: le.Uint32(b[40:]), textSize: le.Uint32(b[44:]),
		indexSum: le.Uint32(b[48:]), storedSum: le.Uint32(b[52:]), textSum: le.Uint32(b[56:]),
	}
	return h.isPossible()
}

// isPossible keeps a header that no writer made from causing a huge allocation.
func (h *header) isPossible() bool {
	const maxIndexEntry = tagSize + 2*binary.MaxVarintLen64
	if !h.deflated() && h.storedSize != h.textSize {
		return false
	}
	return h.kind != kindFormat1 && h.textSize <= maxBlockText && h.storedSize <= h.textSize &&
		h.count > 0 && h.count <= h.textSize && h.indexSize > h.count*tagSize && h.indexSize <= h.count*maxIndexEntry
}

// appendIndex stores each time as its distance from the earliest.
func appendIndex(b []byte, records []Record, earliest int64) []byte {
	for i := range records {
		b = append(b, records[i].Tag[:]...)
	}
	for i := range records {
		b = binary.AppendUvarint(b, uint64(len(records[i].Data)))
		b = binary.AppendUvarint(b, uint64(records[i].Time-earliest))
	}
	return b
}

// An indexEntry is a record without its data, which is at text[from:to].
type indexEntry struct {
	tag      [tagSize]byte
	time     int64
	from, to uint32
}

// parseIndex reuses entries. It reports false if the index is damaged.
func (h *header) parseIndex(entries []indexEntry, index []byte) ([]indexEntry, bool) {
	if len(index) != int(h.indexSize) {
		return entries, false
	}
	if h.kind == kindFormat1 {
		return append(entries[:0], format1Entry(h, index)), true
	}
	if checksum(index) != h.indexSum {
		return entries, false
	}
	entries = slices.Grow(entries[:0], int(h.count))[:h.count]
	numbers := index[h.count*tagSize:]
	var from uint32
	for i := range entries {
		length, lengthWidth := binary.Uvarint(numbers)
		if lengthWidth <= 0 || length >= uint64(h.textSize-from) {
			return entries, false
		}
		delay, delayWidth := binary.Uvarint(numbers[lengthWidth:])
		if delayWidth <= 0 {
			return entries, false
		}
		numbers = numbers[lengthWidth+delayWidth:]
		entries[i] = indexEntry{[tagSize]byte(index[i*tagSize:]), h.earliest + int64(delay), from, from + uint32(length)}
		from += uint32(length) + 1
	}
	return entries, true
}

// storedIsIntact checks the text as it lies on the disk.
func (h *header) storedIsIntact(stored []byte) bool {
	if len(stored) != int(h.storedSize) {
		return false
	}
	if h.kind == kindFormat1 {
		return format1Checksum(stored) == h.storedSum
	}
	return checksum(stored) == h.storedSum
}
