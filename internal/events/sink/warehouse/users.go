package warehouse

import (
	"maps"
	"slices"
)

// An identify is one that has a user. Its line is flattened again for merging, which takes less memory
// than its fields would.
type identify struct {
	row  *Row
	line string
}

// A Merge is what some identifies change in users.
type Merge struct {
	Added *RowSet
	// Updated has each changed user's new values, by the column's index. A nil is NULL.
	Updated map[string]map[int]*string
	// Extras counts the values put in _extra.
	Extras int
}

// UserIDs lists in order the users that the plan's identifies are for.
func (p *Plan) UserIDs() []string { return slices.Sorted(maps.Keys(p.identifies)) }

// MergeUsers merges the identifies of some of UserIDs into those of the users that are stored already.
// An identify whose row was not inserted is a repeat.
func (p *Plan) MergeUsers(ids []string, stored map[string]*User, inserted map[*Row]bool) Merge {
	t := p.sets[UsersTable].Table
	merge := Merge{Added: &RowSet{Table: t}, Updated: map[string]map[int]*string{}}
	for _, id := range ids {
		u := stored[id]
		if u == nil {
			u = newUser(t)
		}
		for _, i := range p.identifies[id] {
			m, _ := p.flattener.flatten(i.line) // It did not fail when the plan was made.
			u.merge(m, !inserted[i.row])
		}
		merge.Extras += u.extras
		u.setStandard(p.loadedAt)
		if stored[id] == nil {
			merge.Added.add(id, u.cells(id), u.extras)
		} else if u.changed {
			merge.Updated[id] = u.changes()
		}
	}
	return merge
}
