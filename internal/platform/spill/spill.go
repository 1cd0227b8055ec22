// Package spill groups any number of records by a key, in bounded memory. Records gather in a
// buffer, and each full buffer goes to a temporary file as blocks, one key to a block.
//
// A record is a head of a fixed size and, if it likes, a line of text. Lines are compressed in a way
// that lets a gzip file take a whole block as it is, so most are compressed only once.
package spill

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"maps"
	"slices"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/jsongz"
)

const (
	// blockSize is how many bytes of records end a block.
	blockSize = 1 << 20
	// minCompressed is the least text that is worth a set of Huffman codes and an empty window.
	minCompressed = 64 << 10
	noBlock       = -1
)

// A Sorter takes records from one goroutine until [Sorter.Finish]. Then any number may read them.
type Sorter struct {
	headSize, bufferSize int
	// One buffer is filled while the other is written. written gives that one's result.
	filling, writing buffer
	written          chan error
	err              error

	// The rest belongs to the goroutine that writes.
	compressor *jsongz.Writer
	out        []byte
	file       *disk.Scratch
	size       int64
	lastBlock  map[uint32]int64
}

type buffer struct {
	// records each have a head, the length of a line, and the line.
	records []byte
	// index has a key in its upper half and an offset in its lower, so it sorts by key and then by arrival.
	index []uint64
}

// New returns a sorter that holds two buffers of the given size.
func New(headSize, bufferSize int) *Sorter {
	return &Sorter{headSize: headSize, bufferSize: bufferSize, lastBlock: map[uint32]int64{}}
}

// Add copies a record. Its line has no line break. Either all of a sorter's records have one, or none.
func (s *Sorter) Add(key uint32, head, line []byte) error {
	if len(s.filling.records)+len(head)+4+len(line) > s.bufferSize {
		s.swap()
	}
	b := &s.filling
	if b.records == nil {
		b.records = make([]byte, 0, s.bufferSize)
	}
	b.index = append(b.index, uint64(key)<<32|uint64(len(b.records)))
	b.records = append(b.records, head...)
	b.records = binary.LittleEndian.AppendUint32(b.records, uint32(len(line)))
	b.records = append(b.records, line...)
	return s.err
}

func (s *Sorter) record(b buffer, entry uint64) (head, line []byte) {
	rest := b.records[uint32(entry):]
	head, rest = rest[:s.headSize], rest[s.headSize:]
	return head, rest[4:][:binary.LittleEndian.Uint32(rest)]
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

func (s *Sorter) write(b buffer) error {
	slices.Sort(b.index)
	start, size := 0, 0
	for i, entry := range b.index {
		_, line := s.record(b, entry)
		size += len(line)
		isLast := i == len(b.index)-1
		if isLast || size >= blockSize || b.index[i+1]>>32 != entry>>32 {
			s.appendBlock(buffer{b.records, b.index[start : i+1]}, size)
			start, size = i+1, 0
		}
		if isLast || len(s.out) >= blockSize {
			if err := s.flush(); err != nil {
				return err
			}
		}
	}
	return nil
}

// appendBlock takes records of one key, whose lines have textSize bytes together.
func (s *Sorter) appendBlock(b buffer, textSize int) {
	key, start := uint32(b.index[0]>>32), len(s.out)
	h := header{previous: noBlock, records: uint32(len(b.index))}
	if previous, ok := s.lastBlock[key]; ok {
		h.previous = previous
	}
	s.lastBlock[key] = s.size + int64(start)

	s.out = append(s.out, make([]byte, headerSize)...)
	for _, entry := range b.index {
		head, _ := s.record(b, entry)
		s.out = append(s.out, head...)
	}
	textStart := len(s.out)
	switch {
	case textSize >= minCompressed:
		part := s.compress(b)
		s.out = append(s.out, part.Deflated...)
		h.inflated, h.crc = part.Size, part.CRC
	case textSize > 0:
		for _, entry := range b.index {
			_, line := s.record(b, entry)
			s.out = append(s.out, line...)
			s.out = append(s.out, '\n')
		}
	}
	h.stored = uint32(len(s.out) - textStart)
	h.put(s.out[start:])
}

func (s *Sorter) compress(b buffer) jsongz.Part {
	if s.compressor == nil {
		s.compressor = new(jsongz.Writer)
	}
	for _, entry := range b.index {
		_, line := s.record(b, entry)
		s.compressor.Add(line)
	}
	return s.compressor.FinishPart()
}

func (s *Sorter) flush() (err error) {
	if s.file == nil {
		s.file, err = disk.NewScratch()
		if err != nil {
			return err
		}
	}
	if _, err := s.file.Write(s.out); err != nil {
		return fmt.Errorf("cannot write a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	s.size += int64(len(s.out))
	s.out = s.out[:0]
	return nil
}

// Finish writes what is left, and lets go of the buffers.
func (s *Sorter) Finish() error {
	s.swap()
	s.wait()
	s.filling, s.writing, s.out = buffer{}, buffer{}, nil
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
