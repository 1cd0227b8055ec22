package jsongz

import (
	"encoding/binary"
	"math/bits"
)

const (
	// window is how far back deflate can refer.
	window = 1 << 15
	// overrun is how far beyond its text a read may go. What it finds there never counts.
	overrun = 64

	hashBytes, hashBits = 6, 13
)

// A ring holds two windows of text, which are filled by turns. Any uint16 is a place in it, so
// reading it takes no bounds checks.
type ring [2*window + overrun]byte

func (r *ring) word(at uint16, offset int) uint64 {
	return binary.LittleEndian.Uint64(r[int(at)+offset:][:8])
}

// A finder remembers where each token was last seen.
type finder struct {
	text ring
	// start is where the half that is being filled begins.
	start int
	// seen has places by hash. Each is only a guess, and is compared before use. Until the ring has
	// gone round, all of them, and the 0 of an unused entry, lie in this file's text.
	seen [1 << hashBits]uint16
}

func (f *finder) half() []byte { return f.text[f.start:][:window] }

func (f *finder) reset() {
	f.start = 0
	clear(f.seen[:])
}

// find adds the first size bytes of the current half to b, and turns to the other half.
func (f *finder) find(size int, b *block) {
	f.findBetween(f.start, f.start+size, b)
	f.start ^= window
}

func (f *finder) findPortable(covered, end int, b *block) {
	for {
		at, from := f.nextRepeat(covered, end)
		if at >= end {
			break
		}
		// The search may have passed over the start of the repeat.
		alike := bits.LeadingZeros64(f.text.word(uint16(at-8), 0)^f.text.word(from-8, 0)) >> 3
		if min(at, int(from)) >= 8 {
			alike = min(alike, at-covered)
			at, from = at-alike, from-uint16(alike)
		}
		// A match ends with the text, and at the ring's end, where the next byte is not its neighbour.
		length := f.text.commonPrefix(uint16(at), from, min(end-at, 2*window-int(from)))
		b.addLiterals(&f.text, covered, at)
		b.addMatch(length, uint16(at)-from)
		covered = at + length
	}
	b.addLiterals(&f.text, covered, end)
}

// nextRepeat returns the first token from at on whose first four bytes also stand at from, within a
// window before it. If there is none it returns end.
func (f *finder) nextRepeat(at, end int) (_ int, from uint16) {
	for at+4 <= end {
		word := f.text.word(uint16(at), 0)
		slot := &f.seen[word<<(64-8*hashBytes)*0x9E3779B185EBCA87>>(64-hashBits)]
		from, *slot = *slot, uint16(at)
		if uint32(f.text.word(from, 0)) == uint32(word) && uint16(at)-from-1 < window && from <= 2*window-4 {
			return at, from
		}
		at += nextToken(word)
	}
	return end, 0
}

// nextToken is how far it is from a word's first byte to the next that sorts below the digits, as
// quotes, commas, spaces and slashes do. It is 8 if there is none.
func nextToken(word uint64) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	word |= 0xff
	return bits.TrailingZeros64((word-'0'*ones)&^word&highs) >> 3
}

// commonPrefix is for how many bytes, up to limit, the text at two places is alike.
func (r *ring) commonPrefix(a, b uint16, limit int) (n int) {
	for ; n < limit; n, a, b = n+16, a+16, b+16 {
		if differ := r.word(a, 0) ^ r.word(b, 0); differ != 0 {
			return min(limit, n+bits.TrailingZeros64(differ)>>3)
		}
		if differ := r.word(a, 8) ^ r.word(b, 8); differ != 0 {
			return min(limit, n+8+bits.TrailingZeros64(differ)>>3)
		}
	}
	return limit
}
