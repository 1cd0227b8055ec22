// Package jsongz compresses JSON Lines in memory, into a gzip file or into parts from which such files
// can be joined.
//
// It is a deflate encoder (RFC 1951) that looks for repeats only where a JSON token or a word starts.
// A general one also looks all through ids and numbers, where there are none, and is slower for it.
// Any bytes come through intact; those that are not text only shrink less.
package jsongz

import (
	"encoding/binary"
	"hash/crc32"
)

// gzipHeader says: deflate, no name, no time, the fastest setting, an unknown system.
const gzipHeader = "\x1f\x8b\x08\x00\x00\x00\x00\x00\x04\xff"

// A Writer makes one file after another. Its zero value is ready for the first.
type Writer struct {
	finder finder
	// filled is how much of the finder's current half holds text.
	filled int
	block  block
	// added says that lines have come since the file began, or since its last Part.
	added bool

	file []byte
	end  bitWriter // of the file so far
	crc  uint32
	size uint32 // modulo 2^32, as gzip has it
}

// Add appends a line and a line break.
func (w *Writer) Add(line []byte) {
	for {
		n := copy(w.finder.half()[w.filled:], line)
		w.filled += n
		if w.filled < window {
			break
		}
		line = line[n:]
		w.search()
		if w.block.isFull() {
			w.writeBlock(false)
		}
	}
	w.finder.half()[w.filled] = '\n'
	w.filled++
	w.added = true
}

// Finish returns the file, which lasts until the next call. The next Add begins a new one.
func (w *Writer) Finish() []byte {
	w.search()
	w.writeBlock(true)
	file := w.file[:w.end.align(w.file).at]
	file = binary.LittleEndian.AppendUint32(file, w.crc)
	file = binary.LittleEndian.AppendUint32(file, w.size)
	w.reset()
	return file
}

func (w *Writer) reset() {
	w.finder.reset()
	w.end, w.crc, w.size, w.added = bitWriter{}, 0, 0, false
}

func (w *Writer) search() {
	w.crc = crc32.Update(w.crc, crc32.IEEETable, w.finder.half()[:w.filled])
	w.size += uint32(w.filled)
	w.finder.find(w.filled, &w.block)
	w.filled = 0
}

func (w *Writer) writeBlock(last bool) {
	w.reserve(w.block.maxSize())
	w.end = w.block.write(w.file, w.end, last)
}

// reserve makes room for that many more bytes, behind the file's header.
func (w *Writer) reserve(bytes int) {
	need := len(gzipHeader) + bytes
	if len(w.file)-w.end.at < need {
		grown := make([]byte, 2*len(w.file)+need) // Unlike append, this leaves the spare pages untouched.
		copy(grown, w.file[:w.end.at])
		w.file = grown
	}
	if w.end.at == 0 {
		w.end.at = copy(w.file, gzipHeader)
	}
}
