package warehouse

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"
)

// StoredText is text as a warehouse has it. Not all can hold NUL, so U+FFFD takes its place in each.
func StoredText(text string) string { return strings.ReplaceAll(text, "\x00", "\ufffd") }

// withoutNUL replaces NUL in all the keys and strings of some JSON.
func withoutNUL(raw string) string {
	if !strings.Contains(raw, `\u0000`) {
		return raw
	}
	return string(appendRewritten(nil, gjson.Parse(raw), func(b []byte, v gjson.Result) []byte {
		if strings.ContainsRune(v.Str, 0) {
			return appendQuoted(b, StoredText(v.Str))
		}
		return append(b, v.Raw...)
	}))
}

// forJSONColumn makes a string of each number in some JSON that is not bounded.
func forJSONColumn(raw string) []byte {
	return appendRewritten(nil, gjson.Parse(raw), func(b []byte, v gjson.Result) []byte {
		if v.Type == gjson.Number && !isBounded(v.Raw) {
			return appendQuoted(b, v.Raw)
		}
		return append(b, v.Raw...)
	})
}

// sizeInJSONColumn is how long some JSON is when it is read back, with its numbers written out in full.
func sizeInJSONColumn(raw string) int {
	size := len(raw)
	appendRewritten(nil, gjson.Parse(raw), func(b []byte, v gjson.Result) []byte {
		if v.Type == gjson.Number && isBounded(v.Raw) {
			exponent := exponentOf(v.Raw)
			size += max(exponent, -exponent)
		}
		return b
	})
	return size
}

// appendRewritten appends v, with its scalars as appendScalar writes them, and its keys without NUL.
func appendRewritten(b []byte, v gjson.Result, appendScalar func([]byte, gjson.Result) []byte) []byte {
	if v.Type != gjson.JSON {
		return appendScalar(b, v)
	}
	b = append(b, v.Raw[0])
	start := len(b)
	rename := keyRenamer(v)
	v.ForEach(func(key, member gjson.Result) bool {
		if len(b) > start {
			b = append(b, ',')
		}
		if v.IsObject() {
			b = appendQuoted(b, rename(key.Str))
			b = append(b, ':')
		}
		b = appendRewritten(b, member, appendScalar)
		return true
	})
	return append(b, v.Raw[len(v.Raw)-1])
}

// keyRenamer takes NUL out of one object's keys, and keeps them distinct: of two equal keys, a JSON
// column would discard one's value.
func keyRenamer(object gjson.Result) func(key string) string {
	var taken map[string]bool
	var repeats rune
	return func(key string) string {
		if !strings.ContainsRune(key, 0) {
			return key
		}
		if taken == nil {
			taken = map[string]bool{}
			for other := range object.ForEach {
				taken[other.Str] = true
			}
		}
		name := StoredText(key)
		for taken[name] {
			repeats++
			name = StoredText(key) + string(unicode.MaxRune-repeats) // which adds nothing to a column's name
		}
		taken[name] = true
		return name
	}
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // It fails only for invalid UTF-8, which no stored line has.
	return b
}
