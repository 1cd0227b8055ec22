package postgres

import (
	"strings"
	"unicode"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/platform/rawjson"
)

// memberText returns the text of an object's member, or "" if it has no such string.
func memberText(object, key string) string {
	for quotedKey, value := range rawjson.Members(object) {
		if value[0] == '"' && rawjson.Text(quotedKey) == key {
			return rawjson.Text(value)
		}
	}
	return ""
}

func kindOf(value string) gjson.Type {
	switch value[0] {
	case '"':
		return gjson.String
	case '{', '[':
		return gjson.JSON
	case 't':
		return gjson.True
	case 'f':
		return gjson.False
	case 'n':
		return gjson.Null
	}
	return gjson.Number
}

// nulStandIn takes the place of NUL, which neither text nor jsonb can hold.
const nulStandIn = "\ufffd"

func replaceNUL(text string) string { return strings.ReplaceAll(text, "\x00", nulStandIn) }

// withoutNUL replaces NUL in all the keys and strings of some JSON.
func withoutNUL(raw string) string {
	if !strings.Contains(raw, `\u0000`) {
		return raw
	}
	return string(appendRewritten(nil, gjson.Parse(raw), func(b []byte, v gjson.Result) []byte {
		if strings.ContainsRune(v.Str, 0) {
			return appendQuoted(b, replaceNUL(v.Str))
		}
		return append(b, v.Raw...)
	}))
}

// forJSONB makes a string of each number in some JSON that is beyond what jsonb holds.
func forJSONB(raw string) []byte {
	return appendRewritten(nil, gjson.Parse(raw), func(b []byte, v gjson.Result) []byte {
		if v.Type == gjson.Number && !fitsNumeric(v.Raw) {
			return appendQuoted(b, v.Raw)
		}
		return append(b, v.Raw...)
	})
}

// appendRewritten appends v, with its scalars as appendScalar writes them, and its keys without NUL.
func appendRewritten(b []byte, v gjson.Result, appendScalar func([]byte, gjson.Result) []byte) []byte {
	if v.Type != gjson.JSON {
		return appendScalar(b, v)
	}
	b = append(b, v.Raw[0])
	start := len(b)
	keys := keyRenamer{object: v}
	v.ForEach(func(key, member gjson.Result) bool {
		if len(b) > start {
			b = append(b, ',')
		}
		if v.IsObject() {
			b = appendQuoted(b, keys.rename(key.Str))
			b = append(b, ':')
		}
		b = appendRewritten(b, member, appendScalar)
		return true
	})
	return append(b, v.Raw[len(v.Raw)-1])
}

// A keyRenamer takes NUL out of one object's keys, and keeps them distinct: of two equal keys, jsonb
// would discard one's value.
type keyRenamer struct {
	object  gjson.Result
	taken   map[string]bool
	repeats rune
}

func (r *keyRenamer) rename(key string) string {
	if !strings.ContainsRune(key, 0) {
		return key
	}
	if r.taken == nil {
		r.taken = map[string]bool{}
		for other := range r.object.ForEach {
			r.taken[other.Str] = true
		}
	}
	name := replaceNUL(key)
	for r.taken[name] {
		r.repeats++
		name = replaceNUL(key) + string(unicode.MaxRune-r.repeats) // which adds nothing to a column's name
	}
	r.taken[name] = true
	return name
}

func appendQuoted(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // It fails only for invalid UTF-8, which no stored line has.
	return b
}
