package privacy

import (
	"bytes"
	"encoding/binary"
	"math/bits"

	"github.com/go-json-experiment/json/jsontext"
)

// These step over JSON that is known to be valid and to have no white space, and so check nothing.

// skipString returns the end of the string at i.
func skipString(in []byte, i int) (end int, escaped bool) {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for i++; ; {
		if i+8 <= len(in) {
			word := binary.LittleEndian.Uint64(in[i:])
			quotes, slashes := word^('"'*ones), word^('\\'*ones)
			found := ((quotes-ones)&^quotes | (slashes-ones)&^slashes) & highs
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) / 8
		}
		switch in[i] {
		case '"':
			return i + 1, escaped
		case '\\':
			escaped = true
			i += 2
		default:
			i++
		}
	}
}

// skipValue returns the end of the value at i, which is within an object or an array.
func skipValue(in []byte, i int) int {
	for depth := 0; ; {
		switch in[i] {
		case '"':
			i, _ = skipString(in, i)
			if depth == 0 {
				return i
			}
			continue
		case '{', '[':
			depth++
		case '}', ']':
			if depth == 0 {
				return i
			}
			depth--
		case ',':
			if depth == 0 {
				return i
			}
		}
		i++
	}
}

// textOf returns what a string says.
func textOf(quoted []byte, escaped bool) []byte {
	if !escaped {
		return quoted[1 : len(quoted)-1]
	}
	text, _ := jsontext.AppendUnquote(nil, quoted) // It puts U+FFFD for what it complains of.
	return text
}

func stringAt(quoted []byte) []byte { return textOf(quoted, bytes.IndexByte(quoted, '\\') >= 0) }
