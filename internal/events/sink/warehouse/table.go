package warehouse

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A Table is what a schema has under some name, or is about to have.
type Table struct {
	Schema, Name string
	Columns      map[string]*Column
	// Missing are those of Columns that have yet to be added.
	Missing []*Column

	Exists bool
	// IsTable is false for a view, an index, a type or whatever else has the name.
	IsTable bool
	// Keyed says that the warehouse refuses a second row with the same id.
	Keyed bool
	// Numbered is how many columns count against the warehouse's limit, as dropped ones may.
	Numbered int
	// Reserved says that it is made even in a schema that is full.
	Reserved bool

	dialect  *Dialect
	standard []standardColumn
	// inherited counts the columns that were there before the sink's own, and contexts those of context since.
	inherited, contexts int
	// frozen says that the warehouse has refused it new columns.
	frozen bool
	// sharesColumns says that it is a copy, whose Columns must be copied too before they change.
	sharesColumns bool
}

// A Column is one of a table's.
type Column struct {
	Name string
	Type Type
	// Generated columns cannot be written.
	Generated bool
	// Reserved says that a missing column is added even to a table that is full.
	Reserved bool
	// Index is its place among the table's columns.
	Index int
}

// NewTable returns a table that does not exist.
func (d *Dialect) NewTable(schema, name string) *Table {
	return &Table{Schema: schema, Name: name, Columns: map[string]*Column{}, dialect: d, standard: standardColumnsOf(name)}
}

// String is the table's name as its dialect quotes it.
func (t *Table) String() string { return t.dialect.Quote(t.Schema, t.Name) }

// Add notes a column that the table has. Columns must come in the order in which they were made.
func (t *Table) Add(name string, typ Type) *Column {
	if t.Name == AccountsTable && name == eventTextColumn && t.Columns[TimesColumn] == nil {
		t.standard = layouts["track"].standard // A track called "Accounts" has had the name first.
	}
	switch {
	case t.IsStandard(name):
	case t.Columns[ExtraColumn] == nil: // which the sink adds before any column for a value
		t.inherited++
	case strings.HasPrefix(name, contextPrefix):
		t.contexts++
	}
	t.Columns[name] = &Column{Name: name, Type: typ, Index: len(t.Columns)}
	return t.Columns[name]
}

// IsStandard reports whether a column is one that the table has from the start.
func (t *Table) IsStandard(column string) bool { return isStandard(t.standard, column) }

// IsProfile reports whether the table has a row for each user or account, and not for each event.
func (t *Table) IsProfile() bool { return t.IsStandard(TimesColumn) }

// HoldsEvents reports whether the table is the one that has every event of its type. Each event is in one such.
func (t *Table) HoldsEvents() bool { return IsFixed(t.Name) && !t.IsProfile() }

// ProfileKey is the event's top-level key that has the id of the table's profiles, or "" if it has none.
func (t *Table) ProfileKey() string {
	for _, l := range profileLayouts {
		if l.table == t.Name && t.IsProfile() {
			return l.key
		}
	}
	return ""
}

// ColumnOf names the standard column that an event's top-level key fills, or is "".
func (t *Table) ColumnOf(key string) string { return columnOf(t.standard, key) }

// CheckShape says why the table is not one of Segment's. Senders choose the names of events, and must
// not be able to write in a table that somebody keeps in the schema for another purpose.
func (t *Table) CheckShape() error {
	id, receivedAt := t.Columns["id"], t.Columns["received_at"]
	switch {
	case !t.Exists:
		return nil
	case !t.IsTable:
		return errors.New("it is not a table")
	case id == nil || id.Type.Kind != Text:
		return errors.New("it has no id column of text")
	case receivedAt == nil || receivedAt.Type.Kind != Time:
		return errors.New("it has no received_at column of times")
	case !IsFixed(t.Name) && !t.IsProfile() && t.Columns[eventColumn] == nil && t.Columns[eventTextColumn] == nil:
		return errors.New("it has neither an event nor an event_text column")
	}
	for _, name := range []string{ExtraColumn, TimesColumn} {
		if c, want := t.Columns[name], t.dialect.Types[JSON]; c != nil && c.Type != want {
			return fmt.Errorf("its column %s is not %s", name, want.Name)
		}
	}
	return nil
}

// HashedIDPrefix begins the primary key of a row whose id is too long to be one.
const HashedIDPrefix = "sha256:"

// keyFor returns the primary key for an id: the id itself, or its hash if it is too long.
func (t *Table) keyFor(id string) (string, error) {
	idType := t.Columns["id"].Type
	if len(id) <= t.dialect.MaxIDSize && idType.holdsText(id) {
		return id, nil
	}
	hashed := fmt.Sprintf("%s%x", HashedIDPrefix, sha256.Sum256([]byte(id)))
	if !idType.holdsText(hashed) {
		return "", &RowError{fmt.Errorf("the id is too long for %s, where it is %s", t, idType.Name)}
	}
	return hashed, nil
}

// NeedAlways asks for the columns that a table needs whatever its rows hold.
func (t *Table) NeedAlways() {
	for _, standard := range t.standard {
		if !t.Exists || standard.key == "" {
			t.Need(Column{Name: standard.name}, 0)
		}
	}
}

// Need returns a column, and notes it as missing if it is. A standard column has a type of its own, and
// always has room. For any other, Need returns nil if the table is full.
func (t *Table) Need(want Column, maxColumns int) *Column {
	if c := t.Columns[want.Name]; c != nil {
		return c
	}
	if i := slices.IndexFunc(t.standard, func(c standardColumn) bool { return c.name == want.Name }); i >= 0 {
		want.Type = t.dialect.Types[t.standard[i].kind]
	} else if !t.hasRoomFor(want, maxColumns) {
		return nil
	}
	if t.sharesColumns {
		t.Columns, t.sharesColumns = maps.Clone(t.Columns), false
	}
	c := t.Add(want.Name, want.Type)
	c.Reserved = want.Reserved
	t.Missing = append(t.Missing, c)
	t.Numbered++
	return c
}

// hasRoomFor keeps the last eighth of the warehouse's own limit for reserved names. Context comes with every
// event, and may take only half of a table that has properties too.
func (t *Table) hasRoomFor(c Column, maxColumns int) bool {
	switch {
	case c.Reserved:
		return t.Numbered < t.dialect.MaxNumbered
	case strings.HasPrefix(c.Name, contextPrefix) && t.Name != tracksTable && t.contexts >= maxColumns/2:
		return false
	}
	return len(t.Columns)-t.inherited < maxColumns && t.Numbered < t.dialect.MaxNumbered*7/8
}
