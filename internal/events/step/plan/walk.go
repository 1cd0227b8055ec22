package plan

import (
	"bytes"
	"fmt"
	"iter"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/rawjson"
)

// A walker checks one event after another. For an event that conforms to a plain structure, it allocates nothing.
type walker struct {
	findings
	line []byte
	// root is the shape of the whole event, and trail leads from there to the value in hand.
	root  *shape
	trail []place
	// own is the key below which keys can be unplanned or omitted.
	own string
	// seeksUnplanned says that such keys are wanted, and isTrack that they are even if the plan lists none.
	seeksUnplanned, isTrack bool
	hidden                  hidden
}

// A place is a member or an item. One that is absent has no Field.
type place struct {
	step.Field
	key []byte
	// index is -1 for a member.
	index int
}

var walkers = sync.Pool{New: func() any { return new(walker) }}

func (w *walker) release() {
	if cap(w.unplanned)+cap(w.offending) > 1000 {
		return // It is too large to keep.
	}
	*w = walker{trail: w.trail[:0], findings: findings{unplanned: w.unplanned[:0], offending: w.offending[:0]}}
	walkers.Put(w)
}

func (w *walker) checkEvent(e *step.Event, v *version) {
	w.line, w.root = e.Line, v.shape
	if !v.isPartial {
		w.check(v.shape, e.Root())
		return
	}
	own, found := e.Lookup(e.Root(), w.own)
	if !found || e.Line[own.Start] == 'n' { // SDKs leave out what is empty.
		w.line, own = []byte("{}"), step.Field{End: len("{}")}
	}
	w.enter(v.shape.members[w.own].shape, place{own, []byte(w.own), -1})
}

func (w *walker) enter(s *shape, at place) {
	if s != nil {
		w.trail = append(w.trail, at)
		w.check(s, at.Field)
		w.trail = w.trail[:len(w.trail)-1]
	}
}

func (w *walker) check(s *shape, f step.Field) {
	value := w.line[f.Start:f.End]
	found := rawjson.TypeOf(value)
	if !slices.Contains(s.types, found) && (found != "number" || !slices.Contains(s.types, "integer") || !isInteger(value)) {
		w.wrongType(s.types, found)
		return
	}
	switch value[0] {
	case '{':
		w.checkMembers(s, f)
	case '[':
		if s.items != nil {
			for item := range w.within(f) {
				w.enter(s.items, item)
			}
		}
	}
	if len(s.rest) > 0 && (s.bounds == nil || !s.bounds.accept(value)) {
		w.checkRest(s.rest, f)
	}
}

func (w *walker) wrongType(wanted []string, found string) {
	if len(wanted) == 0 {
		w.violate(NotAllowed, "is not allowed")
	} else {
		w.violate(InvalidType, fmt.Sprintf("must be %s, not %s", strings.Join(wanted, " or "), found))
	}
}

func (w *walker) checkMembers(s *shape, object step.Field) {
	// An object whose keys the plan does not list is free, unless it is a track's properties.
	isListed := w.seeksUnplanned && w.isInOwn(w.trail) && !s.isOpen && (len(s.members) > 0 || w.isTrack && len(w.trail) == 1)
	if !isListed && len(s.members) == 0 && s.others == nil {
		return
	}
	missing := len(s.required) // A stored line has no key twice.
	for at := range w.within(object) {
		m, isPlanned := s.members[string(at.key)]
		if !isPlanned {
			m.shape = s.others
			if isListed && !slices.ContainsFunc(s.patterns, func(p jsonschema.Regexp) bool { return p.MatchString(string(at.key)) }) {
				w.noteUnplanned(at)
			}
		}
		w.enter(m.shape, at)
		if m.isRequired {
			missing--
		}
	}
	if missing > 0 {
		w.findMissing(s.required, object)
	}
}

func (w *walker) findMissing(required []string, object step.Field) {
	missing := slices.Clone(required)
	for at := range w.within(object) {
		if i, found := slices.BinarySearch(missing, string(at.key)); found {
			missing = slices.Delete(missing, i, i+1)
		}
	}
	for _, key := range missing {
		w.violate(Required, "is required", place{key: []byte(key), index: -1})
	}
}

func (w *walker) isInOwn(trail []place) bool { return len(trail) > 0 && string(trail[0].key) == w.own }

// within yields the members of an object, or the items of an array.
func (w *walker) within(container step.Field) iter.Seq[place] {
	return func(yield func(place) bool) {
		line := w.line
		for i, start := 0, container.Start+1; start < container.End-1; i++ {
			at := place{Field: step.Field{Key: start, Start: start}, index: i}
			if line[container.Start] == '{' {
				colon, escaped := rawjson.StringEnd(line, start)
				at.Start, at.key, at.index = colon+1, rawjson.Unquote(line[start:colon], escaped), -1
			}
			at.End = rawjson.ValueEnd(line, at.Start)
			if !yield(at) {
				return
			}
			start = at.End + 1
		}
	}
}

func isInteger(number []byte) bool {
	if !bytes.ContainsAny(number, ".eE") {
		return true
	}
	f := toFloat(number)
	return f == math.Trunc(f)
}

// toFloat gives the nearest number that is finite.
func toFloat(number []byte) float64 {
	f, _ := strconv.ParseFloat(string(number), 64) // Its only error comes with an infinity.
	return min(max(f, -math.MaxFloat64), math.MaxFloat64)
}
