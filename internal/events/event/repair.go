package event

import (
	"bytes"

	"github.com/go-json-experiment/json/jsontext"
)

// maxRepairSize bounds the memory that a repair takes. Only an event that is mostly repeated keys
// could shrink from here to one that can be stored.
const maxRepairSize = 2 * MaxEventSize

// clean returns v as strict JSON on one line, in buffer unless it needs no change. It returns nil
// for a value that is too large to repair.
func clean(buffer *[]byte, v value, f flaws) value {
	if f&(spaced|nonFinite) != 0 {
		*buffer = appendCompact((*buffer)[:0], v)
		v = *buffer
	}
	if f&needsRepair == 0 {
		return v
	}
	if len(v) > maxRepairSize {
		return nil
	}
	return appendRepaired(nil, jsontext.NewDecoder(bytes.NewReader(v), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true)))
}

// appendCompact drops white space, and puts null for NaN and Infinity.
func appendCompact(b []byte, v value) []byte {
	s, kept := scanner{b: v}, 0
	for i := 0; i < len(v); {
		end, replacement := i+1, ""
		switch c := v[i]; {
		case c == '"':
			i, _ = s.text(i)
			continue
		case c <= ' ':
		case c == 'N', c == 'I', c == '-' && v[i+1] == 'I':
			end, replacement = s.value(i, 0), "null"
		default:
			i++
			continue
		}
		b = append(append(b, v[kept:i]...), replacement...)
		i, kept = end, end
	}
	return append(b, v[kept:]...)
}

// appendRepaired copies the decoder's next value, which the scanner has found to be valid. Strings
// are written anew, which replaces lone surrogates and gives equal keys equal bytes. Of two equal
// keys, the later one's value takes the earlier one's place.
func appendRepaired(b []byte, d *jsontext.Decoder) []byte {
	switch d.PeekKind() {
	case '[':
		_, _ = d.ReadToken()
		for b = append(b, '['); more(d); {
			b = append(appendRepaired(b, d), ',')
		}
		return append(bytes.TrimSuffix(b, []byte(",")), ']')
	case '{':
		_, _ = d.ReadToken()
		var keys []string
		values := map[string][]byte{}
		for more(d) {
			key := string(appendRepaired(nil, d))
			if values[key] == nil {
				keys = append(keys, key)
			}
			values[key] = appendRepaired(nil, d)
		}
		b = append(b, '{')
		for _, key := range keys {
			b = append(append(append(append(b, key...), ':'), values[key]...), ',')
		}
		return append(bytes.TrimSuffix(b, []byte(",")), '}')
	}
	raw, _ := d.ReadValue()
	if v := value(raw); v.kind() == '"' {
		return appendQuoted(b, v.text())
	}
	return append(b, raw...)
}

// more reports whether a container goes on, and otherwise reads its end.
func more(d *jsontext.Decoder) bool {
	if kind := d.PeekKind(); kind != ']' && kind != '}' && kind != 0 {
		return true
	}
	_, _ = d.ReadToken()
	return false
}
