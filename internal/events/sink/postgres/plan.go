package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/tidwall/gjson"
)

// A plan is the rows for some messages of one schema, and the tables and columns that they need.
type plan struct {
	maxColumns int
	loadedAt   time.Time
	// tables has those that get rows.
	tables map[string]*table
	rows   map[*table][]row
	// identifies are the messages that go into users.
	identifies []*message
}

// plan reads the catalog, and decides where each value goes.
func (s *Sink) plan(ctx context.Context, schema string, messages []*message) (*plan, error) {
	names := tableNames(messages)
	tables, err := s.db.describe(ctx, schema, names...)
	if err != nil {
		return nil, err
	}
	if err := s.dropUnusable(ctx, schema, names, tables); err != nil {
		return nil, err
	}
	for _, t := range tables {
		t.needAlways()
	}

	p := &plan{maxColumns: s.config.MaxColumns, loadedAt: time.Now().Truncate(time.Millisecond), tables: tables, rows: map[*table][]row{}}
	for _, m := range messages {
		if err := p.add(m); err != nil {
			return nil, err
		}
	}
	return p, nil
}

// tableNames lists the tables that messages are for, in the order in which they first appear.
func tableNames(messages []*message) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	for _, m := range messages {
		add(m.layout.table)
		if m.identifiesUser() {
			add(usersTable)
		}
		if m.wantsOwnTable() {
			add(m.event)
		}
	}
	return names
}

func (m *message) wantsOwnTable() bool { return m.event != "" && !isFixed(m.event) }

// dropUnusable takes from tables those that an event cannot have: something else has the name, or the
// schema is full. A fixed table has no substitute, so one that is unusable is an error.
func (s *Sink) dropUnusable(ctx context.Context, schema string, names []string, tables map[string]*table) error {
	var absent []string
	for _, name := range names {
		t := tables[name]
		err := t.checkShape()
		switch {
		case err != nil && isFixed(name):
			return fmt.Errorf("cannot load %s: %w", t, err)
		case err != nil:
			s.warnOnce("an event's table cannot be used, so its properties go in tracks._extra", t.String(), "reason", err)
			delete(tables, name)
		case !t.exists && !isFixed(name):
			absent = append(absent, name)
		}
	}
	if len(absent) == 0 {
		return nil
	}
	count, err := s.db.countEventTables(ctx, schema)
	if err != nil {
		return err
	}
	room := min(max(s.config.MaxTables-count, 0), len(absent))
	for _, name := range absent[room:] {
		s.warnOnce("a schema has reached max_tables, so the properties of new events go in tracks._extra", quoted(schema))
		delete(tables, name)
	}
	return nil
}

// needAlways asks for the columns that a table needs whatever its rows hold.
func (t *table) needAlways() {
	for _, standard := range t.standard {
		if !t.exists || standard.key == "" {
			t.need(standard.name)
		}
	}
}

func (p *plan) add(m *message) error {
	fixed := p.tables[m.layout.table]
	if m.identifiesUser() {
		if err := p.addUser(m); err != nil {
			return err
		}
	}
	if fixed.name != tracksTable {
		return p.addRow(fixed, m, bodyInColumns)
	}
	own := p.tables[m.event]
	if own == nil || !m.wantsOwnTable() {
		return p.addRow(fixed, m, bodyInExtra)
	}
	if err := p.addRow(own, m, bodyInColumns); err != nil {
		return err
	}
	return p.addRow(fixed, m, bodyElsewhere)
}

// addUser asks for the columns of users. Its row depends on what is there, and is made under a lock.
func (p *plan) addUser(m *message) error {
	users := p.tables[usersTable]
	for i := range m.fields {
		if f := &m.fields[i]; f.kind != gjson.Null && f.path.section != inEnvelope {
			users.columnFor(f, p.maxColumns)
		}
	}
	p.identifies = append(p.identifies, m)
	return users.checkID(m.userID)
}

func (t *table) checkID(id string) error {
	if idType := t.columns["id"].Type; !idType.holdsText(id) {
		return &rowError{fmt.Errorf("the id is too long for %s, where it is %s", t, idType.SQL)}
	}
	return nil
}

// inOrder lists the tables by name. Every node locks them in this order, and so none can deadlock.
func (p *plan) inOrder() (tables []*table) {
	for _, name := range slices.Sorted(maps.Keys(p.tables)) {
		tables = append(tables, p.tables[name])
	}
	return tables
}
