package postgres

import (
	"context"
	"fmt"
	"strings"
)

// A Takeover is what gives the sink's role the tables that Segment has loaded.
type Takeover struct {
	// Script is one transaction, for an administrator who may have no more than CREATEROLE.
	Script string
	// Narrow names the columns that Script cannot widen, and what is in the way of each.
	Narrow []string
}

// Takeover reads the catalog, which takes no rights, and changes nothing.
func (s *Sink) Takeover(ctx context.Context) (takeover Takeover, err error) {
	schemas, err := s.config.schemas()
	if err != nil {
		return takeover, err
	}
	if err := s.db.connect(ctx); err != nil {
		return takeover, err
	}
	err = s.db.transact(ctx, func() error {
		// With no search path, the server writes every name with its schema.
		if err := s.db.exec(ctx, "SET LOCAL search_path = ''"); err != nil {
			return err
		}
		tables, err := s.loadedTables(ctx, schemas)
		if err != nil {
			return err
		}
		takeover, err = s.db.takeoverOf(ctx, tables)
		return err
	})
	return takeover, err
}

// loadedTables returns the oids of the tables that events can be for.
func (s *Sink) loadedTables(ctx context.Context, schemas []string) (oids []string, err error) {
	const sql = `SELECT c.oid::text FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE nspname = $1 AND relname = ANY ($2::name[])`
	for _, schema := range schemas {
		names, err := s.loadedNames(ctx, schema)
		if err != nil {
			return nil, err
		}
		found, err := s.db.texts(ctx, sql, schema, names)
		if err != nil {
			return nil, err
		}
		oids = append(oids, found...)
	}
	if len(oids) == 0 {
		return nil, fmt.Errorf("none of the sink's schemas, %q, has tables of events; name Segment's in `schemas`", schemas)
	}
	return oids, nil
}

