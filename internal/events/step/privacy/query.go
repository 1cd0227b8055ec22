package privacy

import (
	"bytes"
	"net/url"
	"slices"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// urlPaths are where SDKs put a page's address or its query. The last two are RudderStack's.
var urlPaths = mustParse("$..url", "$..search", "$..referrer", "$..tab_url", "$..initial_referrer")

// compileParameters matches a parameter as a key at any depth. The paths keep their indexes.
func compileParameters(paths []jsonpath.Path) (*jsonpath.State, error) {
	never := mustParse("$[0]")[0] // A query has no elements.
	paths = slices.Clone(paths)
	for i, path := range paths {
		if !path.IsAnywhere() {
			paths[i] = never
		}
	}
	return jsonpath.Naming{Name: naming.Name}.Compile(paths)
}

// url hides parameters in the string at i, and returns its end.
func (e *editor) url(i int) int {
	end, escaped := rawjson.StringEnd(e.in, i)
	if edited, changed := e.query(rawjson.Unquote(e.in[i:end], escaped)); changed {
		e.cut(i, end)
		e.out, _ = jsontext.AppendQuote(e.out, edited) // It puts U+FFFD for what is not UTF-8.
	}
	return end
}

// query edits the parameters in a URL, or in a query by itself. One may also stand in the fragment, as
// in a single-page app, or in the query of a URL that is another one's value.
func (e *editor) query(text []byte) (out []byte, changed bool) {
	copied := 0
	for at := 0; ; {
		equals := bytes.IndexByte(text[at:], '=')
		if equals < 0 {
			break
		}
		start := at + bytes.LastIndexAny(text[at:at+equals], "?&#;") + 1
		v := e.parameterVerdict(text[start : at+equals])
		at += equals + 1
		if !v.hides() {
			continue
		}
		end := len(text)
		if length := bytes.IndexAny(text[at:], "&#"); length >= 0 {
			end = at + length
		}
		value := bytes.TrimSpace(unescape(text[at:end]))
		switch {
		case v.drop, e.dropForHash, len(e.out)+len(out) > e.limit:
			out = append(out, text[copied:start]...)
			if end < len(text) && text[end] == '&' {
				end++
			} else if len(out) > 0 {
				out = out[:len(out)-1] // the separator before it
			}
			copied = end
		case len(value) > 0 && !e.keepsHash(&v, value):
			out = append(out, text[copied:at]...)
			lowered := appendLower(out, value)
			out, copied = v.key.append(lowered[:len(out)], lowered[len(out):]), end
		}
		at = end
	}
	if copied == 0 {
		return nil, false
	}
	return append(out, text[copied:]...), true
}

// parameterVerdict reads a form's user[email] as a key within a key.
func (e *editor) parameterVerdict(name []byte) (v verdict) {
	state := e.rules.parameters
	for key := range bytes.SplitSeq(unescape(name), []byte("[")) {
		state = state.Key(bytes.TrimSuffix(key, []byte("]")))
		e.rules.consult(&v, state)
	}
	return v
}

// unescape leaves text with a stray % as it is.
func unescape(text []byte) []byte {
	if !bytes.ContainsAny(text, "%+") {
		return text
	}
	plain, err := url.QueryUnescape(string(text))
	if err != nil {
		return text
	}
	return []byte(plain)
}
