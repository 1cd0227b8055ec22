package privacy

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// ApplyToRejected applies the rules to JSON as a client sent it. That may have been wrapped or nested by
// mistake, so each rule applies at every depth. It returns nil if nothing of it can safely be kept.
func (r *Rules) ApplyToRejected(sent []byte) []byte {
	if r == nil {
		return sent
	}
	compact, err := jsontext.AppendFormat(nil, sent, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || jsontext.Value(compact).Kind() != '{' {
		return nil
	}
	edited := r.edit(new([]byte), compact, r.anywhere, options{idsAnywhere: true})
	if len(edited) > max(len(compact), event.MaxEventSize) {
		return nil
	}
	return edited
}

type options struct{ keepHashes, dropForHash, idsAnywhere bool }

// An editor walks one value, which is valid JSON without white space. It copies lazily: out has the
// result up to copied, and nothing is written until the first change.
type editor struct {
	rules *Rules
	options
	in, out []byte
	copied  int
	limit   int
}

// edit returns in itself if the rules change nothing, and otherwise what lies in scratch. Once hashes
// have made that longer than an event may be, it is cut short there, and the caller must not use it.
func (r *Rules) edit(scratch *[]byte, in []byte, root *jsonpath.State, o options) []byte {
	e := editor{rules: r, options: o, in: in, out: (*scratch)[:0], limit: max(len(in), event.MaxEventSize)}
	e.container(0, root, true)
	if e.copied == 0 {
		return in
	}
	*scratch = append(e.out, in[e.copied:]...)
	return *scratch
}

// cut leaves in[from:to] out of the result. What is then appended to out takes its place.
func (e *editor) cut(from, to int) {
	e.out = append(e.out, e.in[e.copied:from]...)
	e.copied = to
}

// container edits the object or array at i, and returns its end.
func (e *editor) container(i int, state *jsonpath.State, isRoot bool) int {
	in := e.in
	isObject := in[i] == '{'
	i++
	kept := false
	for index := 0; in[i] != '}' && in[i] != ']'; index++ {
		start := i // with the comma, for all but the first
		if index > 0 {
			i++
		}
		var key []byte
		var inner *jsonpath.State
		if isObject {
			colon, escaped := rawjson.StringEnd(in, i)
			key = rawjson.Unquote(in[i:colon], escaped)
			inner = state.Key(key)
			i = colon + 1
		} else {
			inner = state.Index(index)
		}

		if inner != nil && len(inner.Selected) > 0 {
			end := rawjson.ValueEnd(in, i)
			v := e.rules.verdictFor(inner)
			if v.mask && in[i] == '"' {
				v.address = parseAddress(string(rawjson.Text(in[i:end])))
			}
			isID := (isRoot || e.idsAnywhere) && slices.Contains(idFields, string(key))
			if e.drops(&v, in[i:end], isID) {
				e.cut(start, end)
				i = end
				continue
			}
			if v.mask || v.key != nil {
				e.keepMember(start, index, &kept)
				e.replace(i, end, &v, isID)
				i = end
				continue
			}
		}
		e.keepMember(start, index, &kept)
		switch first := in[i]; {
		case first == '"':
			i, _ = rawjson.StringEnd(in, i)
		case inner != nil && (first == '{' || first == '['):
			i = e.container(i, inner, false)
		default:
			i = rawjson.ValueEnd(in, i)
		}
	}
	return i + 1
}

// keepMember takes the comma from a member that has become the first.
func (e *editor) keepMember(start, index int, keptAny *bool) {
	if index > 0 && !*keptAny {
		e.cut(start, start+1)
	}
	*keptAny = true
}

func (e *editor) drops(v *verdict, value []byte, isID bool) bool {
	switch {
	case v.drop, len(e.out) > e.limit:
		return true
	case v.key != nil && e.dropForHash && !isID:
		return true
	case v.mask && value[0] == '"':
		return !v.address.IsValid() && !e.keepsHash(v, value)
	}
	return v.mask && value[0] != 'n'
}

func (e *editor) keepsHash(v *verdict, value []byte) bool {
	return v.key != nil && (e.keepHashes || v.hashedBefore) && value[0] == '"' && looksHashed(value[1:len(value)-1])
}

// replace masks or hashes the value in[from:to], or both.
func (e *editor) replace(from, to int, v *verdict, isID bool) {
	value := e.in[from:to]
	// A hash of nothing would be a value, which all who have none would share.
	if value[0] == 'n' || isID && string(value) == `""` || e.keepsHash(v, value) {
		return
	}
	e.cut(from, to)
	if isID && bytes.ContainsAny(value[:1], "{[tf") { // It identifies nobody, and its hash would.
		e.out = append(e.out, "null"...)
		return
	}
	e.out = append(e.out, '"')
	start := len(e.out)
	text := value
	if value[0] == '"' {
		text = rawjson.Text(value)
	}
	switch {
	case v.mask:
		e.out = Mask(v.address).AppendTo(e.out)
	case value[0] == '"' && !isID:
		e.out = appendLower(e.out, bytes.TrimSpace(text))
	default:
		e.out = append(e.out, text...)
	}
	if v.key != nil {
		e.out = v.key.append(e.out[:start], e.out[start:])
	}
	e.out = append(e.out, '"')
}

// appendLower allocates only for text beyond ASCII.
func appendLower(dst, text []byte) []byte {
	start := len(dst)
	dst = append(dst, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return append(dst[:start], bytes.ToLower(text)...)
		}
		if 'A' <= c && c <= 'Z' {
			dst[start+i] += 'a' - 'A'
		}
	}
	return dst
}
