package postgres

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// A plan is the rows for a group of events, and the tables and columns that they need.
type plan struct {
	maxColumns int
	loadedAt   string
	known      knownTables
	// sets has the tables that get rows. Each is a copy, in which the plan notes missing columns.
	sets       map[string]*rowSet
	identifies []*identify

	flattener *flattener
	cells     []cell // of the row in hand
}

// An identify is one that has a user.
type identify struct{ userID, line string }

// errUnknownTable means that a plan cannot be made until the catalog has been read.
var errUnknownTable = errors.New("a table is not known")

// newPlan decides where each value goes. It needs no connection, and changes nothing but its result.
func newPlan(lines []string, known knownTables, maxColumns int) (*plan, error) {
	loadedAt := formatTime(time.Now().Truncate(time.Millisecond))
	p := &plan{maxColumns: maxColumns, loadedAt: loadedAt, known: known, sets: map[string]*rowSet{}, flattener: newFlattener()}
	for _, line := range lines {
		m, err := p.flattener.flatten(line)
		if err != nil {
			return nil, &rowError{err}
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

// setFor returns the rows for a table, or nil if it is an event's table that cannot be had.
func (p *plan) setFor(name string) (*rowSet, error) {
	if set := p.sets[name]; set != nil {
		return set, nil
	}
	t, isKnown := p.known[name]
	if !isKnown {
		return nil, errUnknownTable
	}
	if t == nil {
		return nil, nil
	}
	set := &rowSet{table: t.clone(), index: len(p.sets)}
	set.table.needAlways()
	p.sets[name] = set
	return set, nil
}

func (p *plan) add(m *message, line string) error {
	fixed, err := p.setFor(m.layout.table)
	if err != nil {
		return err
	}
	if m.layout.table == tracksTable {
		return p.addTrack(fixed, m)
	}
	r := p.addRow(fixed, m, bodyInColumns)
	if m.identifiesUser() {
		r.identify = &identify{m.userID, line}
		p.identifies = append(p.identifies, r.identify)
		if err := p.addTraits(m); err != nil {
			return err
		}
	}
	return fixed.table.checkID(m.id)
}

func (p *plan) addTrack(tracks *rowSet, m *message) (err error) {
	var own *rowSet
	if isEventTable(m.event) {
		own, err = p.setFor(m.event)
		if err != nil {
			return err
		}
	}
	if own == nil {
		p.addRow(tracks, m, bodyInExtra)
		return tracks.table.checkID(m.id)
	}
	p.addRow(own, m, bodyInColumns)
	p.addRow(tracks, m, bodyElsewhere)
	return errors.Join(own.table.checkID(m.id), tracks.table.checkID(m.id))
}

// addTraits asks for the columns of users. Its row depends on what is there, and is made under a lock.
func (p *plan) addTraits(m *message) error {
	users, err := p.setFor(usersTable)
	if err != nil {
		return err
	}
	for i := range m.fields {
		f := &m.fields[i]
		if f.kind != gjson.Null && f.path.section != inEnvelope {
			p.columnFor(users, f)
		}
	}
	return users.table.checkID(m.userID)
}

func (t *table) checkID(id string) error {
	idType := t.columns["id"].Type
	if !idType.holdsText(id) {
		return &rowError{fmt.Errorf("the id is too long for %s, where it is %s", t, idType.SQL)}
	}
	return nil
}

// inOrder lists the sets by name. Every node locks tables in this order, and so none can deadlock.
func (p *plan) inOrder() (sets []*rowSet) {
	for _, name := range slices.Sorted(maps.Keys(p.sets)) {
		sets = append(sets, p.sets[name])
	}
	return sets
}

// incomplete lists the tables that are absent or lack columns.
func (p *plan) incomplete() (tables []*table) {
	for _, set := range p.inOrder() {
		if len(set.table.missing) > 0 {
			tables = append(tables, set.table)
		}
	}
	return tables
}
