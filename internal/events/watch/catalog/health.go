package catalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hotpath/internal/platform/health"
)

// A new type is a problem for a day, or until it has not been seen for an hour.
const newTypeFor, mendedAfter = 24 * time.Hour, time.Hour

// Assess reports the properties whose type has changed, in one finding for each source.
func (c *Catalog) Assess(a *health.Assessment) {
	select {
	case <-c.caughtUp:
	default:
		a.Note("Catalog", "", "The catalog is still counting the events that it missed before the start.")
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.saveErr != nil {
		a.Note("Catalog", "", "The catalog cannot be saved: %v", c.saveErr)
	}
	for _, name := range slices.Sorted(maps.Keys(c.contents.Sources)) {
		if changed, n := c.contents.Sources[name].changedTypes(a.Now); n > 0 {
			a.Warn("PropertyTypeChanged", name, "%s from “%s” changed: %s. `hotpath catalog --changes` has more.",
				health.Count(n, "property type"), name, changed)
		}
	}
}

// changedTypes describes the changes in the most frequent events, and counts them all.
func (s *source) changedTypes(now time.Time) (described string, n int) {
	type change struct {
		events               int64
		name, path, from, to string
	}
	var changes []change
	for eventType, names := range s.Types {
		for name, e := range names.ByName {
			if now.Sub(time.UnixMilli(e.Count.Last)) > mendedAfter {
				continue
			}
			for path, p := range e.Properties {
				if from, to := p.newType(now); to != "" {
					changes = append(changes, change{e.Count.sumFrom(0), cmp.Or(name, eventType), path, from, to})
				}
			}
		}
	}
	slices.SortFunc(changes, func(a, b change) int {
		return cmp.Or(cmp.Compare(b.events, a.events), cmp.Compare(a.name, b.name), cmp.Compare(a.path, b.path))
	})
	var texts []string
	for _, c := range changes[:min(len(changes), 3)] {
		texts = append(texts, fmt.Sprintf("%s of “%s” from %s to %s", c.path, c.name, c.from, c.to))
	}
	return strings.Join(texts, "; "), len(changes)
}

// newType returns the property's first and latest types, if the latest is new and still in use. Null is no type here.
func (p *property) newType(now time.Time) (from, to string) {
	var oldest, newest *sightings
	for i := range *p {
		s := &(*p)[i]
		if s.Type == "null" {
			continue
		}
		if oldest == nil || s.Count.First < oldest.Count.First {
			oldest = s
		}
		if newest == nil || s.Count.First >= newest.Count.First {
			newest = s
		}
	}
	if oldest == newest || now.Sub(newest.Count.seen().First) > newTypeFor || now.Sub(newest.Count.seen().Last) > mendedAfter {
		return "", ""
	}
	return oldest.Type, newest.Type
}