// Each of these queries takes the tables' oids, and returns statements. CURRENT_USER is the sink's role
// outside the text of a statement.
const (
	withTables = `
WITH taken AS (
	SELECT oid, relname, relowner, relnamespace, relacl, relispartition FROM pg_class
	WHERE oid = ANY ($1::oid[]) OR oid IN (SELECT relid FROM unnest($1::oid[]) parent, pg_partition_tree(parent))
), foreign_tables AS (
	SELECT * FROM taken WHERE pg_get_userbyid(relowner) <> CURRENT_USER
), foreign_schemas AS (
	SELECT oid, nspname, nspowner, nspowner IN (SELECT relowner FROM foreign_tables) AS is_theirs FROM pg_namespace
	WHERE oid IN (SELECT relnamespace FROM taken) AND pg_get_userbyid(nspowner) <> CURRENT_USER
)`

	// A role cannot be granted to itself, and the one that an administrator has made may be granted already.
	// Since PostgreSQL 16 that is not enough to act as it.
	joinRolesSQL = withTables + `
SELECT format($f$DO $join$ BEGIN IF NOT (pg_has_role(%1$L, 'USAGE') AND pg_has_role(%1$L, %2$L)) THEN GRANT %1$I TO CURRENT_USER; END IF; END $join$$f$,
	rolname, CASE WHEN current_setting('server_version_num')::int < 160000 THEN 'MEMBER' ELSE 'SET' END)
FROM pg_roles
WHERE rolname = CURRENT_USER OR oid IN (SELECT relowner FROM taken UNION SELECT relowner FROM pg_class WHERE oid = ANY ($2::oid[]))
	OR oid IN (SELECT nspowner FROM foreign_schemas WHERE NOT (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')))
ORDER BY rolname`

	// Only somebody who may create schemas can give one away. Otherwise the right to make tables in it will do.
	takeSchemasSQL = withTables + `
SELECT CASE WHEN is_theirs AND has_database_privilege(nspowner, current_database(), 'CREATE')
	THEN format('ALTER SCHEMA %1$I OWNER TO %2$I; GRANT USAGE ON SCHEMA %1$I TO %3$s', nspname, CURRENT_USER, nspowner::regrole)
	ELSE format('GRANT USAGE, CREATE ON SCHEMA %I TO %I', nspname, CURRENT_USER) END
FROM foreign_schemas WHERE is_theirs OR NOT (has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE'))
ORDER BY nspname`

	// The old owner may have views and members that read the tables.
	takeTablesSQL = withTables + `
SELECT format('ALTER TABLE %1$s OWNER TO %2$I; GRANT SELECT ON %1$s TO %3$s', oid::regclass, CURRENT_USER, relowner::regrole)
FROM foreign_tables ORDER BY 1`

	// A reader is a role that an owner's new tables are granted to, or that can read all there are.
	keepReadersSQL = withTables + `
SELECT format('ALTER DEFAULT PRIVILEGES FOR ROLE %I IN SCHEMA %s GRANT SELECT ON TABLES TO %s',
	CURRENT_USER, namespace::regnamespace, coalesce(nullif(grantee, 0)::regrole::text, 'PUBLIC'))
FROM (
	SELECT relnamespace, grantee
	FROM foreign_tables JOIN pg_default_acl ON defaclrole = relowner AND defaclnamespace IN (0, relnamespace), aclexplode(defaclacl)
	WHERE defaclobjtype = 'r' AND privilege_type = 'SELECT'
	UNION
	SELECT relnamespace, grantee FROM foreign_tables t, aclexplode(coalesce(relacl, acldefault('r', relowner)))
	WHERE privilege_type = 'SELECT' AND NOT relispartition GROUP BY 1, 2
	HAVING count(DISTINCT t.oid) = (SELECT count(*) FROM foreign_tables WHERE relnamespace = t.relnamespace AND NOT relispartition)
) readers (namespace, grantee)
WHERE grantee = 0 OR pg_get_userbyid(grantee) <> CURRENT_USER ORDER BY 1`

	indexIDsSQL = withTables + `
SELECT format('CREATE INDEX ON %s (id)', oid::regclass) FROM taken
WHERE NOT relispartition AND NOT EXISTS (
	SELECT FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[0]
	WHERE indrelid = taken.oid AND attname = 'id' AND indisvalid AND indpred IS NULL
) ORDER BY 1`
)

func (db *database) takeoverOf(ctx context.Context, tables []string) (Takeover, error) {
	w, err := db.wideningOf(ctx, tables)
	if err != nil {
		return Takeover{}, err
	}
	var script strings.Builder
	script.WriteString("BEGIN;\n")
	for _, part := range []struct {
		comment string
		sql     string
		args    []any
	}{
		{"Only a member of both roles can pass on a table. You stay a member.", joinRolesSQL, []any{tables, w.views}},
		{"A column's type cannot change under a view.", dropViewsSQL, []any{w.views}},
		{"Let these columns take cents and long text. A table with an integer among them is rewritten.", widenSQL, []any{w.tables, w.columns}},
		{"Make the views again.", remakeViewsSQL, []any{w.views}},
		{"Without an index on id, each batch would read the whole table.", indexIDsSQL, []any{tables}},
		{"The sink makes tables in these schemas.", takeSchemasSQL, []any{tables}},
		{"Only an owner can add columns. The old one can still read.", takeTablesSQL, []any{tables}},
		{"Those who read the tables can read the new ones too.", keepReadersSQL, []any{tables}},
	} {
		statements, err := db.texts(ctx, part.sql, part.args...)
		if err != nil {
			return Takeover{}, err
		}
		if len(statements) > 0 {
			fmt.Fprintf(&script, "\n-- %s\n%s;\n", part.comment, strings.Join(statements, ";\n"))
		}
	}
	script.WriteString("\nCOMMIT;\n")
	return Takeover{Script: script.String(), Narrow: w.blocked}, nil
}
