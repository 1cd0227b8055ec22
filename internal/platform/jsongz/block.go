package jsongz

import (
	"encoding/binary"
	"math/bits"
)

const (
	// The symbols of deflate's two alphabets. The first has the bytes, the end of a block, and lengths.
	endOfBlock, firstLength = 256, 257
	symbols, distances      = 286, 30

	// maxMatch is one below deflate's limit, which has a symbol of its own.
	minMatch, maxMatch = 3, 257

	// A block with enoughTokens is worth its header. It then gains at most a window's bytes more.
	enoughTokens, maxTokens = 48 << 10, 1 << 17
)

// A token is 16 bits that stand for one code in the output. A literal is the token of its byte. A match is four: its
// length, its distance's symbol, and the low and the high part of the distance's extra bits. So a
// block is written by one loop without branches, which the processor could not have predicted.
const (
	lengthTokens   = 256 // plus the length less minMatch
	distanceTokens = 512 // plus the symbol
	endToken       = distanceTokens + distances
	rawTokens      = 768 // plus up to seven bits, with a one above them
	tokenKinds     = 1024
)

// A block is text that will share one set of Huffman codes.
type block struct {
	// tokens are little-endian, so that four can be stored at once.
	tokens [2*maxTokens + 2*overrun]byte
	size   int
}

func (b *block) isFull() bool { return b.size >= enoughTokens }

// maxSize is the most that write needs: two bytes for a token, and half a byte for each symbol in
// the header, with the other half to spare.
func (b *block) maxSize() int { return 2*b.size + symbols + distances }

// room is where the tokens from the at-th on go. The mask only spares a bounds check.
func (b *block) room(at int) *[2 * overrun]byte {
	return (*[2 * overrun]byte)(b.tokens[2*(at&(maxTokens-1)):])
}

// addLiterals copies in pieces of a fixed size, which beats a loop for runs as short as these.
func (b *block) addLiterals(text *ring, from, to int) {
	at := b.size
	b.size += to - from
	for {
		room, eight := b.room(at), text.word(uint16(from), 0)
		binary.LittleEndian.PutUint64(room[0:], widen(uint32(eight)))
		binary.LittleEndian.PutUint64(room[8:], widen(uint32(eight>>32)))
		at, from = at+8, from+8
		if from >= to {
			return
		}
	}
}

// widen turns four bytes into four tokens.
func widen(four uint32) uint64 {
	pairs := (uint64(four) | uint64(four)<<16) & 0x0000ffff0000ffff
	return (pairs | pairs<<8) & 0x00ff00ff00ff00ff
}

// addMatch cuts a long match into pieces, none of them too short.
func (b *block) addMatch(length int, distance uint16) {
	symbol, extra, width := bucket(uint(distance-1), 1)
	lowWidth := min(width, 7)
	low := extra&(1<<lowWidth-1) | 1<<lowWidth
	high := (extra | 1<<width) >> lowWidth
	const firstTokens = lengthTokens | distanceTokens<<16 | rawTokens<<32 | rawTokens<<48
	tokens := firstTokens | uint64(symbol)<<16 | uint64(low)<<32 | uint64(high)<<48
	for length > 0 {
		piece := length
		if length > maxMatch {
			piece = min(maxMatch, length-minMatch)
		}
		binary.LittleEndian.PutUint64(b.room(b.size)[:], tokens|uint64(piece-minMatch))
		b.size += 4
		length -= piece
	}
}

// bucket gives the symbol for n, counted from the first of its kind, and the extra bits that tell n
// from others with that symbol. Deflate has 2^precision symbols for each power of two.
func bucket(n, precision uint) (symbol, extra, width uint) {
	width = uint(bits.Len32(uint32(n)>>(precision+1))) & 15 // The mask only spares the shifts a check.
	return width<<precision + n>>width, n & (1<<width - 1), width
}

