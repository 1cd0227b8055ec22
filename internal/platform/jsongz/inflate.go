package jsongz

import (
	"encoding/binary"
	"errors"
	"math/bits"
	"slices"
)

// ErrCorrupt means that the bytes are not a Part of that size.
var ErrCorrupt = errors.New("the compressed lines are corrupt")

// An Inflater turns parts back into text. Its zero value is ready.
//
// It reads only what a Writer makes, whose short codes each take one look-up, and it has the whole
// input and output in memory. That makes it faster than a general one.
type Inflater struct {
	// Both are indexed by the next maxWidth bits.
	symbols, distances [1 << maxWidth]meaning
	source             []byte
}

// A meaning is what some bits stand for. Its low byte says how many they are, and its high half has
// a value: up to two literals, or the least length or distance of a symbol.
type meaning uint32

const (
	oneLiteral  meaning = 1 << 8
	twoLiterals meaning = 2 << 8
	anyLiterals         = oneLiteral | twoLiterals
	isEnd       meaning = 1 << 10
	isUnused    meaning = 1 << 11
	// The number of extra bits that follow a length's or a distance's code.
	extraShift = 12
)

func (m meaning) width() uint      { return uint(m & 63) }
func (m meaning) extraWidth() uint { return uint(m >> extraShift & 15) }
func (m meaning) value() int       { return int(m >> 16) }

// slack is how far a copy may run on behind the text, and a read behind the source.
const slack = 64

// Inflate returns the lines of a part, in text's memory if that has room. It does not check the CRC.
func (z *Inflater) Inflate(text []byte, p Part) ([]byte, error) {
	text = slices.Grow(text[:0], int(p.Size)+slack)[:int(p.Size)+slack]
	z.source = append(append(z.source[:0], p.Deflated...), make([]byte, slack)...)
	r, filled := bitReader{}, 0
	for {
		r = r.refill(z.source)
		if r.pending&7 == 0 { // the empty stored block that ends a part
			break
		}
		var ok bool
		r, ok = z.readHeader(r)
		if ok {
			r, filled, ok = z.readBlock(r, text, filled)
		}
		if !ok {
			return text[:0], ErrCorrupt
		}
	}
	if filled != int(p.Size) {
		return text[:0], ErrCorrupt
	}
	return text[:filled], nil
}

func (z *Inflater) readHeader(r bitReader) (_ bitReader, ok bool) {
	r = r.skip(1)
	for _, c := range preamble {
		r = r.refill(z.source)
		if newCode(r.peek(c.width()), c.width()) != c {
			return r, false
		}
		r = r.skip(c.width())
	}
	var codes alphabets
	for i := range codes {
		r = r.refill(z.source)
		width := uint(bits.Reverse8(uint8(r.peek(4))) >> 4)
		if width > maxWidth {
			return r, false
		}
		codes[i] = newCode(0, width)
		r = r.skip(4)
	}
	fillTable(&z.symbols, codes[:symbols], symbolMeaning)
	fillTable(&z.distances, codes[symbols:], distanceMeaning)
	pairLiterals(&z.symbols)
	return r, true
}

func symbolMeaning(symbol uint) meaning {
	switch {
	case symbol < endOfBlock:
		return oneLiteral | meaning(symbol)<<16
	case symbol == endOfBlock:
		return isEnd
	case symbol == symbols-1:
		return isUnused
	}
	return bucketMeaning(symbol-firstLength, 2, minMatch)
}

func distanceMeaning(symbol uint) meaning { return bucketMeaning(symbol, 1, 1) }

// bucketMeaning is the inverse of bucket, for numbers that count from least.
func bucketMeaning(symbol, precision, least uint) meaning {
	width := max(symbol>>precision, 1) - 1
	first := (symbol - width<<precision) << width
	return meaning((first+least)<<16 | width<<extraShift)
}

// fillTable takes codes that have only their widths.
func fillTable(table *[1 << maxWidth]meaning, codes []code, meaningOf func(symbol uint) meaning) {
	numberCodes(codes)
	// The table for one width, twice over, is the start of that for the next.
	table[0] = isUnused
	for width := uint(1); width <= maxWidth; width++ {
		copy(table[1<<(width-1):], table[:1<<(width-1)])
		for symbol, c := range codes {
			if c.width() == width {
				table[c>>8] = meaningOf(uint(symbol)) | meaning(width)
			}
		}
	}
}

// pairLiterals lets one look-up give two literals where the bits hold both. It goes downwards, since
// an entry is made from a lower one.
func pairLiterals(table *[1 << maxWidth]meaning) {
	for i := len(table) - 1; i >= 0; i-- {
		first := table[i]
		second := table[i>>first.width()%len(table)]
		if first&second&oneLiteral != 0 && first.width()+second.width() <= maxWidth {
			table[i] = first + second&0xffff + second>>16<<24
		}
	}
}

// readBlockPortable appends to the first `filled` bytes of text.
func (z *Inflater) readBlockPortable(r bitReader, text []byte, filled int) (_ bitReader, _ int, ok bool) {
	source, size := z.source, len(text)-slack
	for filled <= size {
		r = r.refill(source)
		m := z.symbols[r.peek(maxWidth)]
		if m&anyLiterals != 0 {
			binary.LittleEndian.PutUint16(text[filled:filled+2:filled+2], uint16(m.value()))
			filled += int(m & anyLiterals >> 8)
			r = r.skip(m.width())
			// A refill has the bits for a literal and a match, so this one need not wait for the next.
			m = z.symbols[r.peek(maxWidth)]
			if m&anyLiterals != 0 {
				binary.LittleEndian.PutUint16(text[filled:filled+2:filled+2], uint16(m.value()))
				filled += int(m & anyLiterals >> 8)
				r = r.skip(m.width())
				continue
			}
		}
		r = r.skip(m.width())
		if m&(isEnd|isUnused) != 0 {
			return r, filled, m&isEnd != 0
		}
		length := m.value() + int(r.peek(m.extraWidth()))
		r = r.skip(m.extraWidth())
		m = z.distances[r.peek(maxWidth)]
		r = r.skip(m.width())
		distance := m.value() + int(r.peek(m.extraWidth()))
		r = r.skip(m.extraWidth())
		if distance == 0 || distance > filled || filled+length > size {
			break
		}
		repeat(text, filled, distance, length)
		filled += length
	}
	return r, filled, false
}

// repeat may write up to 31 bytes too many.
func repeat(text []byte, at, distance, length int) {
	const piece = 32
	if distance < piece {
		for i := at; i < at+length; i++ {
			text[i] = text[i-distance]
		}
		return
	}
	for i := at; i < at+length; i += piece {
		to, from := (*[piece]byte)(text[i:i+piece]), (*[piece]byte)(text[i-distance:i-distance+piece])
		*(*[16]byte)(to[:]) = [16]byte(from[:])
		*(*[16]byte)(to[16:]) = [16]byte(from[16:])
	}
}
