package catalog

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

// The kinds of Change, in the order in which they are listed.
const (
	TypeChanged = "type"
	Stopped     = "stopped"
	New         = "new"
	Similar     = "similar"
)

// A Change is about an event, or about one of its properties if it has a Path.
type Change struct {
	Kind   string `json:"change"`
	Source string `json:"source"`
	Type   string `json:"type"`
	Name   string `json:"name"`
	Path   string `json:"path,omitzero"`
	// At is the last sighting of what has stopped, and the first of anything else.
	At time.Time `json:"at"`
	// From and To are the old and the new type.
	From string `json:"from,omitzero"`
	To   string `json:"to,omitzero"`
	// Like is the older name or path that differs only in case or spacing.
	Like string `json:"like,omitzero"`
}

// Changes compares the time from since on with the time before it. The report must cover both.
func (r *Report) Changes(since time.Time) (changes []Change) {
	latest := map[string]time.Time{}
	for _, e := range r.Events {
		if e.Last.After(latest[e.Source]) {
			latest[e.Source] = e.Last
		}
	}
	names := spellings{}
	for _, e := range oldestFirst(r.Events, func(e Event) time.Time { return e.First }) {
		if e.IsOther {
			continue
		}
		about := Change{Source: e.Source, Type: e.Type, Name: e.Name}
		hasStopped := stoppedBefore(e.Seen, since) || isOverdue(e, latest[e.Source])
		changes = append(changes, about.sightings(e.Seen, since, hasStopped, names.older(e.Type+"/", e.Name))...)
		if !e.Last.Before(since) {
			changes = append(changes, about.ofProperties(e, since)...)
		}
	}
	order := []string{TypeChanged, Stopped, New, Similar}
	slices.SortStableFunc(changes, func(a, b Change) int {
		return cmp.Or(cmp.Compare(a.Source, b.Source), slices.Index(order, a.Kind)-slices.Index(order, b.Kind))
	})
	return changes
}

func (c Change) as(kind string, at time.Time) Change {
	c.Kind, c.At = kind, at
	return c
}

// sightings lists what has become of one event or property.
func (c Change) sightings(seen Seen, since time.Time, hasStopped bool, like string) (changes []Change) {
	if hasStopped {
		changes = append(changes, c.as(Stopped, seen.Last))
	}
	if !seen.First.Before(since) {
		changes = append(changes, c.as(New, seen.First))
	}
	if c.Like = like; like != "" && !seen.Last.Before(since) {
		changes = append(changes, c.as(Similar, seen.First))
	}
	return changes
}

func (c Change) ofProperties(e Event, since time.Time) (changes []Change) {
	paths := spellings{}
	for _, p := range oldestFirst(e.Properties, func(p Property) time.Time { return p.First }) {
		c.Path = p.Path
		found := c.sightings(p.Seen, since, stoppedBefore(p.Seen, since), paths.older("", p.Path))
		// That an event is new says it all of the properties that it came with.
		changes = append(changes, slices.DeleteFunc(found, func(f Change) bool { return f.Kind == New && !e.First.Before(since) })...)

		types := slices.DeleteFunc(slices.Sorted(maps.Keys(p.Types)), func(name string) bool { return name == "null" })
		slices.SortStableFunc(types, func(a, b string) int {
			return cmp.Or(p.TypesSeen[a].First.Compare(p.TypesSeen[b].First), cmp.Compare(p.Types[b], p.Types[a]))
		})
		for i, name := range types {
			if first := p.TypesSeen[name].First; i > 0 && !first.Before(since) {
				changed := c.as(TypeChanged, first)
				changed.From, changed.To = types[i-1], name
				changes = append(changes, changed)
			}
		}
	}
	return changes
}

func oldestFirst[T any](all []T, first func(T) time.Time) []T {
	return slices.SortedStableFunc(slices.Values(all), func(a, b T) int { return first(a).Compare(first(b)) })
}

// stoppedBefore leaves out what stopped so long ago that it is no news.
func stoppedBefore(seen Seen, since time.Time) bool {
	return seen.Last.Before(since) && since.Sub(seen.Last) < 7*24*time.Hour
}

// isOverdue spots a frequent event that stopped within the last day of its source's traffic.
func isOverdue(e Event, latestOfSource time.Time) bool {
	const frequent, missed = 100, 100
	quiet := latestOfSource.Sub(e.Last)
	usualGap := e.Last.Sub(e.First) / time.Duration(max(e.Count, 1))
	return e.Count >= frequent && quiet > max(time.Hour, missed*usualGap) && quiet < 24*time.Hour
}

// spellings has the first spelling of each name, by its letters and digits in lower case.
type spellings map[string]string

// older returns an earlier spelling of a name within a group, or "".
func (s spellings) older(group, name string) string {
	key := group + strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
	if _, known := s[key]; !known {
		s[key] = name
	}
	if s[key] == name {
		return ""
	}
	return s[key]
}
