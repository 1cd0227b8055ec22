package postgres

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-json-experiment/json"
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
}

func newTable(schema, name string) *table {
	return &table{schema: schema, name: name, standard: standardColumnsOf(name), columns: map[string]*column{}}
}

// String is the table's name for SQL and for errors.
func (t *table) String() string { return quoted(t.schema, t.name) }

// describeSQL looks at types too: a table brings a type of its own name, so a type can take the name.
const describeSQL = `
SELECT c.relname, c.relkind IN ('r', 'p'), c.relnatts,
	EXISTS (
		SELECT FROM pg_index i JOIN pg_attribute a ON a.attrelid = i.indrelid AND a.attnum = i.indkey[0]
		WHERE i.indrelid = c.oid AND a.attname = 'id'
			AND i.indisunique AND i.indisvalid AND i.indnkeyatts = 1 AND i.indpred IS NULL
	), (
		SELECT coalesce(json_agg(json_build_object(
			'Name', attname,
			'Type', json_build_object('OID', atttypid::bigint, 'Modifier', atttypmod, 'SQL', format_type(atttypid, atttypmod)),
			'Generated', attgenerated <> '' OR attidentity <> '')), '[]')
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND (c.relname = ANY ($2::name[]) OR $2::name[] IS NULL AND c.relkind IN ('r', 'p', 'm') AND NOT c.relispartition)
UNION ALL
SELECT t.typname, false, 0, false, '[]'
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
WHERE n.nspname = $1 AND t.typname = ANY ($2::name[]) AND t.typrelid = 0`

// describe reads the tables with these names, and has an entry for each. With no names it reads all
// the schema's tables and materialized views.
//
// Nothing of this is kept between batches, so there is no cache for another node, or for somebody
// who drops a table, to make stale.
func (db *database) describe(ctx context.Context, schema string, names ...string) (map[string]*table, error) {
	tables := map[string]*table{}
	for _, name := range names {
		tables[name] = newTable(schema, name)
	}
	var (
		name           string
		isTable, keyed bool
		numbered       int
		columnsJSON    []byte
	)
	err := db.query(ctx, describeSQL, []any{schema, names}, []any{&name, &isTable, &numbered, &keyed, &columnsJSON}, func() error {
		t := newTable(schema, name)
		t.exists, t.isTable, t.keyed, t.numbered = true, isTable, keyed, numbered
		tables[name] = t
		var columns []*column
		err := json.Unmarshal(columnsJSON, &columns)
		for _, c := range columns {
			t.columns[c.Name] = c
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables of schema %s: %w", quoted(schema), err)
	}
	return tables, nil
}

// countEventTables counts the tables to which max_tables applies.
func (db *database) countEventTables(ctx context.Context, schema string) (count int, err error) {
	const sql = `
SELECT count(*) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname <> ALL ($2::name[])`
	err = db.queryRow(ctx, sql, []any{schema, fixedTables}, &count)
	return count, err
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

// columnFor returns the column for a field, and notes it as missing if it is. It returns nil if the
// field can have none.
func (t *table) columnFor(f *field, limit int) *column {
	if f.column == "" {
		return nil
	}
	c := t.need(f.column)
	switch {
	case c == nil && t.hasRoom(limit):
		return t.addMissing(f.column, typeFor(f))
	case c == nil || c.Generated:
		return nil
	}
	return c
}

func (t *table) hasRoom(limit int) bool { return len(t.columns) < limit && t.numbered < maxColumns }

func (t *table) addMissing(name string, typ columnType) *column {
	c := &column{Name: name, Type: typ}
	t.columns[name] = c
	t.missing = append(t.missing, c)
	t.numbered++
	return c
}
