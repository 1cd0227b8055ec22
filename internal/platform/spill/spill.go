// Package spill groups any number of records by a key, in bounded memory. Records gather in a
// buffer, and each full buffer goes to a temporary file as compressed blocks, one key to a block.
package spill

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"github.com/klauspost/compress/s2"

	"hotpath/internal/platform/disk"
)

const (
	// blockSize is how many bytes of records end a block.
	blockSize = 256 << 10
	// A block starts with its two sizes and the offset of its key's previous block. That chain is
	// the only index, so memory grows with the keys and not with the blocks.
	headerSize = 4 + 4 + 8
	noBlock    = -1
)

// A Sorter takes records from one goroutine until [Sorter.Finish]. Then any number may read them.
type Sorter struct {
	bufferSize int
	// One buffer is filled while the other is written. written gives that one's result.
	filling, writing buffer
	written          chan error
	err              error

	file      *disk.Scratch
	size      int64
	lastBlock map[uint32]int64
}

type buffer struct {
	// records each start with their length.
	records []byte
	// index has a key in its upper half and an offset in its lower, so it sorts by key and then by arrival.
	index []uint64
}

// New returns a sorter that holds two buffers of the given size.
func New(bufferSize int) *Sorter {
	return &Sorter{bufferSize: bufferSize, lastBlock: map[uint32]int64{}}
}

// Add copies the record that consists of head and body.
func (s *Sorter) Add(key uint32, head, body []byte) error {
	size := len(head) + len(body)
	if len(s.filling.records)+binary.MaxVarintLen32+size > s.bufferSize {
		s.swap()
	}
	b := &s.filling
	if b.records == nil {
		b.records = make([]byte, 0, s.bufferSize)
	}
	b.index = append(b.index, uint64(key)<<32|uint64(len(b.records)))
	b.records = binary.AppendUvarint(b.records, uint64(size))
	b.records = append(b.records, head...)
	b.records = append(b.records, body...)
	return s.err
}

func (s *Sorter) swap() {
	s.wait()
	s.filling, s.writing = buffer{s.writing.records[:0], s.writing.index[:0]}, s.filling
	written := make(chan error, 1)
	s.written = written
	go func() { written <- s.write(s.writing) }()
}

func (s *Sorter) wait() {
	if s.written != nil {
		s.err = cmp.Or(s.err, <-s.written)
		s.written = nil
	}
}

// cutRecord splits off the first record, which starts with its length.
func cutRecord(b []byte) (record []byte, end int) {
	size, start := binary.Uvarint(b)
	end = start + int(size)
	return b[start:end], end
}

func (s *Sorter) write(b buffer) error {
	slices.Sort(b.index)
	var block, out []byte
	for i, entry := range b.index {
		key, rest := uint32(entry>>32), b.records[uint32(entry):]
		_, end := cutRecord(rest)
		block = append(block, rest[:end]...)

		isLast := i == len(b.index)-1
		if isLast || len(block) >= blockSize || uint32(b.index[i+1]>>32) != key {
			out = s.appendBlock(out, key, block)
			block = block[:0]
		}
		if isLast || len(out) >= blockSize {
			if err := s.append(out); err != nil {
				return err
			}
			out = out[:0]
		}
	}
	return nil
}

// appendBlock adds a block to out, which is about to go to the end of the file.
func (s *Sorter) appendBlock(out []byte, key uint32, block []byte) []byte {
	previous, ok := s.lastBlock[key]
	if !ok {
		previous = noBlock
	}
	s.lastBlock[key] = s.size + int64(len(out))

	out = slices.Grow(out, headerSize+s2.MaxEncodedLen(len(block)))
	room := out[len(out)+headerSize : cap(out)]
	stored := len(s2.Encode(room, block))
	out = binary.LittleEndian.AppendUint32(out, uint32(stored))
	out = binary.LittleEndian.AppendUint32(out, uint32(len(block)))
	out = binary.LittleEndian.AppendUint64(out, uint64(previous))
	return out[:len(out)+stored]
}

func (s *Sorter) append(blocks []byte) (err error) {
	if s.file == nil {
		s.file, err = disk.NewScratch()
		if err != nil {
			return err
		}
	}
	if _, err := s.file.Write(blocks); err != nil {
		return fmt.Errorf("cannot write a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	s.size += int64(len(blocks))
	return nil
}

// Finish writes what is left, and lets go of the buffers.
func (s *Sorter) Finish() error {
	s.swap()
	s.wait()
	s.filling, s.writing = buffer{}, buffer{}
	return s.err
}

// Keys returns the keys that have records, in order.
func (s *Sorter) Keys() []uint32 { return slices.Sorted(maps.Keys(s.lastBlock)) }

// Close removes the temporary file.
func (s *Sorter) Close() {
	s.wait()
	if s.file != nil {
		_ = s.file.Close() // Its content is of no more use.
		s.file = nil
	}
}
