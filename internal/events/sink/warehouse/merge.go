package warehouse

// An update is an event that has a profile. Its line is flattened again for merging, which takes less memory
// than its fields would.
type update struct {
	row  *Row
	line string
}

// A Merge is what some events change in a table of profiles.
type Merge struct {
	Added *RowSet
	// Updated has each changed profile's new values, by the column's index. A nil is NULL.
	Updated map[string]map[int]*string
	// Size is about the bytes of both, by which a sink decides when to write them and begin another Merge.
	Size int
	// Extras counts the values put in _extra.
	Extras int

	plan *Plan
	set  *RowSet
}

// NewMerge returns an empty Merge for one of the plan's sets.
func (p *Plan) NewMerge(profiles *RowSet) *Merge {
	return &Merge{Added: &RowSet{Table: profiles.Table, buffer: &p.buffer}, Updated: map[string]map[int]*string{}, plan: p, set: profiles}
}

// Add merges the events for one of the set's ProfileIDs into its row, which is nil if there is none yet.
// Only this one profile is taken apart in memory.
func (m *Merge) Add(id string, stored *StoredProfile) error {
	p := newProfile(m.plan, m.set.Table)
	if stored != nil {
		if err := p.restore(stored); err != nil {
			return err
		}
	}
	for _, u := range m.set.updates[id] {
		event, _ := m.plan.flattener.flatten(u.line) // It did not fail when the plan was made.
		p.merge(event, !u.row.Inserted)
		if event.profileID != id {
			p.keepID(event)
		}
	}
	m.Extras += p.extras
	p.setStandard()
	if stored == nil {
		m.Size += len(m.Added.add(id, p.cells(id), p.extras).Text)
	} else if p.changed {
		changes, size := p.changes()
		m.Updated[id] = changes
		m.Size += size
	}
	return nil
}
