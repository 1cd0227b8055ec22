package table

import (
	"encoding/binary"
	"math/bits"
)

// A memberReader finds the members of a JSON object that is known to be valid. It checks nothing, which
// makes it several times as fast as a parser. On other input it returns nonsense, but never panics.
type memberReader struct {
	line []byte
	at   int
}

// next returns a member's key, with its quotes, and its value. The key is nil at the end.
func (r *memberReader) next() (key, value []byte) {
	line, start := r.line, r.at
	for start < len(line) && line[start] != '"' {
		start++
	}
	end := stringEnd(line, start)
	key = line[start:end]

	start = end
	for start < len(line) && (line[start] == ':' || line[start] <= ' ') {
		start++
	}
	if start == len(line) {
		return nil, nil
	}
	r.at = valueEnd(line, start)
	return key, line[start:r.at]
}

func valueEnd(line []byte, start int) int {
	switch line[start] {
	case '"':
		return stringEnd(line, start)
	case '{', '[':
		return containerEnd(line, start)
	}
	end := start + 1
	for end < len(line) && line[end] != ',' && line[end] != '}' && line[end] > ' ' {
		end++
	}
	return end
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

func stringEnd(line []byte, start int) int {
	for i := start + 1; i < len(line); i++ {
		for ; i+8 <= len(line); i += 8 {
			word := binary.LittleEndian.Uint64(line[i:])
			// The lowest bit that is set marks the first quote or backslash.
			found := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs
			if found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		if i < len(line) && line[i] == '"' {
			return i + 1
		}
		if i < len(line) && line[i] == '\\' {
			i++
		}
	}
	return len(line)
}

// containerEnd counts the brackets that are outside strings. Between brackets and backslashes, only
// whether the number of quotes is odd matters, so it takes eight bytes at a time.
func containerEnd(line []byte, start int) int {
	depth, quotes := 0, 0
	for i := start; i < len(line); i++ {
		for ; i+8 <= len(line); i += 8 {
			quoteBits, specialBits := classify(binary.LittleEndian.Uint64(line[i:]))
			if specialBits != 0 {
				before := specialBits&-specialBits - 1
				quotes += bits.OnesCount64(quoteBits & before)
				i += bits.TrailingZeros64(specialBits) / 8
				break
			}
			quotes += bits.OnesCount64(quoteBits)
		}
		if i == len(line) {
			break
		}
		switch c := line[i]; {
		case c == '"':
			quotes++
		case c == '\\':
			i++
		case quotes%2 == 1:
		case c == '{' || c == '[':
			depth++
		case c == '}' || c == ']':
			depth--
		}
		if depth == 0 {
			return i + 1
		}
	}
	return len(line)
}

// classify sets the high bit of each byte that is a quote, and of each that is one of [\]{|}.
func classify(word uint64) (quotes, special uint64) {
	ascii := ^word & highs
	low := word &^ highs
	quotes = ^((low ^ '"'*ones) + 0x7f*ones) & ascii
	folded := low | 0x20*ones // which turns [\] into {|}
	special = (folded + (0x80-'{')*ones) &^ (folded + (0x80-'~')*ones) & ascii
	return quotes, special
}
