//go:build !purego

package jsongz

import "hotpath/internal/platform/avx2"

//go:generate go run ../avx2/generate -for jsongz -pkg jsongz -out avx2_amd64.s -stubs avx2_amd64.go

func (f *finder) findBetween(start, end int, b *block) {
	if !avx2.Available {
		f.findPortable(start, end, b)
		return
	}
	// The assembly checks no bounds. Four bytes of text never make more than four tokens.
	tokens := b.tokens[2*b.size:][:2*(end-start+overrun)]
	b.size += findAVX2(&tokens[0], &f.text[0], &f.seen[0], start, end) / 2
}

func (t *codeTable) write(out []byte, w bitWriter, tokens []byte) bitWriter {
	if !avx2.Available {
		return t.writePortable(out, w, tokens)
	}
	// Four tokens never make more than seven bytes, and the last store takes eight.
	fours := len(tokens) / 8
	room := out[w.at:len(out):len(out)][:7*fours+8]
	size, pending, width := writeAVX2(&room[0], &tokens[0], fours, &t.bits[0], &t.widths[0], w.pending, w.width)
	return bitWriter{w.at + size, pending, width}
}

func (z *Inflater) readBlock(r bitReader, text []byte, filled int) (_ bitReader, _ int, ok bool) {
	if !avx2.Available {
		return z.readBlockPortable(r, text, filled)
	}
	fields := [...]uint64{uint64(r.at), r.pending, uint64(r.width)}
	symbols, distances := (*uint32)(&z.symbols[0]), (*uint32)(&z.distances[0])
	filled, ok = readBlockAVX2(&fields, &z.source[0], len(z.source)-8, symbols, distances, &text[0], filled, len(text)-slack)
	return bitReader{int(fields[0]), fields[1], uint(fields[2])}, filled, ok
}
