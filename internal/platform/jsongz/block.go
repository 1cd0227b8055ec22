package jsongz

import "math/bits"

const (
	// The symbols of deflate's two alphabets. The first has the bytes, the end of a block, and lengths.
	endOfBlock, firstLength = 256, 257
	symbols, distances      = 286, 30

	// maxMatch is one below deflate's limit, which has a symbol of its own.
	minMatch, maxMatch = 3, 257

	// A block with this many literals or matches is worth its header, and still fits a core's own cache.
	enoughLiterals, enoughMatches = 24 << 10, 4 << 10
)

// A match says that length bytes also stand distance bytes earlier.
type match struct {
	// after is how many of the block's literals come before it.
	after uint16
	// length is less minMatch.
	length uint8
	// distanceSymbol counts from the first of its alphabet.
	distanceSymbol uint8
	distanceExtra  code
}

// A block is text that will share one set of Huffman codes, as literal bytes and matches. Its
// literals stay below 2^16, since it is written once it is full and then gains at most a window.
type block struct {
	literals [1<<16 + overrun]byte
	size     uint16 // of literals
	matches  []match
}

func (b *block) isFull() bool { return b.size >= enoughLiterals || len(b.matches) >= enoughMatches }

// maxSize is the most that write needs: two bytes for a literal, six for a match, and half a byte
// for each symbol in the header, with the other half to spare.
func (b *block) maxSize() int { return 2*int(b.size) + 6*len(b.matches) + symbols + distances }

// addLiterals copies in pieces of a fixed size, which beats a call for runs as short as these.
func (b *block) addLiterals(text *ring, from, to int) {
	for at := b.size; ; at, from = at+overrun, from+overrun {
		*(*[overrun]byte)(b.literals[at:]) = [overrun]byte(text[uint16(from):])
		if to-from <= overrun {
			b.size = at + uint16(to-from)
			return
		}
	}
}

// addMatch cuts a long match into pieces, none of them too short.
func (b *block) addMatch(length int, distance uint16) {
	symbol, extra := bucket(distance-1, 1)
	for length > maxMatch {
		piece := min(maxMatch, length-minMatch)
		b.matches, length = append(b.matches, match{b.size, uint8(piece - minMatch), symbol, extra}), length-piece
	}
	b.matches = append(b.matches, match{b.size, uint8(length - minMatch), symbol, extra})
}

// bucket gives the symbol for n, counted from the first of its kind, and the extra bits that tell n
// from others with that symbol. Deflate has 2^precision symbols for each power of two.
func bucket(n uint16, precision uint) (symbol uint8, extra code) {
	width := uint(bits.Len32(uint32(n)>>(precision+1))) & 15 // The mask only spares the shifts a check.
	return uint8(width<<precision) + uint8(n>>width), newCode(uint(n)&(1<<width-1), width)
}

// write appends the block, "with dynamic Huffman codes", and empties it.
func (b *block) write(out []byte, w bitWriter, last bool) bitWriter {
	var codes alphabets
	b.chooseCodes(&codes)
	w = codes.header(out, w, last)
	var lengths [256]code
	for n := range uint16(maxMatch - minMatch + 1) {
		symbol, extra := bucket(n, 2)
		lengths[n] = codes[firstLength+int(symbol)].then(extra)
	}

	var at uint16
	for i := range b.matches {
		m := &b.matches[i]
		w, at = codes.literals(out, w, b.literals[at:m.after]), m.after
		w = w.add(lengths[m.length]).add(codes[symbols+int(m.distanceSymbol)]).add(m.distanceExtra).flush(out)
	}
	w = codes.literals(out, w, b.literals[at:b.size])
	b.size, b.matches = 0, b.matches[:0]
	return w.add(codes[endOfBlock]).flush(out)
}

func (a *alphabets) literals(out []byte, w bitWriter, text []byte) bitWriter {
	i := 0
	for ; i < len(text)-3; i += 4 {
		w = w.add(a[text[i]]).add(a[text[i+1]]).add(a[text[i+2]]).add(a[text[i+3]]).flush(out)
	}
	for _, c := range text[i:] {
		w = w.add(a[c])
	}
	return w.flush(out)
}

// alphabets has the codes of both, one after the other, as a block's header does.
type alphabets [symbols + distances]code

func (b *block) chooseCodes(codes *alphabets) {
	var counts [len(codes)]uint32
	for _, c := range b.literals[:b.size] {
		counts[c]++
	}
	counts[endOfBlock]++
	var lengths [256]uint32
	for _, m := range b.matches {
		lengths[m.length]++
		counts[symbols+int(m.distanceSymbol)]++
	}
	for n, count := range lengths {
		symbol, _ := bucket(uint16(n), 2)
		counts[firstLength+int(symbol)] += count
	}
	assignCodes(codes[:symbols], counts[:symbols])
	assignCodes(codes[symbols:], counts[symbols:])
}

// header lists every code's width in four bits. Deflate could pack them, and save a hundred bytes.
func (a *alphabets) header(out []byte, w bitWriter, last bool) bitWriter {
	const dynamic = 2
	var final uint
	if last {
		final = 1
	}
	w = w.add(newCode(final, 1)).add(newCode(dynamic, 2)).add(newCode(symbols-257, 5)).add(newCode(distances-1, 5)).add(newCode(19-4, 4))
	// The widths have a code too. Its three symbols for runs come first and are unused.
	w = w.add(newCode(0, 3*3)).flush(out)
	for range 16 {
		w = w.add(newCode(4, 3)).flush(out)
	}
	for _, c := range a {
		w = w.add(reversed(c.width(), 4)).flush(out)
	}
	return w
}
