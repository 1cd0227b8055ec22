package plan

import (
	"cmp"
	"slices"
	"strings"

	"hotpath/internal/events/keypath"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/jsonpath"
)

// The types of Violation. The first two are spelled as Segment does.
const (
	Required          = "Required"
	InvalidType       = "Invalid Type"
	InvalidValue      = "Invalid Value"
	NotAllowed        = "Not Allowed"
	UnplannedEvent    = "Unplanned Event"
	UnplannedProperty = "Unplanned Property"
)

// maxListed bounds each list of one event's findings. What is omitted goes whether it is listed or not.
const maxListed = 50

// A Violation is one way in which an event departs from the plan.
type Violation struct {
	Type        string `json:"type"`
	Field       string `json:"field"`
	Description string `json:"description"`
	// isInvented says that the sender chose some of Field, or the event's name.
	isInvented bool
}

// A Hider reports whether privacy takes the last key of a location out of events.
type Hider func(at jsonpath.Location) bool

// hidden says which keys privacy hides. Either Hider may be nil.
type hidden struct {
	beforeSpool, atSinks Hider
	// isApplied says that the event has met beforeSpool already, as a blocked one has when it is imported.
	isApplied bool
}

// hasChanged reports whether privacy has dropped or replaced the value at the end of a trail.
func (h hidden) hasChanged(trail []place) bool {
	if !h.isApplied {
		return false
	}
	var location jsonpath.Location
	for _, at := range trail {
		if at.index >= 0 {
			location = append(location, at.index)
		} else {
			location = append(location, string(at.key))
		}
	}
	// Whatever would be within the value is gone in either case.
	return h.beforeSpool.hides(append(location, nil))
}

func (h Hider) hides(at jsonpath.Location) bool { return h != nil && h(at) }

// findings are what is wrong with one event.
type findings struct {
	violations []Violation
	// unplanned has the members that the plan does not list, and offending those that have a violation in them.
	unplanned, offending           []step.Field
	unplannedNames, offendingNames []string
}

// violate notes a violation at the value in hand, or at a place within it.
func (w *walker) violate(violationType, predicate string, within ...place) {
	trail := append(slices.Clip(w.trail), within...)
	if w.hidden.hasChanged(trail) {
		return
	}
	if len(w.violations) < maxListed {
		field, isInvented := w.name(trail)
		v := Violation{violationType, field, cmp.Or(field, "the event") + " " + predicate, isInvented}
		if !slices.Contains(w.violations, v) {
			w.violations = append(w.violations, v)
		}
	}

	// An item cannot go alone, since those behind it would move.
	for len(trail) > 0 && trail[len(trail)-1].index >= 0 {
		trail = trail[:len(trail)-1]
	}
	if len(trail) > 1 && w.isInOwn(trail) && trail[len(trail)-1].End > 0 {
		w.offending = append(w.offending, trail[len(trail)-1].Field)
		w.offendingNames = w.appendName(w.offendingNames, trail)
	}
}

func (w *walker) noteUnplanned(at place) {
	w.unplanned = append(w.unplanned, at.Field)
	w.unplannedNames = w.appendName(w.unplannedNames, append(slices.Clip(w.trail), at))
}

func (w *walker) appendName(names []string, trail []place) []string {
	if len(names) == maxListed {
		return names
	}
	if name, _ := w.name(trail); !slices.Contains(names, name) {
		names = append(names, name)
	}
	return names
}

// name writes a trail as a path, which ends at the first key that privacy hides. That key is shown
// only if the plan itself has it.
func (w *walker) name(trail []place) (_ string, isInvented bool) {
	var path []byte
	var location jsonpath.Location
	s := w.root
	for _, at := range trail {
		if s == nil {
			s = new(shape)
		}
		if at.index >= 0 {
			s, path, location = s.items, append(path, keypath.AnyItem...), append(location, at.index)
			continue
		}
		m, isPlanned := s.members[string(at.key)]
		s, location, isInvented = cmp.Or(m.shape, s.others), append(location, string(at.key)), isInvented || !isPlanned
		isHidden := w.hidden.beforeSpool.hides(location)
		if !isPlanned && (isHidden || w.hidden.atSinks.hides(location)) || len(path)+len(at.key) > keypath.MaxLength {
			path = append(path, keypath.AnyKey...)
			break
		}
		if path = keypath.AppendKey(path, at.key); isHidden {
			break
		}
	}
	return strings.TrimPrefix(string(path), "."), isInvented
}

// unplannedProperties has them as violations, which is how they are counted and shown.
func (f *findings) unplannedProperties() (all []Violation) {
	for _, name := range f.unplannedNames {
		all = append(all, Violation{UnplannedProperty, name, name + " is not in the plan", true})
	}
	return all
}

var unplannedEvent = Violation{UnplannedEvent, "event", "the event is not in the plan", true}
