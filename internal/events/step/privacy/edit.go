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
	compact := CompactObject(sent)
	if compact == nil {
		return nil
	}
	edited := r.edit(new([]byte), compact, r.anywhere, options{idsAnywhere: true})
	if len(edited) > max(len(compact), event.MaxEventSize) {
		return nil
	}
	return edited
}

// CompactObject returns what a client sent in the form in which paths can be followed. That is nil unless
// it is a JSON object.
func CompactObject(sent []byte) []byte {
	compact, err := jsontext.AppendFormat(nil, sent, jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil || jsontext.Value(compact).Kind() != '{' {
		return nil
	}
	return compact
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
	e.container(0, root, nil)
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

// container edits the object or array at i, and returns its end. whole is the verdict on an array that
// is hashed element by element, and otherwise nil. Only then may state be nil.
func (e *editor) container(i int, state *jsonpath.State, whole *verdict) int {
	in := e.in
	isRoot, isObject := i == 0, in[i] == '{'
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
		} else if state != nil {
			inner = state.Index(index)
		}

		if whole != nil || inner != nil && len(inner.Selected) > 0 {
			v := e.verdictFor(inner, whole)
			if v.hides() {
				end := rawjson.ValueEnd(in, i)
				v.isID = (isRoot || e.idsAnywhere) && slices.Contains(idFields, string(key))
				if v.mask && in[i] == '"' {
					v.address = parseAddress(string(rawjson.Text(in[i:end])))
				}
				if e.drops(&v, in[i:end]) {
					e.cut(start, end)
				} else {
					e.keepMember(start, index, &kept)
					e.replace(i, end, inner, &v)
				}
				i = end
				continue
			}
			if v.isURL && in[i] == '"' {
				e.keepMember(start, index, &kept)
				i = e.url(i)
				continue
			}
		}
		e.keepMember(start, index, &kept)
		switch first := in[i]; {
		case first == '"':
			i, _ = rawjson.StringEnd(in, i)
		case inner != nil && (first == '{' || first == '['):
			i = e.container(i, inner, nil)
		default:
			i = rawjson.ValueEnd(in, i)
		}
	}
	return i + 1
}

// verdictFor takes a value's state, and the verdict on the array around it. Either may be nil.
func (e *editor) verdictFor(state *jsonpath.State, whole *verdict) (v verdict) {
	if whole != nil {
		v = *whole
	}
	if state != nil {
		e.rules.consult(&v, state)
	}
	return v
}

// keepMember takes the comma from a member that has become the first.
func (e *editor) keepMember(start, index int, keptAny *bool) {
	if index > 0 && !*keptAny {
		e.cut(start, start+1)
	}
	*keptAny = true
}

func (e *editor) drops(v *verdict, value []byte) bool {
	switch {
	case v.drop, len(e.out) > e.limit:
		return true
	case v.key != nil && e.dropForHash && !v.isID:
		return true
	case v.mask && value[0] == '"':
		return !v.address.IsValid() && !e.keepsHash(v, rawjson.Text(value))
	}
	return v.mask && value[0] != 'n'
}

func (e *editor) keepsHash(v *verdict, text []byte) bool {
	return v.key != nil && (e.keepHashes || v.hashedBefore) && LooksHashed(text)
}

// replace masks or hashes the value in[from:to], or both.
func (e *editor) replace(from, to int, state *jsonpath.State, v *verdict) {
	text := e.in[from:to]
	switch first := text[0]; {
	case first == 'n':
		return
	case v.isID && bytes.ContainsAny(text[:1], "{[tf"): // It identifies nobody, and its hash would.
		e.cut(from, to)
		e.out = append(e.out, "null"...)
		return
	case first == '[':
		e.elements(from, state, *v)
		return
	case first == '"':
		text = rawjson.Text(text)
		if e.keepsHash(v, text) {
			return
		}
	}
	// A hash of nothing would be a value, which all who have none would share.
	if len(bytes.TrimSpace(text)) == 0 || v.isID && v.key.placeholders.Has(string(text)) {
		return
	}
	e.cut(from, to)
	e.out = append(e.out, '"')
	start := len(e.out)
	switch {
	case v.mask:
		e.out = Mask(v.address).AppendTo(e.out)
	case e.in[from] == '"' && !v.isID:
		e.out = appendLower(e.out, bytes.TrimSpace(text))
	default:
		e.out = append(e.out, text...)
	}
	if v.key != nil {
		e.out = v.key.append(e.out[:start], e.out[start:])
	}
	e.out = append(e.out, '"')
}

// elements takes a copy of the verdict, so that only an array's has to be on the heap.
func (e *editor) elements(at int, state *jsonpath.State, whole verdict) {
	e.container(at, state, &whole)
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
