// Package rawjson steps through JSON that is known to be valid, such as a stored event. It checks
// nothing, which makes it several times as fast as a parser. On other input it returns nonsense, but
// never panics.
package rawjson

import "math/bits"

// JSON is in either of Go's forms of text.
type JSON interface{ ~string | ~[]byte }

// ValueEnd returns the index behind the value that begins at start.
func ValueEnd[T JSON](text T, start int) int {
	if start >= len(text) {
		return len(text)
	}
	switch text[start] {
	case '"':
		end, _ := StringEnd(text, start)
		return end
	case '{', '[':
		return containerEnd(text, start)
	}
	end := start + 1
	for end < len(text) && text[end] != ',' && text[end] != '}' && text[end] != ']' && text[end] > ' ' {
		end++
	}
	return end
}

const ones, highs = 0x0101010101010101, 0x8080808080808080

// wordAt reads eight bytes, in what the compiler makes one load.
func wordAt[T JSON](text T, i int) uint64 {
	b := text[i : i+8]
	return uint64(b[0]) | uint64(b[1])<<8 | uint64(b[2])<<16 | uint64(b[3])<<24 |
		uint64(b[4])<<32 | uint64(b[5])<<40 | uint64(b[6])<<48 | uint64(b[7])<<56
}

// StringEnd returns the index behind the string that begins at start, and whether it has an escape.
func StringEnd[T JSON](text T, start int) (end int, escaped bool) {
	for i := start + 1; i < len(text); i++ {
		for ; i+8 < len(text); i += 8 {
			word := wordAt(text, i)
			// The lowest bit that is set marks the first quote or backslash.
			found := (((word ^ '"'*ones) - ones) | ((word ^ '\\'*ones) - ones)) &^ word & highs
			if found != 0 {
				i += bits.TrailingZeros64(found) / 8
				break
			}
		}
		switch text[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i++
		}
	}
	return len(text), escaped
}

// containerEnd counts the brackets that are outside strings. Between brackets and backslashes, only
// whether the number of quotes is odd matters, so it takes eight bytes at a time.
func containerEnd[T JSON](text T, start int) int {
	i, depth, quotes := skipAhead(text, start)
	if depth == 0 {
		return i
	}
	for ; i < len(text); i++ {
		for ; i+8 < len(text); i += 8 {
			quoteBits, specialBits := classify(wordAt(text, i))
			if specialBits != 0 {
				before := specialBits&-specialBits - 1
				quotes += bits.OnesCount64(quoteBits & before)
				i += bits.TrailingZeros64(specialBits) / 8
				break
			}
			quotes += bits.OnesCount64(quoteBits)
		}
		switch c := text[i]; {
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
	return len(text)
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
