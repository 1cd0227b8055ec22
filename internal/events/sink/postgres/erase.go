package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

// scanTimeout is how long reading through one table may take. No index leads to a user's rows.
const scanTimeout = time.Hour

var _ sink.Eraser = (*Sink)(nil)

// AnonymousIDs implements sink.Eraser.
func (s *Sink) AnonymousIDs(ctx context.Context, userIDs []string) (map[string][]string, error) {
	stored := asStored(userIDs)
	given := make(map[string]string, len(userIDs))
	for i, id := range userIDs {
		given[stored[i]] = id
	}
	found := map[string][]string{}
	_, _, err := s.scan(ctx, func(t *warehouse.Table) error {
		if t.Name == warehouse.UsersTable {
			return nil
		}
		sql := fmt.Sprintf("SELECT DISTINCT %[4]s, coalesce(other, '') FROM %[1]s, unnest(ARRAY[%[2]s, %[3]s]) other WHERE %[4]s IN (SELECT unnest($1::text[]))",
			t, idSQL(t, "anonymousId"), idSQL(t, "previousId"), idSQL(t, "userId"))
		var user, id string
		return s.db.query(ctx, sql, []any{stored}, []any{&user, &id}, func() error {
			found[given[user]] = append(found[given[user]], id)
			return nil
		})
	})
	for user, ids := range found {
		slices.Sort(ids)
		found[user] = slices.DeleteFunc(slices.Compact(ids), func(id string) bool { return id == "" })
	}
	return found, err
}

// Erase deletes the rows of these users, and the rows that have no user under these anonymousIds. Each
// table has a transaction of its own. After an error, the result has the tables that are done.
func (s *Sink) Erase(ctx context.Context, userIDs, anonymousIDs []string) (sink.Erasure, error) {
	return s.match(ctx, "WITH deleted AS (DELETE FROM %s WHERE %s RETURNING 1) SELECT count(*) FROM deleted", userIDs, anonymousIDs)
}

// Count returns what Erase would, and deletes nothing.
func (s *Sink) Count(ctx context.Context, userIDs, anonymousIDs []string) (sink.Erasure, error) {
	return s.match(ctx, "SELECT count(*) FROM %s WHERE %s", userIDs, anonymousIDs)
}

// match runs a statement that counts rows on each table. format takes the table and the condition.
func (s *Sink) match(ctx context.Context, format string, userIDs, anonymousIDs []string) (sink.Erasure, error) {
	args := []any{asStored(userIDs), asStored(anonymousIDs)}
	counts := map[*warehouse.Table]int64{}
	done, skipped, err := s.scan(ctx, func(t *warehouse.Table) error {
		var count int64
		err := s.db.queryRow(ctx, fmt.Sprintf(format, t, erasedSQL(t)), args, &count)
		counts[t] = count
		return err
	})
	erasure := sink.Erasure{Rows: map[string]int64{}, Skipped: skipped}
	erasure.Remains = "deleted rows on the disk until a VACUUM, the WAL, backups and the server's log"
	for _, t := range done {
		erasure.Rows[t.String()] = counts[t]
		if warehouse.IsFixed(t.Name) && t.Name != warehouse.UsersTable {
			erasure.Events += counts[t]
		}
	}
	return erasure, err
}

// erasedSQL is the condition for the rows of the users in $1 and the anonymous ids in $2.
func erasedSQL(t *warehouse.Table) string {
	return fmt.Sprintf(`%[1]s IN (SELECT unnest($1::text[])) OR %[3]s IN (SELECT unnest($1::text[]))
		OR %[1]s IS NULL AND (%[2]s IN (SELECT unnest($2::text[])) OR %[3]s IN (SELECT unnest($2::text[])))`,
		idSQL(t, "userId"), idSQL(t, "anonymousId"), idSQL(t, "previousId"))
}

// idSQL is the expression for one of a row's ids, by its key in the event. An id that is too long for an
// inherited column is in _extra.
func idSQL(t *warehouse.Table, key string) string {
	if t.Name == warehouse.UsersTable && key == "userId" {
		return "id"
	}
	places := []string{"NULL::text"}
	column := t.ColumnOf(key)
	if t.Columns[column] != nil {
		places = append(places, fmt.Sprintf("nullif(%s::text, '')", quoted(column)))
	}
	if column != "" && t.Columns[warehouse.ExtraColumn] != nil {
		places = append(places, fmt.Sprintf("CASE jsonb_typeof(_extra -> '%[1]s') WHEN 'string' THEN nullif(_extra ->> '%[1]s', '') END", key))
	}
	return "coalesce(" + strings.Join(places, ", ") + ")"
}

func asStored(ids []string) []string {
	stored := make([]string, len(ids))
	for i, id := range ids {
		stored[i] = warehouse.StoredText(id)
	}
	return stored
}

// scan calls visit for each of Segment's tables in each schema that the sink writes or has written.
func (s *Sink) scan(ctx context.Context, visit func(*warehouse.Table) error) (done []*warehouse.Table, skipped []string, err error) {
	if err := s.db.connect(ctx); err != nil {
		return done, skipped, err
	}
	schemas, err := s.writtenSchemas(ctx)
	if err != nil {
		return done, skipped, err
	}
	for _, schema := range schemas {
		tables, err := s.db.Describe(ctx, schema)
		if err != nil {
			return done, skipped, err
		}
		delete(tables, listTable)
		for _, name := range slices.Sorted(maps.Keys(tables)) {
			t := tables[name]
			if t.CheckShape() != nil {
				skipped = append(skipped, t.String())
				continue
			}
			if err := s.scanTable(ctx, t, visit); err != nil {
				return done, skipped, fmt.Errorf("cannot go through %s: %w", t, err)
			}
			done = append(done, t)
		}
	}
	return done, skipped, nil
}

func (s *Sink) scanTable(ctx context.Context, t *warehouse.Table, visit func(*warehouse.Table) error) error {
	s.db.timeout = scanTimeout
	defer func() { s.db.timeout = s.config.Wait.Timeout }()
	return s.db.transact(ctx, func() error {
		// With this, a policy that would hide rows is an error.
		if err := s.db.exec(ctx, "SET LOCAL row_security = off"); err != nil {
			return err
		}
		return visit(t)
	})
}

// writtenSchemas finds, beside the schemas in the settings, those of sources that have since been removed
// or mapped elsewhere. In each, the role owns a fixed table with Hotpath's _extra.
func (s *Sink) writtenSchemas(ctx context.Context) ([]string, error) {
	const sql = `
SELECT n.nspname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE a.attname = '_extra' AND a.atttypid = 'jsonb'::regtype
	AND c.relname = ANY ($1::name[]) AND c.relkind IN ('r', 'p') AND pg_has_role(c.relowner, 'USAGE')`
	schemas, err := s.config.schemas()
	if err != nil {
		return nil, err
	}
	var schema string
	err = s.db.query(ctx, sql, []any{warehouse.FixedTables}, []any{&schema}, func() error {
		schemas = append(schemas, schema)
		return nil
	})
	slices.Sort(schemas)
	return slices.Compact(schemas), err
}
