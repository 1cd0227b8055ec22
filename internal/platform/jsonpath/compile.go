package jsonpath

import (
	"encoding/binary"
	"fmt"
	"slices"
	"strings"
)

// maxStates is far more than hundreds of ordinary paths need. Only several paths that each have a
// wildcard behind a ".." multiply.
const maxStates = 10_000

// A Naming lets a path's keys match in other spellings. The zero Naming allows none.
type Naming struct {
	// Name gives a key's words in lower case, with underscores between them. Keys match by their words,
	// however those are split between an object and its members: a.b, aB and "A b" are all the same.
	// A key that has no word matches only itself.
	Name func(key string) string
	// Exact has members of the root that match only in their own spelling.
	Exact []string
}

// Compile returns the state of a document's root. Keys match in their exact spelling.
func Compile(paths []Path) (*State, error) { return Naming{}.Compile(paths) }

// Compile returns the state of a document's root.
func (n Naming) Compile(paths []Path) (*State, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	c, atRoot := n.newCompiler(paths)
	root := new(State)
	c.fill(root, atRoot)
	for _, key := range n.Exact {
		root.spelled[key] = c.state(c.advance(atRoot, rootKey(key)))
		if root.spelled[key] != root.other { // Otherwise it is all one whether the sieve rules it out.
			root.sieve.add(key)
		}
	}
	if len(c.states) > maxStates {
		return nil, fmt.Errorf("the paths are too intricate together; use fewer that have a * or a second .. behind a .. (the limit is %d states)", maxStates)
	}
	return root, nil
}

// Covers returns whether one of the paths selects the value at a location, or one around it. It makes
// no states, so it is the quicker way to ask about a few locations.
func (n Naming) Covers(paths []Path) func(Location) bool {
	c, atRoot := n.newCompiler(paths)
	isEnd := func(p int) bool { return len(c.places[p].moves) == 0 }
	return func(at Location) bool {
		set := atRoot
		for depth := 0; depth < len(at) && !slices.ContainsFunc(set, isEnd); depth++ {
			set = c.advance(set, n.labelOf(at[depth], depth))
		}
		return slices.ContainsFunc(set, isEnd)
	}
}

func (n Naming) labelOf(keyOrIndex any, depth int) label {
	switch key, isKey := keyOrIndex.(string); {
	case isKey && depth == 0 && slices.Contains(n.Exact, key):
		return rootKey(key)
	case isKey && n.Name != nil && n.Name(key) != "":
		return name(n.Name(key))
	}
	return keyOrIndex
}

// A label is a way down from a value: a key, an index, a name, a rootKey, or nil for any.
type label any

type (
	// A name stands for the keys that have it.
	name string
	// A rootKey is one of Naming.Exact.
	rootKey string
)

// A place is how much of one path has matched.
type place struct {
	path  int
	moves []move // none at the path's end
	// deep allows any number of levels before a move.
	deep bool
}

// A move leads to a later place, by its index.
type move struct {
	over label
	to   int
}

// A compiler makes a state for each set of places that a document can lead to.
//
// A path that begins with ".." can start anywhere, so its first place would be in every set. It is
// left out of them, and starts has where the moves of such places lead.
type compiler struct {
	Naming
	places []place
	starts map[label][]int
	states map[string]*State
}

// newCompiler also returns the set of the document's root.
func (n Naming) newCompiler(paths []Path) (c *compiler, atRoot []int) {
	c = &compiler{Naming: n, starts: map[label][]int{}, states: map[string]*State{}}
	for i, path := range paths {
		first := c.add(i, path)
		if !c.places[first].deep {
			atRoot = append(atRoot, first)
			continue
		}
		for _, m := range c.places[first].moves {
			c.starts[m.over] = append(c.starts[m.over], m.to)
		}
	}
	return c, atRoot
}

// add makes a place before each word, index or wildcard of a path, and one at its end. It returns the first.
func (c *compiler) add(index int, path Path) (first int) {
	first = len(c.places)
	var parts []step
	var firstStepEnd int
	for i, s := range path.steps {
		parts = append(parts, c.split(s)...)
		if i == 0 {
			firstStepEnd = first + len(parts)
		}
	}
	for i, part := range parts {
		c.places = append(c.places, place{path: index, deep: part.deep, moves: movesOver(parts[i:], first+i)})
	}
	c.places = append(c.places, place{path: index})
	if len(parts) > 0 {
		if key, isKey := path.steps[0].want.(string); isKey && slices.Contains(c.Exact, key) {
			c.places[first].moves = append(c.places[first].moves, move{rootKey(key), firstStepEnd})
		}
	}
	return first
}

// split makes a step of each word in a key.
func (c *compiler) split(s step) (words []step) {
	key, isKey := s.want.(string)
	if !isKey || c.Name == nil || c.Name(key) == "" {
		return []step{s}
	}
	for word := range strings.SplitSeq(c.Name(key), "_") {
		words = append(words, step{want: name(word)})
	}
	words[0].deep = s.deep
	return words
}

// movesOver lists the ways on from the place before some parts. One key may have several of their words.
func movesOver(parts []step, from int) []move {
	moves := []move{{parts[0].want, from + 1}}
	joined, isWord := parts[0].want.(name)
	for i := 1; isWord && i < len(parts) && !parts[i].deep; i++ {
		var word name
		if word, isWord = parts[i].want.(name); isWord {
			joined += "_" + word
			moves = append(moves, move{joined, from + i + 1})
		}
	}
	return moves
}

func (c *compiler) state(set []int) *State {
	if len(set)+len(c.starts) == 0 || len(c.states) > maxStates {
		return nil
	}
	var id []byte
	for _, p := range set {
		id = binary.AppendUvarint(id, uint64(p))
	}
	s, known := c.states[string(id)]
	if !known {
		s = new(State)
		c.states[string(id)] = s
		c.fill(s, set)
	}
	return s
}

func (c *compiler) fill(s *State, set []int) {
	s.spelled, s.named, s.indexes, s.nameOf = map[string]*State{}, map[string]*State{}, map[int]*State{}, c.Name
	for _, p := range set {
		if len(c.places[p].moves) == 0 {
			s.Selected = append(s.Selected, c.places[p].path)
		}
		for _, m := range c.places[p].moves {
			c.link(s, set, m.over)
		}
	}
	for over := range c.starts {
		c.link(s, set, over)
	}
	s.other = c.state(c.advance(set, nil))
}

func (c *compiler) link(s *State, set []int, over label) {
	switch over := over.(type) {
	case string:
		s.spelled[over] = c.state(c.advance(set, over))
		s.sieve.add(over)
	case name:
		s.named[string(over)] = c.state(c.advance(set, over))
		s.sieve.add(string(over))
	case int:
		s.indexes[over] = c.state(c.advance(set, over))
	}
}

// advance goes down over a label, or with nil over one that no path names.
func (c *compiler) advance(set []int, over label) []int {
	next := slices.Concat(c.starts[nil], c.starts[over])
	for _, p := range set {
		if c.places[p].deep {
			next = append(next, p)
		}
		for _, m := range c.places[p].moves {
			if m.over == nil || m.over == over {
				next = append(next, m.to)
			}
		}
	}
	slices.Sort(next)
	return slices.Compact(next)
}
