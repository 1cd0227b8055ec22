package postgres

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"
)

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
		for i, c := range columns {
			c.index = i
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
