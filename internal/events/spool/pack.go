package spool

import (
	"hash/crc32"
	"slices"
	"sync"

	"hotpath/internal/platform/jsongz"
)

// leastDeflated is the size of text below which a block stays plain. A sync writes a page either way.
const leastDeflated = 4 << 10

// A newBlock is a block on its way to the disk. It gathers records under the log's lock, and is
// packed outside it.
type newBlock struct {
	header
	records []Record // until it is packed
	// packed is the block as it is stored, but for the header, which the committer fills in.
	packed []byte
	// text is kept, for the readers at the head, only if they would otherwise inflate it.
	text []byte
}

var (
	newBlocks   = sync.Pool{New: func() any { return new(newBlock) }}
	compressors = sync.Pool{New: func() any { return new(jsongz.Writer) }}
)

func startBlock(seq uint64) *newBlock {
	b := newBlocks.Get().(*newBlock)
	b.header = header{kind: kindRecords, start: location{seq: seq}}
	return b
}

func (b *newBlock) release() {
	b.dropRecords()
	b.text = b.text[:0]
	newBlocks.Put(b)
}

func (b *newBlock) dropRecords() {
	clear(b.records)
	b.records = b.records[:0]
}

func (b *newBlock) add(r Record) {
	b.records = append(b.records, r)
	b.count++
	b.textSize += uint32(len(r.Data)) + 1
}

// pack encodes the records, whose Data is not used afterwards.
func (b *newBlock) pack(shareText bool) {
	b.earliest, b.latest = b.records[0].Time, b.records[0].Time
	for i := range b.records {
		b.earliest = min(b.earliest, b.records[i].Time)
		b.latest = max(b.latest, b.records[i].Time)
	}
	b.packed = slices.Grow(b.packed[:0], blockHeaderSize)[:blockHeaderSize]
	b.packed = appendIndex(b.packed, b.records, b.earliest)
	b.indexSize = uint32(len(b.packed) - blockHeaderSize)
	b.indexSum = checksum(b.index())

	if b.textSize >= leastDeflated {
		b.deflate()
	}
	if !b.deflated() {
		b.packed = appendText(b.packed, b.records)
		b.textSum = crc32.ChecksumIEEE(b.stored())
	} else if shareText || !b.worthJoining() {
		b.text = appendText(slices.Grow(b.text, int(b.textSize)), b.records)
	}
	b.storedSize = uint32(len(b.stored()))
	b.storedSum = checksum(b.stored())
	b.dropRecords()
}

// deflate appends the compressed text, unless that is no smaller.
func (b *newBlock) deflate() {
	compressor := compressors.Get().(*jsongz.Writer)
	defer compressors.Put(compressor)
	for i := range b.records {
		compressor.Add(b.records[i].Data)
	}
	part := compressor.FinishPart()
	if len(part.Deflated) < int(b.textSize) {
		b.packed = append(b.packed, part.Deflated...)
		b.flags |= flagDeflated
		b.textSum = part.CRC
	}
}

func appendText(text []byte, records []Record) []byte {
	for i := range records {
		text = append(text, records[i].Data...)
		text = append(text, '\n')
	}
	return text
}

func (b *newBlock) index() []byte  { return b.packed[blockHeaderSize:b.storedOffset()] }
func (b *newBlock) stored() []byte { return b.packed[b.storedOffset():] }

// plainText is empty if the text was not kept.
func (b *newBlock) plainText() []byte {
	if b.deflated() {
		return b.text
	}
	return b.stored()
}
