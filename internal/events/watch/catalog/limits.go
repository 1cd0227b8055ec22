package catalog

import (
	"cmp"
	"slices"
)

// Anyone can send any name and any key, so there is a limit to each.
const (
	maxNames            = 4000 // of one source and type
	maxNameLength       = 200
	maxEntryProperties  = 2000
	maxSourceProperties = 40_000
	// maxNewProperties is for each source and second. It bounds the time that invented keys take.
	maxNewProperties = 20_000
	// A name or key loses its seniority if it is not seen for this long.
	seniorDays = 7
)

// An allowance counts what has been used of a limit for each second.
type allowance struct {
	second int64
	used   int
}

// take reports whether the second of a time has room for one more.
func (a *allowance) take(at int64, limit int) bool {
	// Requests come a little out of order. Far earlier, the clock has been set back.
	if second := at / 1000; second > a.second || second < a.second-10 {
		a.second, a.used = second, 0
	}
	a.used++
	return a.used <= limit
}

// A candidate is a name, or an entry's property, that may have to go.
type candidate struct {
	key   string
	entry *entry

	first, last, count int64
}

func (c *candidate) weigh(t *tally) {
	c.first, c.last = min(cmp.Or(c.first, t.First), t.First), max(c.last, t.Last)
	c.count += t.sumFrom(0)
}

// surplus chooses the quarter that goes when a limit is reached.
//
// The half that was seen first stays, so a flood of any size takes nothing that was in use before it.
// The most frequent of the rest stay too, so a real newcomer outlasts the invented ones around it.
func surplus(all []candidate, now int64) []candidate {
	seniority := func(c candidate) int64 {
		if now-c.last > seniorDays*dayMillis {
			return now
		}
		return c.first
	}
	slices.SortFunc(all, func(a, b candidate) int { return cmp.Compare(seniority(a), seniority(b)) })
	juniors := all[len(all)/2:]
	slices.SortFunc(juniors, func(a, b candidate) int { return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.first, b.first)) })
	return juniors[len(juniors)/2:]
}

// addName makes room for a name, and adds it.
func (s *source) addName(n *names, name string, now int64) *entry {
	if len(n.ByName) >= maxNames {
		all := make([]candidate, 0, len(n.ByName))
		for name, e := range n.ByName {
			all = append(all, candidate{key: name, entry: e})
			all[len(all)-1].weigh(&e.Count)
		}
		for _, c := range surplus(all, now) {
			s.properties -= c.entry.countProperties()
			n.fold(c.key)
		}
	}
	e := new(entry)
	n.ByName[name] = e
	return e
}

// addProperty makes room for a property or for a new type of one, and adds it. It returns nil if this second has had too many.
func (s *source) addProperty(e *entry, path, valueType string, now int64) *sightings {
	if !s.newProperties.take(now, maxNewProperties) {
		return nil
	}
	if len(e.Properties) >= maxEntryProperties && e.Properties[path] == nil {
		s.dropProperties(surplus(e.appendCandidates(nil), now))
	}
	if s.properties >= maxSourceProperties {
		all := make([]candidate, 0, s.properties)
		for _, n := range s.Types {
			for _, other := range n.ByName {
				all = other.appendCandidates(all)
			}
		}
		s.dropProperties(surplus(all, now))
	}
	if e.Properties == nil {
		e.Properties = map[string]*property{}
	}
	p := cmp.Or(e.Properties[path], new(property))
	*p = append(*p, sightings{Type: valueType})
	e.Properties[path] = p
	s.properties++
	return p.as(valueType)
}

func (e *entry) appendCandidates(all []candidate) []candidate {
	for path, p := range e.Properties {
		c := candidate{key: path, entry: e}
		for i := range *p {
			c.weigh(&(*p)[i].Count)
		}
		all = append(all, c)
	}
	return all
}

func (s *source) dropProperties(dropped []candidate) {
	for _, c := range dropped {
		s.properties -= len(*c.entry.Properties[c.key])
		delete(c.entry.Properties, c.key)
	}
}
