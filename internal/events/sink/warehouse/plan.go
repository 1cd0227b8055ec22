package warehouse

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"
)

const (
	// maxPlanSize limits the bytes of a plan's rows. A small event makes a large row in a table of many columns.
	maxPlanSize = 16 << 20
	// maxNewColumns is how many one event may add to a table, besides those with reserved names.
	maxNewColumns = 100
)

// A Plan is the rows for a group of events, and the tables and columns that they need.
type Plan struct {
	planner  *Planner
	loadedAt string
	known    knownTables
	// sets has the tables that get rows. Each is a copy, in which the plan notes missing columns.
	sets map[string]*RowSet
	size int
	// observed counts the values that are kept out of columns, by the cause.
	observed map[observation]int

	flattener flattener
	row       rowBuilder
	buffer    []byte
}

// A RowError is a failure that some row causes by what it holds, and will cause again.
type RowError struct{ Err error }

func (e *RowError) Error() string { return e.Err.Error() }
func (e *RowError) Unwrap() error { return e.Err }

// ErrTooManyRows asks for fewer events at a time. One event alone never causes it.
var ErrTooManyRows = errors.New("the rows would take too much memory")

// errUnknownTable means that a plan cannot be made until the catalog has been read.
var errUnknownTable = errors.New("a table is not known")

// plan decides where each value goes. It does not use the catalog, and changes nothing but its result.
func (pl *Planner) plan(lines []string, known knownTables) (*Plan, error) {
	p := &Plan{
		planner: pl, loadedAt: formatTime(time.Now().Truncate(time.Millisecond)), known: known,
		sets: map[string]*RowSet{}, observed: map[observation]int{}, flattener: flattener{dialect: pl.Dialect},
	}
	p.row.plan = p
	for _, line := range lines {
		if p.size > maxPlanSize {
			return nil, ErrTooManyRows
		}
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
	copied.sharesColumns = true
	copied.NeedAlways()
	p.sets[name] = &RowSet{Table: &copied, index: len(p.sets), updates: map[string][]update{}, buffer: &p.buffer}
	return p.sets[name]
}

func (p *Plan) add(m *message, line string) error {
	name := m.layout.secondTable(m.event)
	second, isKnown := p.known[name]
	if name != "" && !isKnown || p.known[m.layout.table] == nil {
		return errUnknownTable
	}
	fixed := p.setFor(m.layout.table)
	if m.layout.table == tracksTable {
		return p.addTrack(fixed, second, m)
	}
	row, err := p.addRow(fixed, m, bodyInColumns)
	switch {
	case err != nil, m.profileID == "", second == nil:
		return err
	case !second.IsProfile():
		p.observed[observation{unusableTable, second.Schema, name, "", "it is a track's"}]++
		return nil
	}
	return p.addUpdate(p.setFor(name), m, update{row, line})
}

// addTrack takes the table that has the event's name, or nil.
func (p *Plan) addTrack(tracks *RowSet, own *Table, m *message) error {
	body := bodyInExtra
	if own != nil && (own.Name != AccountsTable || !own.IsProfile()) {
		body = bodyElsewhere
		if _, err := p.addRow(p.setFor(own.Name), m, bodyInColumns); err != nil {
			return err
		}
	}
	_, err := p.addRow(tracks, m, body)
	return err
}

func (p *Plan) addRow(set *RowSet, m *message, body bodyPlace) (*Row, error) {
	row, err := p.row.build(set, m, body)
	if err == nil {
		p.size += len(row.Text)
	}
	return row, err
}

// addUpdate asks for the columns of a profile. Its row depends on what is there, and is left to a Merge.
func (p *Plan) addUpdate(profiles *RowSet, m *message, u update) error {
	id, err := profiles.Table.keyFor(m.profileID)
	if err != nil {
		return err
	}
	p.widen(profiles, m, m.layout.profile.sections)
	profiles.updates[id] = append(profiles.updates[id], u)
	return nil
}

// widen asks for the columns that some sections of an event lack, as far as the limits allow.
func (p *Plan) widen(set *RowSet, m *message, sections []section) {
	t := set.Table
	if t.frozen {
		return
	}
	room := maxNewColumns
	if t.Exists && p.planner.widenings[wideningOf(t, m.id)] {
		room = 0
	}
	for _, s := range sections {
		for i := range m.fields {
			f := &m.fields[i]
			if f.path.section != s || f.column == "" || f.isNull() || set.column(f) != nil {
				continue
			}
			want := p.planner.reserved[t.Schema].columnFor(t, f)
			switch {
			case room == 0 && !want.Reserved:
			case t.Need(want, p.planner.MaxColumns) == nil:
				p.observed[observation{kind: fullTable, schema: t.Schema, table: t.Name}]++
			case !want.Reserved:
				if room--; room == 0 {
					set.widenedBy = append(set.widenedBy, m.id)
				}
			}
		}
	}
}

func (p *Plan) noteMisfit(t *Table, c *Column) {
	p.observed[observation{misfit, t.Schema, t.Name, c.Name, c.Type.Name}]++
}

// Sets lists the rows in an order of their tables in which nodes that lock them cannot deadlock. A set of
// profiles comes after that of the events which update it.
func (p *Plan) Sets() []*RowSet {
	return slices.SortedFunc(maps.Values(p.sets), func(a, b *RowSet) int { return cmp.Compare(a.order(), b.order()) })
}

// incomplete lists the sets whose tables are absent or lack columns.
func (p *Plan) incomplete() []*RowSet {
	return slices.DeleteFunc(p.Sets(), func(set *RowSet) bool { return len(set.Table.Missing) == 0 })
}
