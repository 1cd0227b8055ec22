package warehouse

import (
	"errors"
	"fmt"
	"slices"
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

	dialect  *Dialect
	standard []standardColumn
}

// A Column is one of a table's.
type Column struct {
	Name string
	Type Type
	// Generated columns cannot be written.
	Generated bool
	// Index is its place among the table's columns.
	Index int
}

// NewTable returns a table that does not exist.
func (d *Dialect) NewTable(schema, name string) *Table {
	return &Table{Schema: schema, Name: name, Columns: map[string]*Column{}, dialect: d, standard: standardColumnsOf(name)}
}

// String is the table's name as its dialect quotes it.
func (t *Table) String() string { return t.dialect.Quote(t.Schema, t.Name) }

// Add notes a column that the table has.
func (t *Table) Add(name string, typ Type) *Column {
	t.Columns[name] = &Column{Name: name, Type: typ, Index: len(t.Columns)}
	return t.Columns[name]
}

// IsStandard reports whether a column is one that the table has from the start.
func (t *Table) IsStandard(column string) bool { return isStandard(t.standard, column) }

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
	case !IsFixed(t.Name) && t.Columns[eventColumn] == nil && t.Columns["event_text"] == nil:
		return errors.New("it has neither an event nor an event_text column")
	}
	for _, name := range []string{ExtraColumn, timesColumn} {
		if c, want := t.Columns[name], t.dialect.Types[JSON]; c != nil && c.Type != want {
			return fmt.Errorf("its column %s is not %s", name, want.Name)
		}
	}
	return nil
}

func (t *Table) checkID(id string) error {
	if idType := t.Columns["id"].Type; !idType.holdsText(id) {
		return &RowError{fmt.Errorf("the id is too long for %s, where it is %s", t, idType.Name)}
	}
	return nil
}

// NeedAlways asks for the columns that a table needs whatever its rows hold.
func (t *Table) NeedAlways() {
	for _, standard := range t.standard {
		if !t.Exists || standard.key == "" {
			t.Need(standard.name, Type{}, 0)
		}
	}
}

// Need returns a column, and notes it as missing if it is. A standard column has a type of its own, and
// always has room. For any other, Need returns nil once the table has maxColumns.
func (t *Table) Need(name string, typ Type, maxColumns int) *Column {
	if c := t.Columns[name]; c != nil {
		return c
	}
	if i := slices.IndexFunc(t.standard, func(c standardColumn) bool { return c.name == name }); i >= 0 {
		typ = t.dialect.Types[t.standard[i].kind]
	} else if len(t.Columns) >= maxColumns || t.Numbered >= t.dialect.MaxNumbered {
		return nil
	}
	t.Missing = append(t.Missing, t.Add(name, typ))
	t.Numbered++
	return t.Columns[name]
}
