package event

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"
)

// flaws are what keeps a stretch of JSON from being stored byte for byte.
type flaws uint8

const (
	spaced      flaws = 1 << iota // white space between tokens
	nonFinite                     // NaN or Infinity
	needsRepair                   // a lone surrogate, or keys that may repeat
	notUTF8
	tooDeep

	// saysDirect is no flaw. It notes a "direct":true somewhere, which saves a search of every context.
	saysDirect
	// hasDevice likewise notes a "device":{ somewhere.
	hasDevice

	notes = saysDirect | hasDevice
)

// maxComparedKeys bounds the quadratic search for a repeated key. Wider objects go to repair.
const maxComparedKeys = 256

// A scanner checks JSON, finds its flaws and notes where an event's fields are, all in one pass.
// Its methods take the index at which something starts and return the index behind it or, for a
// syntax error at index i, the negative number ^i.
type scanner struct {
	b     []byte
	flaws flaws
	keys  []seenKey // of the objects that are open
	marks marks     // of b, or empty
}

type seenKey struct {
	hash       uint32
	start, end int32
}

// at returns 0, which starts no token, beyond the end.
func (s *scanner) at(i int) byte {
	if uint(i) < uint(len(s.b)) {
		return s.b[i]
	}
	return 0
}

func (s *scanner) pair(i int, first, second byte) bool {
	return s.at(i) == first && s.at(i+1) == second
}

func (s *scanner) space(i int) int {
	const spaces uint64 = 1<<' ' | 1<<'\n' | 1<<'\r' | 1<<'\t'
	for spaces>>s.at(i)&1 != 0 {
		s.flaws |= spaced
		i++
	}
	return i
}

// value scans any value, which stands inside depth containers.
func (s *scanner) value(i, depth int) int {
	switch s.at(i) {
	case '"':
		i, _ = s.text(i)
		return i
	case '{':
		if bytes.HasSuffix(s.b[:i], []byte(`"device":`)) {
			s.flaws |= hasDevice
		}
		return s.object(i, depth+1, nil)
	case '[':
		return s.array(i, depth+1, nil)
	case 't':
		if bytes.HasSuffix(s.b[:i], []byte(`"direct":`)) {
			s.flaws |= saysDirect
		}
		return s.word(i, "true")
	case 'f':
		return s.word(i, "false")
	case 'n':
		return s.word(i, "null")
	case 'N':
		s.flaws |= nonFinite
		return s.word(i, "NaN")
	}
	return s.number(i)
}

func (s *scanner) word(i int, word string) int {
	if end := i + len(word); end <= len(s.b) && string(s.b[i:end]) == word {
		return end
	}
	return ^i
}

func (s *scanner) number(i int) int {
	if s.at(i) == '-' {
		i++
	}
	switch s.at(i) {
	case 'I':
		s.flaws |= nonFinite
		return s.word(i, "Infinity")
	case '0':
		i++
	default:
		i = s.digits(i)
	}
	if s.at(i) == '.' {
		i = s.digits(i + 1)
	}
	if s.at(i)|0x20 == 'e' {
		i++
		if s.at(i) == '+' || s.at(i) == '-' {
			i++
		}
		i = s.digits(i)
	}
	return i
}

func (s *scanner) digits(start int) int {
	i := start
	for s.at(i)-'0' <= 9 {
		i++
	}
	if i == start {
		return ^i
	}
	return i
}

// plainEnd returns the first index from i on that may hold a quote, a backslash, a control character
// or a byte beyond ASCII. It looks at eight bytes at a time, and so not at the last seven.
func plainEnd(b []byte, i int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; i <= len(b)-8; i += 8 {
		w := binary.LittleEndian.Uint64(b[i : i+8 : i+8])
		// Flipping bit 1 makes a quote the lowest of the characters that are not controls.
		if special := (((w ^ 2*ones) - 0x21*ones) | ((w ^ '\\'*ones) - ones) | w) & highs; special != 0 {
			return i + bits.TrailingZeros64(special)>>3
		}
	}
	return i
}

// text scans a string, and reports whether it has escapes.
func (s *scanner) text(i int) (end int, escaped bool) {
	for i++; ; {
		i = plainEnd(s.b, i)
		switch c := s.at(i); {
		case c == '"':
			return i + 1, escaped
		case c == '\\':
			i, escaped = s.escape(i), true
			if i < 0 {
				return i, true
			}
		case c < ' ':
			return ^i, escaped
		default:
			r, size := utf8.DecodeRune(s.b[i:])
			if r == utf8.RuneError && size == 1 {
				s.flaws |= notUTF8
			}
			i += size
		}
	}
}

