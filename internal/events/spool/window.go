package spool

import (
	"errors"
	"io"
	"slices"

	"hotpath/internal/platform/disk"
)

// readChunk leaves most of a core's cache to the sink that is reading.
const readChunk = 64 << 10

// A window reads records from one segment, through a buffer. Its offsets are those of the log.
type window struct {
	segment segment
	file    disk.File
	end     uint64 // nothing from here on is read, so the buffer holds only committed bytes

	start  uint64
	buffer []byte
}

// bytes returns n bytes at offset, or fewer if the segment or its file ends first.
func (w *window) bytes(offset uint64, n int) ([]byte, error) {
	n = int(min(uint64(n), w.end-offset))
	if offset < w.start || offset+uint64(n) > w.start+uint64(len(w.buffer)) {
		size := int(min(uint64(max(n, readChunk)), w.end-offset))
		w.buffer = slices.Grow(w.buffer[:0], size)
		got, err := w.file.ReadAt(w.buffer[:size], w.segment.fileOffset(offset))
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, err
		}
		w.start, w.buffer = offset, w.buffer[:got]
	}
	b := w.buffer[offset-w.start:]
	return b[:min(n, len(b))], nil
}

// search returns the first whole record at or after offset, and where it is: at w.end if there is
// none. Its Data lasts until the next call.
func (w *window) search(offset uint64) (e Entry, at uint64, err error) {
	for at = offset; ; at++ {
		header, err := w.bytes(at, recordHeaderSize)
		if len(header) < recordHeaderSize {
			return e, w.end, err
		}
		if size := recordSize(header, at); size > 0 {
			record, err := w.bytes(at, size)
			if err != nil {
				return e, w.end, err
			}
			if len(record) == size {
				if e, ok := decodeRecord(record); ok {
					return e, at, nil
				}
			}
		}
	}
}
