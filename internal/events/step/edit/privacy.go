package edit

import (
	"bytes"
	"net/url"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// What a move means for privacy is found by trying the rules themselves on made-up events. That
// stays right however a rule comes to match.

// marker is a value that every kind of rule changes.
const marker = "203.0.113.77"

// A probe is a place within a moved value at which a rule might hide something, and text to put there.
type probe struct {
	below jsonpath.Location
	text  string
}

// Probes are what to try for some groups of privacy settings.
type Probes struct {
	probes []probe
	// indexes has those of the elements to try.
	indexes []int
}

// ProbesFor takes groups that have been checked.
func ProbesFor(groups ...*privacy.Config) Probes {
	p := Probes{indexes: []int{0}}
	addEnds := func(at jsonpath.Location, text string) {
		for i := range len(at) + 1 {
			p.probes = append(p.probes, probe{at[i:], text})
		}
	}
	addEnds(jsonpath.Location{"context", "ip"}, marker)
	var query []string
	for _, group := range groups {
		for _, path := range slices.Concat(group.Drop, group.Hash) {
			addEnds(path.Example(), marker)
			for _, part := range path.Example() {
				switch part := part.(type) {
				case string:
					query = append(query, url.QueryEscape(part))
				case int:
					p.indexes = append(p.indexes, min(part, maxProbedIndex))
				}
			}
		}
	}
	slices.Sort(query)
	for _, parameter := range slices.Compact(query) {
		addEnds(jsonpath.Location{"context", "page", "url"}, "https://example.com/?"+parameter+"="+marker)
	}
	return p
}

// maxProbedIndex keeps a made-up array small.
const maxProbedIndex = 1000

// Reveals finds a move, in the step that an action has built, from where the rules hide a value to
// where they do not.
func (p Probes) Reveals(built step.Step, rules step.Chain) (at config.Place, found bool) {
	moves, _ := built.(mover)
	if rules.IsEmpty() {
		return at, false
	}
	for _, m := range moves {
		for _, index := range p.indexes {
			for _, probe := range p.probes {
				quoted, _ := jsontext.AppendQuote(nil, probe.text) // It is ASCII.
				value := nest(probe.below, quoted)
				if hides(rules, m.example(index, m.from, value)) && !hides(rules, m.example(index, m.to, value)) {
					return m.at, true
				}
			}
		}
	}
	return at, false
}

// CopyReveals reports whether the rules hide a plain value at one location, but not its copy at another.
func CopyReveals(from, to jsonpath.Location, rules step.Chain) bool {
	value := []byte(`"` + marker + `"`)
	return hides(rules, eventOf(nest(from, value))) && !hides(rules, eventOf(nest(to, value)))
}

func hides(rules step.Chain, e *step.Event) bool {
	rules.Run(e)
	return !strings.Contains(string(e.Line), marker)
}

// example is an event that has only the value, at one end of the move.
func (m *move) example(index int, keys []string, value []byte) *step.Event {
	var at jsonpath.Location
	for _, key := range m.array {
		at = append(at, key)
	}
	if m.array != nil {
		at = append(at, index)
	}
	for _, key := range keys {
		at = append(at, key)
	}
	return eventOf(nest(at, value))
}

// nest returns JSON that has the value at that location.
func nest(at jsonpath.Location, value []byte) []byte {
	for _, part := range slices.Backward(at) {
		switch part := part.(type) {
		case string:
			key, _ := jsontext.AppendQuote(nil, part) // It puts U+FFFD for what is not UTF-8.
			value = slices.Concat([]byte("{"), key, []byte(":"), value, []byte("}"))
		case int:
			value = slices.Concat([]byte("["), bytes.Repeat([]byte("null,"), min(part, maxProbedIndex)), value, []byte("]"))
		}
	}
	return value
}
