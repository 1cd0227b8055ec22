package compare

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/platform/jsonpath"
)

// What stands in both replies in the place of a difference that does not count.
const (
	shownNoise     = "[noise]"
	shownTolerated = "[within tolerance]"
)

// AsCompared returns two replies whose bodies differ only where it counts, so that whoever reads them
// side by side finds those places and no others. Ignored fields are gone, masks are applied, and unordered
// arrays line up. counted is what is left of their differences once noise is taken out.
func (r *Rules) AsCompared(left, right Reply, counted []Difference) (Reply, Reply) {
	e := excuser{walker{rules: r}, map[string]bool{}}
	for _, d := range r.Compare(left, right) {
		e.noise[d.place] = d.place != ""
	}
	for _, d := range counted {
		delete(e.noise, d.place)
	}
	a, leftIsJSON := parseJSON(left.Body)
	b, rightIsJSON := parseJSON(right.Body)
	switch {
	case leftIsJSON && rightIsJSON:
		a, b = e.json(nil, r.normalize(nil, a), r.normalize(nil, b))
		left.Body, right.Body = encodeBody(a), encodeBody(b)
	case isReadable(left.Header, left.Body) && isReadable(right.Header, right.Body):
		left.Body, right.Body = e.text(r.mask(string(left.Body)), r.mask(string(right.Body)))
	}
	return left, right
}

func encodeBody(v any) []byte {
	if v == (absent{}) {
		return nil
	}
	body, _ := json.Marshal(v, jsontext.AllowInvalidUTF8(true)) // It was JSON before.
	return body
}

// An excuser makes two bodies equal wherever a difference is excused.
type excuser struct {
	walker
	noise map[string]bool // by place
}

// json changes two normalized values in place.
func (e *excuser) json(at jsonpath.Location, left, right any) (any, any) {
	if len(e.noise) > 0 && e.noise[placeOf(at, left, right)] {
		return shownNoise, shownNoise
	}
	if kind(left) != kind(right) {
		return left, right
	}
	switch a := left.(type) {
	case map[string]any:
		b := right.(map[string]any)
		for _, key := range keysOfEither(a, b) {
			x, y := e.json(append(at, key), member(a, key), member(b, key))
			if x != (absent{}) {
				a[key] = x
			}
			if y != (absent{}) {
				b[key] = y
			}
		}
	case []any:
		b := right.([]any)
		if jsonpath.AnySelects(e.rules.Unordered, at) {
			b = e.align(at, a, b)
		}
		xs, ys := make([]any, max(len(a), len(b))), make([]any, max(len(a), len(b)))
		for i := range xs {
			xs[i], ys[i] = e.json(append(at, i), element(a, i), element(b, i))
		}
		return slices.DeleteFunc(xs, isAbsent), slices.DeleteFunc(ys, isAbsent)
	case number:
		if orderNumbers(a, right.(number)) == 0 {
			return left, left // 1.0 and 1
		}
		if e.rules.near(a, right.(number)) {
			return shownTolerated, shownTolerated
		}
	}
	return left, right
}

func (e *excuser) text(left, right string) ([]byte, []byte) {
	a, b := slices.Collect(strings.Lines(left)), slices.Collect(strings.Lines(right))
	for n := range min(len(a), len(b)) {
		if a[n] == b[n] || len(e.noise) == 0 {
			continue
		}
		aWords, bWords := word.FindAllString(a[n], -1), word.FindAllString(b[n], -1)
		for i := range min(len(aWords), len(bWords)) {
			if e.noise[placeOfWord(n, i)] {
				aWords[i], bWords[i] = shownNoise, shownNoise
			}
		}
		a[n], b[n] = strings.Join(aWords, ""), strings.Join(bWords, "")
	}
	return []byte(strings.Join(a, "")), []byte(strings.Join(b, ""))
}
