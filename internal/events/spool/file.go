package spool

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"hotpath/internal/platform/disk"
)

// How much is read at once: much among small blocks, and among large ones only enough for a header
// and an index, since the rest may not be wanted.
const (
	smallBlock     = 16 << 10
	longReadAhead  = 256 << 10
	shortReadAhead = 8 << 10
)

// A segmentFile reads blocks from one segment, through a buffer. Its offsets are those of the log.
type segmentFile struct {
	segment *segment
	file    disk.File
	end     location // nothing from here on is read, so the buffer holds only committed bytes

	start     uint64
	buffer    []byte
	readAhead int
}

// open keeps the buffer's memory.
func (f *segmentFile) open(l *Log, s *segment, end location) error {
	f.close()
	file, err := l.fs.Open(l.path(s))
	if err != nil {
		return err
	}
	*f = segmentFile{segment: s, file: file, end: end, buffer: f.buffer, readAhead: shortReadAhead}
	return nil
}

func (f *segmentFile) close() {
	if f.file != nil {
		_ = f.file.Close() // It was only read, or has been synced.
	}
	*f = segmentFile{buffer: f.buffer[:0]}
}

// bytes returns n bytes at offset, or fewer if the segment or its file ends first. They last until
// the next call.
func (f *segmentFile) bytes(offset uint64, n int) ([]byte, error) {
	if offset >= f.end.offset {
		return nil, nil
	}
	left := f.end.offset - offset
	n = int(min(uint64(n), left))
	if offset < f.start || offset+uint64(n) > f.start+uint64(len(f.buffer)) {
		if err := f.fill(offset, int(min(uint64(n+f.readAhead), left))); err != nil {
			return nil, err
		}
	}
	b := f.buffer[offset-f.start:]
	return b[:min(n, len(b))], nil
}

func (f *segmentFile) fill(offset uint64, size int) error {
	buffer := slices.Grow(f.buffer[:0], size)[:size]
	f.buffer = nil // A read that hangs keeps it.
	got, err := f.file.ReadAt(buffer, f.segment.fileOffset(offset))
	if err != nil && !errors.Is(err, io.EOF) {
		return err
	}
	f.start, f.buffer = offset, buffer[:got]
	return nil
}

// find sets h to the first header at or after from, and reports whether there is one.
func (f *segmentFile) find(h *header, from location) (bool, error) {
	for offset := from.offset; ; offset++ {
		b, err := f.bytes(offset, blockHeaderSize)
		if len(b) < format1HeaderSize {
			return false, err
		}
		f.readAhead = longReadAhead
		if !f.parse(h, b, offset) || h.start.seq < from.seq || h.end().seq > f.end.seq {
			continue
		}
		if h.kind > kindRecords || h.flags&^knownFlags != 0 {
			return false, fmt.Errorf("%s has a block of kind %d with flags %#x, which this release cannot read; run a newer hotpath", f.segment.name(), h.kind, h.flags)
		}
		if h.size() > smallBlock {
			f.readAhead = shortReadAhead
		}
		return true, nil
	}
}

func (f *segmentFile) parse(h *header, b []byte, offset uint64) bool {
	switch f.segment.version {
	case 1:
		return h.parseFormat1(b, offset)
	case unknownVersion:
		return h.parse(b, offset) || h.parseFormat1(b, offset)
	}
	return h.parse(b, offset)
}

// errDamaged is a block whose header is good, and whose index or text is not.
var errDamaged = errors.New("a block fails its checksum")

// readIndex reuses entries.
func (f *segmentFile) readIndex(h *header, entries []indexEntry) ([]indexEntry, error) {
	index, err := f.bytes(h.start.offset+uint64(h.indexOffset()), int(h.indexSize))
	if err != nil {
		return entries, err
	}
	entries, intact := h.parseIndex(entries, index)
	if !intact {
		return entries, errDamaged
	}
	return entries, nil
}

// readStored returns the text as it is stored, which lasts until the next read.
func (f *segmentFile) readStored(h *header) ([]byte, error) {
	stored, err := f.bytes(h.start.offset+uint64(h.storedOffset()), int(h.storedSize))
	if err == nil && !h.storedIsIntact(stored) {
		err = errDamaged
	}
	return stored, err
}
