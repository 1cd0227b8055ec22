package jsongz

import "encoding/binary"

// A code is up to 24 bits, to be written from the lowest. Its low byte says how many.
type code uint32

func newCode(bits, width uint) code { return code(bits)<<8 | code(width) }

func (c code) width() uint { return uint(uint8(c)) }

func (c code) then(next code) code {
	return newCode(uint(c>>8|next>>8<<c.width()), c.width()+next.width())
}

// A bitWriter is a place in the output. It is small and passed by value, so it stays in registers.
type bitWriter struct {
	// at is the number of whole bytes written.
	at      int
	pending uint64
	width   uint
}

// add takes up to 56 bits between flushes.
func (w bitWriter) add(c code) bitWriter {
	return bitWriter{w.at, w.pending | uint64(c>>8)<<(w.width&63), w.width + c.width()}
}

// flush moves on by the whole bytes of what is pending. It always stores eight.
func (w bitWriter) flush(out []byte) bitWriter {
	binary.LittleEndian.PutUint64(out[w.at:w.at+8:w.at+8], w.pending)
	return bitWriter{w.at + int(w.width>>3), w.pending >> (w.width & 56), w.width & 7}
}

// align fills the last byte with zeros.
func (w bitWriter) align(out []byte) bitWriter {
	return bitWriter{at: w.add(newCode(0, 7)).flush(out).at}
}

// A bitReader is a place in the input, passed by value like a bitWriter.
type bitReader struct {
	// at is the number of whole bytes that have gone into pending.
	at      int
	pending uint64
	width   uint
}

// refill makes at least 56 bits pending. Near the end of the input it reads the last eight bytes
// over and over, so those must be padding.
func (r bitReader) refill(in []byte) bitReader {
	at := min(r.at, len(in)-8)
	pending := r.pending | binary.LittleEndian.Uint64(in[at:at+8:at+8])<<(r.width&63)
	return bitReader{at + int(63-r.width)>>3, pending, r.width | 56}
}

func (r bitReader) peek(width uint) uint { return uint(r.pending & (1<<(width&63) - 1)) }

func (r bitReader) skip(width uint) bitReader {
	return bitReader{r.at, r.pending >> (width & 63), r.width - width}
}
