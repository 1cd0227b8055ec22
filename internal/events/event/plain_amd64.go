//go:build !purego

package event

import (
	"slices"
	"unicode/utf8"

	"hotpath/internal/platform/avx2"
)

//go:generate go run ../../platform/avx2/generate -for event -pkg event -out avx2_amd64.s -stubs avx2_amd64.go

const (
	chunkSize = 64
	// plainMargin is how far the assembly may read beyond an index that it has checked.
	plainMargin = 128
)

// marks have a bit for each byte of a text that is a quote, a backslash or a control, as in simdjson's first stage.
type marks struct {
	bits        []byte
	beyondASCII bool
}

// fill also marks a little of what lies behind the text, so that the last member can be read like any other.
// plainOutline refuses an object that ends beyond the scanner's text.
func (m *marks) fill(text []byte) {
	chunks := min(len(text)+plainMargin+chunkSize, cap(text)) / chunkSize
	if !avx2.Available || chunks == 0 {
		m.bits = m.bits[:0]
		return
	}
	size := chunks * chunkSize / 8
	m.bits = slices.Grow(m.bits[:0], size)[:size]
	m.beyondASCII = markAVX2(&m.bits[0], &text[:1][0], chunks)
}

// plainOutline is anyOutline for the usual object in a text that has marks, at twice the speed.
//
// It only recognises. At a flaw, a mistake or anything rare it returns 0, and leaves the meaning to the scanner. Rare
// are an exponent, an escape in a key or of a surrogate, a key of over 52 bytes, over 32 levels, over 47 members,
// and over 256 keys in the objects that are open.
func (s *scanner) plainOutline(i int, o *outline) (end int) {
	last := 8*len(s.marks.bits) - plainMargin
	if i > last {
		return 0
	}
	var keys [48][2]int32 // where each one's quotes are
	end, count, found := plainObjectAVX2(&s.b[0], &s.marks.bits[0], i, last, &keys)
	if end == 0 || end > len(s.b) || s.marks.beyondASCII && !utf8.Valid(s.b[i:end]) {
		return 0
	}
	keys[count][0] = int32(end)
	for n, key := range keys[:count] {
		m := &o.members[fieldOf(s.b[key[0]+1:key[1]])]
		m.key, m.value, m.end = key[0], key[1]+int32(len(`":`)), keys[n+1][0]-1
	}
	o.b, o.whole, o.flaws = s.b, span{int32(i), int32(end)}, flaws(found)
	return end
}