// write appends the block, "with dynamic Huffman codes", and empties it.
func (b *block) write(out []byte, w bitWriter, last bool) bitWriter {
	// The end, and then tokens of no bits up to a multiple of four.
	const nothing = rawTokens + 1
	binary.LittleEndian.PutUint64(b.room(b.size)[:], endToken|nothing<<16|nothing<<32|nothing<<48)
	tokens := b.tokens[:2*((b.size+4)&^3)]
	b.size = 0

	var codes alphabets
	codes.choose(tokens)
	w = codes.header(out, w, last)
	var table codeTable
	table.fill(&codes)
	return table.write(out, w, tokens)
}

// A codeTable has each token's code, taken apart beforehand.
type codeTable struct {
	bits   [tokenKinds]uint32
	widths [tokenKinds]uint8
}

func (t *codeTable) set(token uint, c code) { t.bits[token], t.widths[token] = uint32(c>>8), uint8(c) }

func (t *codeTable) add(w bitWriter, token []byte) bitWriter {
	i := binary.LittleEndian.Uint16(token) % tokenKinds
	return bitWriter{w.at, w.pending | uint64(t.bits[i])<<(w.width&63), w.width + uint(t.widths[i])}
}

func (t *codeTable) writePortable(out []byte, w bitWriter, tokens []byte) bitWriter {
	for i := 0; i <= len(tokens)-8; i += 8 {
		four := (*[8]byte)(tokens[i : i+8 : i+8])
		w = t.add(w, four[0:])
		w = t.add(w, four[2:])
		w = t.add(w, four[4:])
		w = t.add(w, four[6:])
		w = w.flush(out)
	}
	return w
}

// alphabets has the codes of both, one after the other, as a block's header does.
type alphabets [symbols + distances]code

func (a *alphabets) choose(tokens []byte) {
	var byToken [tokenKinds]uint32
	for i := 0; i <= len(tokens)-8; i += 8 {
		four := binary.LittleEndian.Uint64(tokens[i : i+8 : i+8])
		byToken[four%tokenKinds]++
		byToken[four>>16%tokenKinds]++
		byToken[four>>32%tokenKinds]++
		byToken[four>>48%tokenKinds]++
	}

	var counts [len(a)]uint32
	copy(counts[:], byToken[:lengthTokens])
	counts[endOfBlock] = 1
	for n := range uint(maxMatch - minMatch + 1) {
		symbol, _, _ := bucket(n, 2)
		counts[firstLength+symbol] += byToken[lengthTokens+n]
	}
	copy(counts[symbols:], byToken[distanceTokens:])
	assignCodes(a[:symbols], counts[:symbols])
	assignCodes(a[symbols:], counts[symbols:])
}

func (t *codeTable) fill(a *alphabets) {
	for literal := range uint(lengthTokens) {
		t.set(literal, a[literal])
	}
	for n := range uint(maxMatch - minMatch + 1) {
		symbol, extra, width := bucket(n, 2)
		t.set(lengthTokens+n, a[firstLength+symbol].then(newCode(extra, width)))
	}
	for symbol := range uint(distances) {
		t.set(distanceTokens+symbol, a[symbols+symbol])
	}
	t.set(endToken, a[endOfBlock])
	for n := uint(1); n < tokenKinds-rawTokens; n++ {
		width := uint(bits.Len(n)) - 1
		t.set(rawTokens+n, newCode(n&^(1<<width), width))
	}
}

// preamble is how every block goes on after the bit that marks the last. It has dynamic codes, lists
// both alphabets whole, and gives each code's width in four bits. Deflate could pack the widths, and
// save a hundred bytes.
var preamble = [...]code{
	newCode(2, 2), newCode(symbols-257, 5), newCode(distances-1, 5), newCode(19-4, 4),
	// The widths have a code too. Its three symbols for runs come first and are unused.
	newCode(0, 3*3), newCode(0o44444444, 8*3), newCode(0o44444444, 8*3),
}

func (a *alphabets) header(out []byte, w bitWriter, last bool) bitWriter {
	var final uint
	if last {
		final = 1
	}
	w = w.add(newCode(final, 1))
	for _, c := range preamble {
		w = w.add(c).flush(out)
	}
	for _, c := range a {
		w = w.add(reversed(c.width(), 4)).flush(out)
	}
	return w
}
