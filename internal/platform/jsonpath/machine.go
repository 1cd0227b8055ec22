package jsonpath

import (
	"fmt"
	"slices"
)

// maxStates is far more than hundreds of ordinary paths need. Only several paths that each have a
// wildcard behind a ".." multiply.
const maxStates = 10_000

// A State is a place in a document, as far as a set of paths cares. Following states costs one look
// at each key, however many paths there are. A nil State has nothing selected in or below it.
type State struct {
	// Selected has the indexes of the paths that select the value here.
	Selected []int

	keys    map[string]*State
	indexes map[int]*State
	other   *State
	// lengths has a bit for the length of each of keys, modulo 64, which spares most keys the map.
	lengths uint64
}

// Key returns the state of an object's member.
func (s *State) Key(key []byte) *State {
	if s.lengths>>(len(key)%64)&1 != 0 {
		if next, ok := s.keys[string(key)]; ok {
			return next
		}
	}
	return s.other
}

// Index returns the state of an array's element.
func (s *State) Index(i int) *State {
	if next, ok := s.indexes[i]; ok {
		return next
	}
	return s.other
}

// Anywhere returns a path that selects what p does, below any value and not only below the root.
func (p Path) Anywhere() Path {
	steps := slices.Clone(p.steps)
	if len(steps) > 0 {
		steps[0].deep = true
	}
	return Path{steps}
}

// A progress is how many steps of a path have matched.
type progress struct{ path, steps int }

type compiler struct {
	paths  []Path
	states map[string]*State
}

// Compile returns the state of a document's root.
func Compile(paths []Path) (*State, error) {
	c := compiler{paths: paths, states: map[string]*State{}}
	var start []progress
	for i := range paths {
		start = append(start, progress{i, 0})
	}
	root := c.state(start)
	if len(c.states) > maxStates {
		return nil, fmt.Errorf("the paths are too intricate together; use fewer that have a * or several keys behind a .. (the limit is %d states)", maxStates)
	}
	return root, nil
}

func (c *compiler) state(set []progress) *State {
	name := fmt.Sprint(set)
	if s, known := c.states[name]; known || len(set) == 0 || len(c.states) > maxStates {
		return s
	}
	s := &State{keys: map[string]*State{}, indexes: map[int]*State{}}
	c.states[name] = s
	for _, p := range set {
		steps := c.paths[p.path].steps
		if p.steps == len(steps) {
			s.Selected = append(s.Selected, p.path)
			continue
		}
		switch want := steps[p.steps].want.(type) {
		case string:
			s.keys[want] = c.state(c.advance(set, want))
			s.lengths |= 1 << (len(want) % 64)
		case int:
			s.indexes[want] = c.state(c.advance(set, want))
		}
	}
	s.other = c.state(c.advance(set, nil))
	return s
}

// advance goes down to a key or an index, or with nil to one that no path names. It keeps the set sorted.
func (c *compiler) advance(set []progress, to any) (next []progress) {
	for _, p := range set {
		steps := c.paths[p.path].steps
		if p.steps == len(steps) {
			continue
		}
		if steps[p.steps].deep {
			next = append(next, p)
		}
		if want := steps[p.steps].want; want == nil || want == to {
			next = append(next, progress{p.path, p.steps + 1})
		}
	}
	return slices.Compact(next)
}
