package edit

import (
	"bytes"
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
	"hotpath/internal/platform/rawjson"
)

// Move is the action `move`: paths, and the path to which each one's value goes.
type Move struct{ config.JSON }

// A move is between two keys of the event or, if array is set, of each of that array's elements.
type move struct {
	array    []string
	elements *jsonpath.State
	from, to []string
	clues    clues
	// anywhere selects from, below any value.
	anywhere *jsonpath.State
	// at is its place in the settings.
	at config.Place
}

type mover []move

// Build implements step.Action.
func (m *Move) Build(at config.Place, _ *step.Scope) step.Step {
	var all mover
	for p := range pairs(at, m.JSON, "{$.properties.sku: $.properties.product_id}") {
		checkRemoval(p.at, p.path)
		if p.value[0] != '"' {
			p.at.Failf("must be the path to move the value to")
			continue
		}
		to, ok := parsePath(p.at, rawjson.Text(p.value))
		if !ok {
			continue
		}
		if m, ok := newMove(p.at, p.path, to); ok {
			all = append(all, m)
		}
	}
	return all
}

func newMove(at config.Place, from, to jsonpath.Path) (_ move, ok bool) {
	m := move{at: at, clues: cluesOf(from), anywhere: compile(at, from.Anywhere())}
	within, fromKeys := from.Keys()
	toWithin, toKeys := to.Keys()
	m.array, m.from, m.to = within.Array(), fromKeys, toKeys
	isPlain := within.IsRoot() && toWithin.IsRoot()
	isInElements := m.array != nil && slices.Equal(m.array, toWithin.Array()) && len(m.from) > 0 && len(m.to) > 0
	switch {
	case !isPlain && !isInElements:
		at.Failf("a move is between two paths of keys, or within the elements of one array, as from $.properties.products[*].sku to $.properties.products[*].id")
		return m, false
	case slices.Equal(m.from, m.to):
		at.Failf("moves the value to where it is")
		return m, false
	case isPlain && isID(m.from) && !isID(m.to):
		at.Failf("moves an id to where erasure would not find the event; leave it in %s, and copy it with a script or hide it with privacy.hash", m.from[0])
		return m, false
	case isInElements:
		m.elements = compile(at, within)
	}
	return m, true
}

func isID(keys []string) bool { return len(keys) == 1 && slices.Contains(idFields, keys[0]) }

func (moves mover) Apply(e *step.Event) step.Verdict {
	for i := range moves {
		m := &moves[i]
		if m.clues.ruleOut(e) {
			continue
		}
		m.each(e, m.from, func(object *step.Event, value []byte) {
			shared := min(len(m.from), len(m.to))
			switch {
			case slices.Equal(m.from[:shared], m.to[:shared]): // One is within the other.
				object.Delete(m.from...)
				object.Set(value, m.to...)
			case object.Set(value, m.to...):
				object.Delete(m.from...)
			default:
				e.Fail(notAnObject)
			}
		})
	}
	return step.Pass
}

// each shows the objects that the move is in and that have the keys, with a copy of the value there.
// What visit changes in one is changed in the event.
func (m *move) each(e *step.Event, keys []string, visit func(object *step.Event, value []byte)) {
	if m.array == nil {
		if value := e.Get(keys...); value != nil {
			visit(e, bytes.Clone(value))
		}
		return
	}
	changes := e.Splicer()
	var element *step.Event
	e.Find(m.elements, func(f step.Field, _ []int) bool {
		found, ok := e.Lookup(f, keys...)
		if isElement := f.Key == f.Start; !ok || !isElement {
			return false
		}
		if element == nil {
			element = new(step.Event)
		}
		element.Reset(e.Value(f), 0)
		visit(element, e.Value(found))
		changes.Add(step.Change{From: f.Start, To: f.End, Text: element.Line})
		return false
	})
	changes.Done()
}
