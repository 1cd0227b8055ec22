package warehouse

import (
	"errors"
	"maps"
	"slices"
	"time"
)

// A Plan is the rows for a group of events, and the tables and columns that they need.
type Plan struct {
	maxColumns int
	loadedAt   string
	known      KnownTables
	// sets has the tables that get rows. Each is a copy, in which the plan notes missing columns.
	sets map[string]*RowSet
	// identifies has each user's, in the order of their arrival.
	identifies map[string][]identify

	flattener *flattener
	cells     []Cell // of the row in hand
}

// A RowError is a failure that some row causes by what it holds, and will cause again.
type RowError struct{ Err error }

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// errUnknownTable means that a plan cannot be made until the catalog has been read.
var errUnknownTable = errors.New("a table is not known")

// plan decides where each value goes. It does not use the catalog, and changes nothing but its result.
func (pl *Planner) plan(lines []string, known KnownTables) (*Plan, error) {
	p := &Plan{
		maxColumns: pl.MaxColumns, loadedAt: formatTime(time.Now().Truncate(time.Millisecond)), known: known,
		sets: map[string]*RowSet{}, identifies: map[string][]identify{}, flattener: newFlattener(pl.Dialect),
	}
	for _, line := range lines {
		m, err := p.flattener.flatten(line)
		if err != nil {
			return nil, &RowError{err}
		}
		if err := p.add(m, line); err != nil {
			return nil, err
		}
	}
	for _, set := range p.sets {
		set.sortByID()
	}
	return p, nil
}

// setFor returns the rows for a known table, or nil if it is an event's table that cannot be had.
func (p *Plan) setFor(name string) *RowSet {
	set, t := p.sets[name], p.known[name]
	if set != nil || t == nil {
		return set
	}
	copied := *t
	copied.Columns = maps.Clone(t.Columns)
	copied.NeedAlways()
	p.sets[name] = &RowSet{Table: &copied, index: len(p.sets)}
	return p.sets[name]
}

func (p *Plan) add(m *message, line string) error {
	second := m.layout.secondTable(m.event)
	if _, isKnown := p.known[second]; second != "" && !isKnown || p.known[m.layout.table] == nil {
		return errUnknownTable
	}
	fixed := p.setFor(m.layout.table)
	if m.layout.table == tracksTable {
		return p.addTrack(fixed, p.setFor(second), m)
	}
	r := p.addRow(fixed, m, bodyInColumns)
	if m.identifiesUser() {
		p.identifies[m.userID] = append(p.identifies[m.userID], identify{r, line})
		if err := p.addTraits(p.setFor(second), m); err != nil {
			return err
		}
	}
	return fixed.Table.checkID(m.id)
}

func (p *Plan) addTrack(tracks, own *RowSet, m *message) error {
	if own == nil {
		p.addRow(tracks, m, bodyInExtra)
		return tracks.Table.checkID(m.id)
	}
	p.addRow(own, m, bodyInColumns)
	p.addRow(tracks, m, bodyElsewhere)
	return errors.Join(own.Table.checkID(m.id), tracks.Table.checkID(m.id))
}

// addTraits asks for the columns of users. Its row depends on what is there, and is left to MergeUsers.
func (p *Plan) addTraits(users *RowSet, m *message) error {
	for i := range m.fields {
		f := &m.fields[i]
		if !f.isNull() && f.path.section != inEnvelope {
			p.columnFor(users, f)
		}
	}
	return users.Table.checkID(m.userID)
}

// Sets lists the rows by their tables' names. Nodes that lock tables in this order cannot deadlock.
// The set for users has no rows, and comes after that for identifies.
func (p *Plan) Sets() (sets []*RowSet) {
	for _, name := range slices.Sorted(maps.Keys(p.sets)) {
		sets = append(sets, p.sets[name])
	}
	return sets
}

// incomplete lists the sets whose tables are absent or lack columns.
func (p *Plan) incomplete() []*RowSet {
	return slices.DeleteFunc(p.Sets(), func(set *RowSet) bool { return len(set.Table.Missing) == 0 })
}
