package jsongz

import "hash/crc32"

// A Part is compressed lines that can stand anywhere in a file. Its deflate blocks refer to nothing
// before them, none is marked as the last, and they end on a byte.
type Part struct {
	Deflated []byte
	// Size and CRC (IEEE) are of the lines, with their line breaks.
	Size, CRC uint32
}

// FinishPart is Finish for lines that are to be joined into files later.
func (w *Writer) FinishPart() Part {
	w.endPart()
	part := Part{w.file[len(gzipHeader):w.end.at], w.size, w.crc}
	w.reset()
	return part
}

// Join appends the lines of a part, without compressing them again.
func (w *Writer) Join(p Part) {
	w.endPart()
	w.reserve(len(p.Deflated))
	w.end.at += copy(w.file[w.end.at:], p.Deflated)
	w.crc = combineCRCs(w.crc, p.CRC, p.Size)
	w.size += p.Size
}

// endPart writes out the lines that were added, and forgets them.
func (w *Writer) endPart() {
	if !w.added {
		w.reserve(0)
		return
	}
	w.search()
	w.writeBlock(false)
	// An empty stored block is deflate's only way to the end of a byte.
	w.end = w.end.add(newCode(0, 3)).flush(w.file).align(w.file)
	w.end.at += copy(w.file[w.end.at:], "\x00\x00\xff\xff")
	w.finder.reset()
	w.added = false
}

// combineCRCs returns the CRC of two texts in a row. A CRC is a remainder of polynomials, so it is
// the first one's times x to the power of the second text's bits, plus the second one's.
func combineCRCs(first, second, secondSize uint32) uint32 {
	power := uint32(1) << (31 - 8) // x^8; the highest bit stands for x^0
	for size := secondSize; size > 0; size >>= 1 {
		if size&1 != 0 {
			first = multiply(first, power)
		}
		power = multiply(power, power)
	}
	return first ^ second
}

// multiply is modulo the CRC's polynomial.
func multiply(a, b uint32) (product uint32) {
	for ; a != 0; a <<= 1 {
		product ^= b * (a >> 31)
		b = b>>1 ^ crc32.IEEE*(b&1)
	}
	return product
}