func (s *scanner) escape(i int) int {
	switch s.at(i + 1) {
	case '"', '\\', '/', 'b', 'f', 'n', 'r', 't':
		return i + 2
	}
	first, ok := s.codeUnit(i)
	if !ok {
		return ^i
	}
	if utf16.IsSurrogate(first) {
		if second, _ := s.codeUnit(i + 6); utf16.DecodeRune(first, second) != utf8.RuneError {
			return i + 12
		}
		s.flaws |= needsRepair
	}
	return i + 6
}

// codeUnit reads a \uXXXX.
func (s *scanner) codeUnit(i int) (rune, bool) {
	if i+6 > len(s.b) || s.b[i] != '\\' || s.b[i+1] != 'u' {
		return 0, false
	}
	n, err := strconv.ParseUint(string(s.b[i+2:i+6]), 16, 16)
	return rune(n), err == nil
}

// object scans an object that is the depth-th container. If member is not nil, it scans the values:
// it gets where the quoted key is and where the value starts.
func (s *scanner) object(i, depth int, member func(key span, value int) int) int {
	if depth > MaxDepth {
		return s.skipNested(i)
	}
	i = s.space(i + 1)
	if s.at(i) == '}' {
		return i + 1
	}
	b, outer, filter := s.b, len(s.keys), uint64(0)
	for {
		if s.at(i) != '"' {
			return ^i
		}
		end, escaped := plainEnd(b, i+1)+1, false
		if end > len(b) || b[end-1] != '"' {
			end, escaped = s.text(i)
			if end < 0 {
				return end
			}
		}
		key := seenKey{(uint32(end-i) | uint32(b[i+1])<<8 | uint32(b[end-2])<<16) * 0x9E3779B1, int32(i), int32(end)}
		bit := uint64(1) << (key.hash >> 26)
		if escaped || filter&bit != 0 && s.mayRepeat(key, s.keys[outer:]) {
			s.flaws |= needsRepair
		} else {
			s.keys, filter = append(s.keys, key), filter|bit
		}

		// Most members are written `"key":"text",` with no space, which each step tries first.
		isText := s.pair(end, ':', '"')
		i = end + 1
		if !isText {
			i = s.space(end)
			if s.at(i) != ':' {
				return ^i
			}
			i = s.space(i + 1)
		}
		switch {
		case member != nil:
			i = member(span{key.start, key.end}, i)
		case isText:
			end = plainEnd(b, i+1)
			if end < len(b) && b[end] == '"' {
				i = end + 1
			} else {
				i, _ = s.text(i)
			}
		default:
			i = s.value(i, depth)
		}
		if s.pair(i, ',', '"') {
			i++
			continue
		} else if i < 0 {
			return i
		}
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i = s.space(i + 1)
		case '}':
			s.keys = s.keys[:outer]
			return i + 1
		default:
			return ^i
		}
	}
}

func (s *scanner) mayRepeat(key seenKey, earlier []seenKey) bool {
	if len(earlier) >= maxComparedKeys {
		return true
	}
	for _, other := range earlier {
		if other.hash == key.hash && bytes.Equal(s.b[other.start:other.end], s.b[key.start:key.end]) {
			return true
		}
	}
	return false
}

// array scans an array that is the depth-th container. If item is not nil, it scans the items.
func (s *scanner) array(i, depth int, item func(int) int) int {
	if depth > MaxDepth {
		return s.skipNested(i)
	}
	i = s.space(i + 1)
	if s.at(i) == ']' {
		return i + 1
	}
	for {
		if item != nil {
			i = item(i)
		} else {
			i = s.value(i, depth)
		}
		if i < 0 {
			return i
		}
		i = s.space(i)
		switch s.at(i) {
		case ',':
			i = s.space(i + 1)
		case ']':
			return i + 1
		default:
			return ^i
		}
	}
}

// skipNested finds the end of a container that is too deep to be stored. It only counts brackets,
// which takes no stack.
func (s *scanner) skipNested(i int) int {
	s.flaws |= tooDeep
	for open := 0; i < len(s.b); i++ {
		switch s.b[i] {
		case '"':
			i, _ = s.text(i)
			if i < 0 {
				return i
			}
			i--
		case '{', '[':
			open++
		case '}', ']':
			open--
			if open == 0 {
				return i + 1
			}
		}
	}
	return ^i
}
