package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/sink/warehouse"
)

// Check implements sink.Sink. It changes nothing in the database.
func (s *Sink) Check(ctx context.Context) error {
	schemas, err := s.config.schemas()
	if err != nil {
		return err
	}
	if err := s.db.connect(ctx); err != nil {
		return err
	}
	return s.db.transact(ctx, func() error {
		var role string
		if err := s.db.queryRow(ctx, "SELECT quote_ident(current_user)", nil, &role); err != nil {
			return err
		}
		for _, schema := range schemas {
			if err := s.checkSchema(ctx, schema, role); err != nil {
				return err
			}
		}
		return nil
	})
}

const schemaRightsSQL = `
SELECT n.oid IS NOT NULL,
	coalesce(has_schema_privilege(n.oid, 'USAGE') AND has_schema_privilege(n.oid, 'CREATE'), has_database_privilege(current_database(), 'CREATE'))
FROM (SELECT) one LEFT JOIN pg_namespace n ON n.nspname = $1`

func (s *Sink) checkSchema(ctx context.Context, schema, role string) error {
	var exists, allowed bool
	if err := s.db.queryRow(ctx, schemaRightsSQL, []any{schema}, &exists, &allowed); err != nil {
		return err
	}
	switch {
	case !allowed && exists:
		return fmt.Errorf("the role may not make tables in schema %[1]s; run ALTER SCHEMA %[1]s OWNER TO %s", quoted(schema), role)
	case !allowed:
		return fmt.Errorf("there is no schema %[1]s, and the role may not make it; run CREATE SCHEMA %[1]s AUTHORIZATION %s", quoted(schema), role)
	}

	loaded, err := s.loadedNames(ctx, schema)
	if err != nil {
		return err
	}
	return s.checkTables(ctx, schema, loaded, role)
}

// loadedNames lists a schema's tables that events can be for. A fixed table of another shape is an error.
func (s *Sink) loadedNames(ctx context.Context, schema string) (loaded []string, err error) {
	tables, err := s.db.Describe(ctx, schema)
	if err != nil {
		return nil, err
	}
	fixed, err := s.db.Describe(ctx, schema, warehouse.FixedTables...)
	if err != nil {
		return nil, err
	}
	maps.Copy(tables, fixed)
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		err := tables[name].CheckShape()
		if err != nil && warehouse.IsFixed(name) {
			return nil, fmt.Errorf("cannot load %s: %w", tables[name], err)
		}
		// A name that was cut may end in an underscore.
		if err == nil && dialect.Identifier(name) == strings.TrimSuffix(name, "_") {
			loaded = append(loaded, name)
		}
	}
	return loaded, nil
}

// tableRightsSQL also finds a column that refuses NULL, which the sink writes wherever an event has no value.
const tableRightsSQL = `
SELECT c.relname, pg_has_role(c.relowner, 'USAGE'),
	has_table_privilege(c.oid, 'SELECT') AND has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'UPDATE'),
	row_security_active(c.oid),
	(
		SELECT min(attname::text) FROM pg_attribute
		WHERE attrelid = c.oid AND attnum > 0 AND attnotnull AND NOT atthasdef AND attidentity = ''
			AND attname NOT IN ('id', 'timestamp', 'received_at', 'uuid_ts', 'event', 'event_text')
	)
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = $1 AND c.relname = ANY ($2::name[]) ORDER BY 1`

func (s *Sink) checkTables(ctx context.Context, schema string, names []string, role string) error {
	var (
		name                        string
		owns, mayWrite, rowSecurity bool
		notNull                     *string
	)
	return s.db.query(ctx, tableRightsSQL, []any{schema, names}, []any{&name, &owns, &mayWrite, &rowSecurity, &notNull}, func() error {
		table := quoted(schema, name)
		switch {
		case !owns:
			return fmt.Errorf("only the owner of %[1]s may add columns to it; run ALTER TABLE %[1]s OWNER TO %s, or what `hotpath sql --takeover` prints", table, role)
		case !mayWrite:
			return fmt.Errorf("the role may not write %[1]s; run GRANT ALL ON %[1]s TO %s", table, role)
		case rowSecurity:
			return fmt.Errorf("row security applies to the role in %[1]s, which rules out COPY; run ALTER TABLE %[1]s NO FORCE ROW LEVEL SECURITY", table)
		case notNull != nil:
			return fmt.Errorf("%[1]s would refuse every event without %[2]s; run ALTER TABLE %[1]s ALTER %[2]s DROP NOT NULL", table, quoted(*notNull))
		}
		return nil
	})
}
