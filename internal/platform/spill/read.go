package spill

import (
	"encoding/binary"
	"slices"

	"github.com/klauspost/compress/s2"
)

// A Block is a run of one key's records.
type Block struct {
	// Size is about that of its records together.
	Size   int
	offset int64
	stored int
}

// Blocks returns the blocks of one of [Sorter.Keys], in the order in which their records were added.
func (s *Sorter) Blocks(key uint32) ([]Block, error) {
	var blocks []Block
	var header [headerSize]byte
	for offset := s.lastBlock[key]; offset != noBlock; {
		if _, err := s.file.ReadAt(header[:], offset); err != nil {
			return nil, err
		}
		stored, size := binary.LittleEndian.Uint32(header[0:]), binary.LittleEndian.Uint32(header[4:])
		blocks = append(blocks, Block{Size: int(size), offset: offset + headerSize, stored: int(stored)})
		offset = int64(binary.LittleEndian.Uint64(header[8:]))
	}
	slices.Reverse(blocks)
	return blocks, nil
}

// Read calls visit with each record of the blocks. A record lasts until visit returns.
func (s *Sorter) Read(blocks []Block, visit func(record []byte) error) (err error) {
	var stored, records []byte
	for _, block := range blocks {
		stored = slices.Grow(stored[:0], block.stored)[:block.stored]
		if _, err := s.file.ReadAt(stored, block.offset); err != nil {
			return err
		}
		records, err = s2.Decode(slices.Grow(records[:0], block.Size), stored)
		if err != nil {
			return err
		}
		for rest := records; len(rest) > 0; {
			record, end := cutRecord(rest)
			if err := visit(record); err != nil {
				return err
			}
			rest = rest[end:]
		}
	}
	return nil
}
