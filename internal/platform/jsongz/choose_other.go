//go:build !amd64 || purego

package jsongz

func (f *finder) findBetween(start, end int, b *block) { f.findPortable(start, end, b) }

func (t *codeTable) write(out []byte, w bitWriter, tokens []byte) bitWriter {
	return t.writePortable(out, w, tokens)
}

func (z *Inflater) readBlock(r bitReader, text []byte, filled int) (_ bitReader, _ int, ok bool) {
	return z.readBlockPortable(r, text, filled)
}
