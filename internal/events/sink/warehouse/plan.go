package warehouse

import (
	"cmp"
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

	flattener flattener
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
		sets: map[string]*RowSet{}, identifies: map[string][]identify{}, flattener: flattener{dialect: pl.Dialect},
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

// setFor returns the rows for a known table.
func (p *Plan) setFor(name string) *RowSet {
	if set := p.sets[name]; set != nil {
		return set
	}
	copied := *p.known[name]
	copied.Columns = maps.Clone(copied.Columns)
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
	switch {
	case m.identifiesUser():
		err := p.addRow(fixed, m, bodyInColumns)
		p.identifies[m.userID] = append(p.identifies[m.userID], identify{fixed.Rows[len(fixed.Rows)-1], line})
		return cmp.Or(p.addTraits(p.setFor(second), m), err)
	case m.layout.table != tracksTable:
		return p.addRow(fixed, m, bodyInColumns)
	case p.known[second] == nil:
		return p.addRow(fixed, m, bodyInExtra)
	}
	return errors.Join(p.addRow(p.setFor(second), m, bodyInColumns), p.addRow(fixed, m, bodyElsewhere))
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
func (p *Plan) Sets() []*RowSet {
	return slices.SortedFunc(maps.Values(p.sets), func(a, b *RowSet) int { return cmp.Compare(a.Table.Name, b.Table.Name) })
}

// incomplete lists the sets whose tables are absent or lack columns.
func (p *Plan) incomplete() []*RowSet {
	return slices.DeleteFunc(p.Sets(), func(set *RowSet) bool { return len(set.Table.Missing) == 0 })
}
