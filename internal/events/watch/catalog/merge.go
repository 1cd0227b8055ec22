package catalog

import (
	"cmp"
	"slices"
)

// Merge adds up several nodes' reports. It passes over a nil one.
func Merge(reports ...*Report) *Report {
	type key struct {
		source, eventType, name string
		isOther                 bool
	}
	merged, places := new(Report), map[key]int{}
	for _, r := range reports {
		if r == nil {
			continue
		}
		for _, e := range r.Events {
			k := key{e.Source, e.Type, e.Name, e.IsOther}
			if _, found := places[k]; !found {
				places[k] = len(merged.Events)
				merged.Events = append(merged.Events, Event{Source: e.Source, Type: e.Type, Name: e.Name, IsOther: e.IsOther, Days: map[string]int64{}})
			}
			merged.Events[places[k]].add(&e)
		}
	}
	merged.sort()
	return merged
}

func (e *Event) add(more *Event) {
	e.Count, e.Read, e.IsSampled, e.Seen = e.Count+more.Count, e.Read+more.Read, e.IsSampled || more.IsSampled, e.with(more.Seen)
	for day, count := range more.Days {
		e.Days[day] += count
	}
	for _, p := range more.Properties {
		i, found := slices.BinarySearchFunc(e.Properties, p.Path, func(p Property, path string) int { return cmp.Compare(p.Path, path) })
		if !found {
			e.Properties = slices.Insert(e.Properties, i, Property{Path: p.Path, Types: map[string]int64{}, TypesSeen: map[string]Seen{}})
		}
		e.Properties[i].add(&p)
	}
}

func (p *Property) add(more *Property) {
	p.Times, p.Seen = p.Times+more.Times, p.with(more.Seen)
	for name, count := range more.Types {
		p.Types[name] += count
		p.TypesSeen[name] = p.TypesSeen[name].with(more.TypesSeen[name])
	}
}

func (s Seen) with(more Seen) Seen {
	if s.First.IsZero() || more.First.Before(s.First) {
		s.First = more.First
	}
	if more.Last.After(s.Last) {
		s.Last = more.Last
	}
	return s
}
