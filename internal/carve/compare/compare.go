// Package compare finds where two HTTP replies differ, and makes them fit to show. It does no I/O.
package compare

import (
	"bytes"
	"net/http"
	"strconv"
	"strings"
)

// maxDifferences is where a comparison stops. One that stops is never explained by noise.
const maxDifferences = 10_000

// The paths of differences that are neither in a header nor within JSON.
const (
	statusPath = "status"
	bodyPath   = "body"
)

// A Reply is a whole response, with its Content-Encoding undone.
type Reply struct {
	Status int
	Header http.Header
	Body   []byte
}

// A Difference is one place where two replies disagree.
type Difference struct {
	// Path is the same for all differences of a kind: "status", "header.Name", "body", or a path in
	// JSON with [*] for every index.
	Path string
	// Stable is true if both sides have a value of one type at a place that means the same in every
	// reply. Only such a place can be learned as noise.
	Stable bool

	// place tells this difference from others with its Path. It is "" if noise cannot explain it.
	place string
	// names are the header or the keys that lead here.
	names []string
	// left and right are JSON values, text or absent.
	left, right any
}

// absent stands for the side that lacks a header, key or element.
type absent struct{}

// text is a value that is not JSON.
type text string

// Compare lists the differences between the monolith's reply and another.
func (r *Rules) Compare(left, right Reply) []Difference {
	if left.Status != right.Status {
		// The rest would only repeat that these are different kinds of answer.
		return []Difference{{Path: statusPath, left: text(strconv.Itoa(left.Status)), right: text(strconv.Itoa(right.Status))}}
	}
	var found []Difference
	for _, name := range r.Headers {
		name = http.CanonicalHeaderKey(name)
		if r.headerValue(left.Header, name) != r.headerValue(right.Header, name) {
			found = append(found, headerDifference(name, left.Header, right.Header))
		}
	}
	found = append(found, r.lostProtections(left.Header, right.Header)...)
	if bytes.Equal(left.Body, right.Body) {
		return found
	}
	if a, ok := parseJSON(left.Body); ok {
		if b, ok := parseJSON(right.Body); ok {
			return append(found, r.compareJSON(a, b)...)
		}
	}
	return append(found, r.compareText(left, right)...)
}

func headerDifference(name string, left, right http.Header) Difference {
	d := Difference{Path: "header." + name, names: []string{name}, left: rawHeader(left, name), right: rawHeader(right, name)}
	d.Stable = d.left != absent{} && d.right != absent{}
	if d.Stable {
		d.place = d.Path
	}
	return d
}

func rawHeader(h http.Header, name string) any {
	if len(h[name]) == 0 {
		return absent{}
	}
	return text(strings.Join(h[name], ", "))
}

var contentTypeSpelling = strings.NewReplacer(" ", "", `"`, "")

// headerValue is a header in the form that is compared. Frameworks disagree on whether to name
// UTF-8 in a Content-Type, and on how to spell it.
func (r *Rules) headerValue(h http.Header, name string) any {
	value, ok := rawHeader(h, name).(text)
	switch {
	case !ok:
		return absent{}
	case name == "Content-Type":
		return strings.TrimSuffix(contentTypeSpelling.Replace(strings.ToLower(string(value))), ";charset=utf-8")
	}
	return r.mask(string(value))
}

// Without returns the differences that are not also in noise, which is how the monolith differed
// from itself.
func Without(differences, noise []Difference) (rest []Difference) {
	noisy := map[string]bool{}
	for _, d := range noise {
		noisy[d.place] = d.place != ""
	}
	for _, d := range differences {
		if !noisy[d.place] {
			rest = append(rest, d)
		}
	}
	return rest
}
