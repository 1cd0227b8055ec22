package postgres

import (
	"errors"
	"fmt"
	"maps"

	"github.com/jackc/pgx/v5/pgtype"
)

// A table is what a schema has under some name, or is about to have.
type table struct {
	schema, name string
	standard     []standardColumn
	columns      map[string]*column

	exists bool
	// isTable is false for a view, an index, a type or whatever else has the name.
	isTable bool
	// keyed says that Postgres refuses a second row with the same id.
	keyed bool
	// numbered is how many columns it has ever had.
	numbered int
	// missing are those of columns that have yet to be added.
	missing []*column
}

type column struct {
	Name string
	Type columnType
	// Generated columns cannot be written.
	Generated bool
	// index is its place among the table's columns.
	index int
}

func newTable(schema, name string) *table {
	return &table{schema: schema, name: name, standard: standardColumnsOf(name), columns: map[string]*column{}}
}

// String is the table's name for SQL and for errors.
func (t *table) String() string { return quoted(t.schema, t.name) }

func (t *table) clone() *table {
	cloned := *t
	cloned.columns = maps.Clone(t.columns)
	return &cloned
}

// checkShape says why the table is not one of Segment's. Senders choose the names of events, and must
// not be able to write in a table that somebody keeps in the schema for another purpose.
func (t *table) checkShape() error {
	id := t.columns["id"]
	switch {
	case !t.exists:
		return nil
	case !t.isTable:
		return errors.New("it is not a table")
	case id == nil || !id.Type.isText():
		return errors.New("it has no id column of text")
	case t.columns["received_at"] == nil || !t.columns["received_at"].Type.isTime():
		return errors.New("it has no received_at column of times")
	case !isFixed(t.name) && t.columns[eventColumn] == nil && t.columns["event_text"] == nil:
		return errors.New("it has neither an event nor an event_text column")
	}
	for _, name := range []string{extraColumn, timesColumn} {
		if c := t.columns[name]; c != nil && c.Type.OID != pgtype.JSONBOID {
			return fmt.Errorf("its column %s is not jsonb", name)
		}
	}
	return nil
}

// need returns a standard column, and notes it as missing if it is.
func (t *table) need(name string) *column {
	if c := t.columns[name]; c != nil {
		return c
	}
	for _, standard := range t.standard {
		if standard.name == name {
			return t.addMissing(name, standard.typ)
		}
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

// columnFor returns the column for a field, and notes it as missing if it is. It returns nil if the
// field can have none.
func (t *table) columnFor(f *field, limit int) *column {
	if f.column == "" {
		return nil
	}
	c := t.need(f.column)
	if c == nil && t.hasRoom(limit) {
		return t.addMissing(f.column, typeFor(f))
	}
	return c
}

func (t *table) hasRoom(limit int) bool { return len(t.columns) < limit && t.numbered < maxColumns }

func (t *table) addMissing(name string, typ columnType) *column {
	c := &column{Name: name, Type: typ, index: len(t.columns)}
	t.columns[name] = c
	t.missing = append(t.missing, c)
	t.numbered++
	return c
}
