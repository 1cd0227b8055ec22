package spill

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"iter"
	"slices"

	"hotpath/internal/platform/jsongz"
)

// A header starts a block, and is followed by the heads and then the text.
type header struct {
	// previous is the offset of the key's block before this one. That chain is the only index, so
	// memory grows with the keys and not with the blocks.
	previous int64
	records  uint32
	// stored is the size of the text in the file. inflated and crc are zero unless it is compressed.
	stored, inflated, crc uint32
}

const headerSize = 8 + 4*4

func (h header) put(b []byte) {
	order := binary.LittleEndian
	order.PutUint64(b, uint64(h.previous))
	for i, field := range [...]uint32{h.records, h.stored, h.inflated, h.crc} {
		order.PutUint32(b[8+4*i:], field)
	}
}

func headerOf(b []byte) header {
	order := binary.LittleEndian
	return header{int64(order.Uint64(b)), order.Uint32(b[8:]), order.Uint32(b[12:]), order.Uint32(b[16:]), order.Uint32(b[20:])}
}

// A Block is a run of one key's records.
type Block struct {
	header
	offset int64
}

// Records is how many it has.
func (b Block) Records() int { return int(b.records) }

// Size is that of its lines, with a line break each.
func (b Block) Size() int { return int(cmp.Or(b.inflated, b.stored)) }

// Blocks returns the blocks of one of [Sorter.Keys], in the order in which their records were added.
func (s *Sorter) Blocks(key uint32) ([]Block, error) {
	var blocks []Block
	var stored [headerSize]byte
	for offset := s.lastBlock[key]; offset != noBlock; {
		if _, err := s.file.ReadAt(stored[:], offset); err != nil {
			return nil, err
		}
		h := headerOf(stored[:])
		blocks = append(blocks, Block{h, offset + headerSize})
		offset = h.previous
	}
	slices.Reverse(blocks)
	return blocks, nil
}

// A Reader holds one block at a time. What it returns lasts until the next Load.
type Reader struct {
	sorter       *Sorter
	block        Block
	heads, text  []byte
	buffer, flat []byte
	inflater     jsongz.Inflater
}

// NewReader returns a reader for one goroutine.
func (s *Sorter) NewReader() *Reader { return &Reader{sorter: s} }

// Load reads a block.
func (r *Reader) Load(block Block) error {
	headsSize := block.Records() * r.sorter.headSize
	size := headsSize + int(block.stored)
	r.buffer = slices.Grow(r.buffer[:0], size)[:size]
	r.block, r.heads, r.text = block, r.buffer[:headsSize], r.buffer[headsSize:]
	_, err := r.sorter.file.ReadAt(r.buffer, block.offset)
	return err
}

// Heads yields the block's heads.
func (r *Reader) Heads() iter.Seq[[]byte] { return slices.Chunk(r.heads, r.sorter.headSize) }

// Part returns all the block's lines, if they are compressed.
func (r *Reader) Part() (_ jsongz.Part, ok bool) {
	return jsongz.Part{Deflated: r.text, Size: r.block.inflated, CRC: r.block.crc}, r.block.inflated > 0
}

// Each calls visit with each of the block's records.
func (r *Reader) Each(visit func(head, line []byte) error) error {
	text := r.text
	if part, compressed := r.Part(); compressed {
		var err error
		r.flat, err = r.inflater.Inflate(r.flat, part)
		if err != nil {
			return err
		}
		text = r.flat
	}
	for head := range r.Heads() {
		var line []byte
		line, text, _ = bytes.Cut(text, []byte("\n"))
		if err := visit(head, line); err != nil {
			return err
		}
	}
	return nil
}
