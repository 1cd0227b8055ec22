package postgres

import (
	"context"
	"fmt"

	"github.com/go-json-experiment/json"

	"hotpath/internal/events/sink/warehouse"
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
			'Name', attname, 'OID', atttypid::bigint, 'Modifier', atttypmod, 'TypeName', format_type(atttypid, atttypmod),
			'Generated', attgenerated <> '' OR attidentity <> '') ORDER BY attnum), '[]')
		FROM pg_attribute WHERE attrelid = c.oid AND attnum > 0 AND NOT attisdropped
	)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND (c.relname = ANY ($2::name[]) OR $2::name[] IS NULL AND c.relkind IN ('r', 'p', 'm') AND NOT c.relispartition)
UNION ALL
SELECT t.typname, false, 0, false, '[]'
FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
WHERE n.nspname = $1 AND t.typname = ANY ($2::name[]) AND t.typrelid = 0`

// Describe implements warehouse.Catalog. With no names it reads all the schema's tables and materialized views.
func (db *database) Describe(ctx context.Context, schema string, names ...string) (map[string]*warehouse.Table, error) {
	tables := map[string]*warehouse.Table{}
	for _, name := range names {
		tables[name] = dialect.NewTable(schema, name)
	}
	var (
		name           string
		isTable, keyed bool
		numbered       int
		columnsJSON    []byte
	)
	err := db.query(ctx, describeSQL, []any{schema, names}, []any{&name, &isTable, &numbered, &keyed, &columnsJSON}, func() error {
		t := dialect.NewTable(schema, name)
		t.Exists, t.IsTable, t.Keyed, t.Numbered = true, isTable, keyed, numbered
		tables[name] = t
		var columns []struct {
			Name, TypeName string
			OID, Modifier  int
			Generated      bool
		}
		err := json.Unmarshal(columnsJSON, &columns)
		for _, c := range columns {
			t.Add(c.Name, typeOf(c.TypeName, c.OID, c.Modifier)).Generated = c.Generated
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("cannot read the tables of schema %s: %w", quoted(schema), err)
	}
	return tables, nil
}

// CountEventTables implements warehouse.Catalog.
func (db *database) CountEventTables(ctx context.Context, schema string) (count int, err error) {
	const sql = `
SELECT count(*) FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relkind IN ('r', 'p') AND NOT c.relispartition AND c.relname <> ALL ($2::name[]) AND c.relname NOT IN ($3::name, $4::name)`
	err = db.queryRow(ctx, sql, []any{schema, warehouse.FixedTables, warehouse.AccountsTable, listTable}, &count)
	return count, err
}
