package jsonpath

import (
	"cmp"
	"encoding/binary"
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
	// lengths and initials have a bit for the length and the first byte of each of keys, modulo 64,
	// which spares nearly all other keys the map.
	lengths, initials uint64
}

// Key returns the state of an object's member.
func (s *State) Key(key []byte) *State {
	if s.lengths>>(len(key)%64)&1 == 0 || len(key) > 0 && s.initials>>(key[0]%64)&1 == 0 {
		return s.other
	}
	if next, ok := s.keys[string(key)]; ok {
		return next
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

// A compiler makes a state for each set of progresses that a document can lead to.
//
// A path that begins with ".." can start anywhere, so it would be in every set. It is left out of
// them, and starts has what such paths add on the way down to each key or index, or with nil to any.
type compiler struct {
	paths  []Path
	starts map[any][]progress
	states map[string]*State
}

// Compile returns the state of a document's root.
func Compile(paths []Path) (*State, error) {
	c := compiler{paths: paths, starts: map[any][]progress{}, states: map[string]*State{}}
	var atRoot []progress
	for i, path := range paths {
		if len(path.steps) > 0 && path.steps[0].deep {
			c.starts[path.steps[0].want] = append(c.starts[path.steps[0].want], progress{i, 1})
		} else {
			atRoot = append(atRoot, progress{i, 0})
		}
	}
	root := c.state(atRoot)
	if len(c.states) > maxStates {
		return nil, fmt.Errorf("the paths are too intricate together; use fewer that have a * or a second .. behind a .. (the limit is %d states)", maxStates)
	}
	return root, nil
}

func (c *compiler) state(set []progress) *State {
	if len(set)+len(c.starts) == 0 || len(c.states) > maxStates {
		return nil
	}
	var name []byte
	for _, p := range set {
		name = binary.AppendUvarint(name, uint64(p.path))
		name = binary.AppendUvarint(name, uint64(p.steps))
	}
	if s, known := c.states[string(name)]; known {
		return s
	}
	s := &State{keys: map[string]*State{}, indexes: map[int]*State{}}
	c.states[string(name)] = s
	for _, p := range set {
		if steps := c.paths[p.path].steps; p.steps == len(steps) {
			s.Selected = append(s.Selected, p.path)
		} else {
			c.link(s, set, steps[p.steps].want)
		}
	}
	for want := range c.starts {
		c.link(s, set, want)
	}
	s.other = c.state(c.advance(set, nil))
	return s
}

func (c *compiler) link(s *State, set []progress, to any) {
	switch to := to.(type) {
	case string:
		s.keys[to] = c.state(c.advance(set, to))
		s.lengths |= 1 << (len(to) % 64)
		if to != "" {
			s.initials |= 1 << (to[0] % 64)
		}
	case int:
		s.indexes[to] = c.state(c.advance(set, to))
	}
}

// advance goes down to a key or an index, or with nil to one that no path names.
func (c *compiler) advance(set []progress, to any) []progress {
	next := slices.Concat(c.starts[nil], c.starts[to])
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
	slices.SortFunc(next, func(a, b progress) int { return cmp.Or(a.path-b.path, a.steps-b.steps) })
	return slices.Compact(next)
}
