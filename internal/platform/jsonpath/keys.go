package jsonpath

import "slices"

// Keys splits the path into the keys that it ends in, and the path to where those start. That has no
// step at all, and selects the root, if the path is nothing but keys.
func (p Path) Keys() (within Path, keys []string) {
	n := len(p.steps)
	for ; n > 0; n-- {
		if _, isKey := p.steps[n-1].want.(string); !isKey || p.steps[n-1].deep {
			break
		}
	}
	for _, s := range p.steps[n:] {
		keys = append(keys, s.want.(string))
	}
	return Path{p.steps[:n:n]}, keys
}

// IsRoot reports whether the path is $.
func (p Path) IsRoot() bool { return len(p.steps) == 0 }

// Example returns a location that the path selects.
func (p Path) Example() (at Location) {
	for _, s := range p.steps {
		if s.want == nil {
			at = append(at, "any")
		} else {
			at = append(at, s.want)
		}
	}
	return at
}

// Array returns the keys of a path that is some keys and then one wildcard, and otherwise nil.
func (p Path) Array() []string {
	last := len(p.steps) - 1
	if last < 0 || p.steps[last] != (step{}) {
		return nil
	}
	within, keys := Path{p.steps[:last]}.Keys()
	if !within.IsRoot() {
		return nil
	}
	return keys
}

// LastKey returns the last key that the path names, if it names any.
func (p Path) LastKey() (key string, ok bool) {
	for _, s := range slices.Backward(p.steps) {
		if key, ok = s.want.(string); ok {
			break
		}
	}
	return key, ok
}
