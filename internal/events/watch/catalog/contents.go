package catalog

import (
	"maps"
	"slices"

	"hotpath/internal/events/keypath"
	"hotpath/internal/platform/jsonpath"
)

// contents is all that the catalog knows. With its JSON names, it is also the file's format.
type contents struct {
	Version int `json:"version"`
	// Counted has the spool's records that the sources include.
	Counted ranges             `json:"counted"`
	Sources map[string]*source `json:"sources"`
}

// A source has limits of its own, so that what is sent to one takes no room from another.
type source struct {
	// Types is by the type of event.
	Types map[string]*names `json:"types"`

	properties               int
	newProperties, bytesRead allowance
}

// names has a source's events of one type.
type names struct {
	ByName map[string]*entry `json:"names"`
	// Other counts the events whose names had to go.
	Other tally `json:"other,omitzero"`
}

// An entry is the events with one source, type and name.
type entry struct {
	Count tally `json:"count"`
	// Read counts those whose properties were read.
	Read       tally                `json:"read,omitzero"`
	Properties map[string]*property `json:"properties,omitempty"`
}

// A property has an item for each type that it was seen with, in the order of their first sightings here.
type property []sightings

type sightings struct {
	Type  string `json:"type"`
	Count tally  `json:"count"`
	// Times counts the strings that are RFC 3339 times.
	Times tally `json:"times,omitzero"`
}

func (c *contents) source(name string) *source {
	if c.Sources[name] == nil {
		c.Sources[name] = &source{Types: map[string]*names{}}
	}
	return c.Sources[name]
}

func (s *source) names(eventType string) *names {
	n := s.Types[eventType]
	if n == nil {
		n = &names{ByName: map[string]*entry{}}
		s.Types[eventType] = n
	}
	return n
}

// as returns nil if the property, which may be nil, has not been seen with that type.
func (p *property) as(valueType string) *sightings {
	for i := 0; p != nil && i < len(*p); i++ {
		if (*p)[i].Type == valueType {
			return &(*p)[i]
		}
	}
	return nil
}

// countProperties counts a property once for each of its types, since each has a tally.
func (e *entry) countProperties() (n int) {
	for _, p := range e.Properties {
		n += len(*p)
	}
	return n
}

func (s *source) countProperties() {
	s.properties = 0
	for _, n := range s.Types {
		for _, e := range n.ByName {
			s.properties += e.countProperties()
		}
	}
}

// fold takes a name out, and keeps its count.
func (n *names) fold(name string) {
	n.Other.merge(n.ByName[name].Count)
	delete(n.ByName, name)
}

// dropBefore forgets the days before one, and all that was seen only then.
func (c *contents) dropBefore(day int64) {
	for sourceName, s := range c.Sources {
		for eventType, n := range s.Types {
			n.Other.dropBefore(day)
			maps.DeleteFunc(n.ByName, func(_ string, e *entry) bool { return e.dropBefore(day) })
			if len(n.ByName) == 0 && n.Other.isEmpty() {
				delete(s.Types, eventType)
			}
		}
		s.countProperties()
		if len(s.Types) == 0 {
			delete(c.Sources, sourceName)
		}
	}
}

func (e *entry) dropBefore(day int64) (isEmpty bool) {
	e.Count.dropBefore(day)
	e.Read.dropBefore(day)
	for path, p := range e.Properties {
		for i := range *p {
			(*p)[i].Count.dropBefore(day)
			(*p)[i].Times.dropBefore(day)
		}
		*p = slices.DeleteFunc(*p, func(s sightings) bool { return s.Count.isEmpty() })
		if len(*p) == 0 {
			delete(e.Properties, path)
		}
	}
	return e.Count.isEmpty()
}

// Hider reports whether today's privacy rules take a key out of a source's events.
type Hider func(source string, at jsonpath.Location) bool

// dropHidden forgets the keys, and the names of pages and screens, that were stored before a rule hid them.
func (c *contents) dropHidden(hides Hider) {
	for sourceName, s := range c.Sources {
		// Whatever would be within the name is gone if the name is dropped or hashed.
		hidesNames := hides(sourceName, jsonpath.Location{"name", nil})
		for eventType, n := range s.Types {
			for name, e := range n.ByName {
				if hidesNames && eventType != "track" && name != "" {
					n.fold(name)
				}
				maps.DeleteFunc(e.Properties, func(path string, _ *property) bool { return hides(sourceName, keypath.Split(path)) })
			}
		}
		s.countProperties()
	}
}

// clone lets the slow work of a report or a save go on while events are counted.
func (c *contents) clone() *contents {
	return &contents{c.Version, slices.Clone(c.Counted), cloneEach(c.Sources, (*source).clone)}
}

func (s *source) clone() *source { return &source{Types: cloneEach(s.Types, (*names).clone)} }

func (n *names) clone() *names { return &names{cloneEach(n.ByName, (*entry).clone), n.Other.clone()} }

func (e *entry) clone() *entry {
	return &entry{e.Count.clone(), e.Read.clone(), cloneEach(e.Properties, (*property).clone)}
}

func (p *property) clone() *property {
	copied := make(property, len(*p))
	for i, s := range *p {
		copied[i] = sightings{s.Type, s.Count.clone(), s.Times.clone()}
	}
	return &copied
}

func cloneEach[V any](from map[string]*V, clone func(*V) *V) map[string]*V {
	copied := make(map[string]*V, len(from))
	for key, value := range from {
		copied[key] = clone(value)
	}
	return copied
}
