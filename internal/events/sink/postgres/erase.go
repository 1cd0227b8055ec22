package postgres

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

// scanTimeout is how long reading through one table may take. No index leads to a user's rows.
const scanTimeout = time.Hour

var _ sink.Eraser = (*Sink)(nil)

// Erase implements sink.Eraser. Each table has a transaction of its own. After an error, the result has
// the tables that are done.
func (s *Sink) Erase(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	return s.match(ctx, selection, "DELETE FROM %s WHERE %s RETURNING tableoid, ctid")
}

// Count implements sink.Eraser.
func (s *Sink) Count(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	return s.match(ctx, selection, "SELECT tableoid, ctid FROM %s WHERE %s")
}

// match runs a statement that returns the places of rows, for each table and condition.
func (s *Sink) match(ctx context.Context, selection sink.Selection, format string) (sink.Erasure, error) {
	erasure := sink.Erasure{Rows: map[string]int64{}, Remains: "deleted rows on the disk until a VACUUM, the WAL, backups and the server's log"}
	selection.Users, selection.Anonymous, selection.Shared = asStored(selection.Users), asStored(selection.Anonymous), asStored(selection.Shared)
	counts := map[*warehouse.Table]int64{}
	done, skipped, err := s.scan(ctx, func(t *warehouse.Table) (err error) {
		counts[t], err = s.countMatches(ctx, t, &selection, format)
		if err == nil && warehouse.IsFixed(t.Name) && !erasure.HasHashedUsers {
			sql := fmt.Sprintf("SELECT EXISTS (SELECT FROM %s WHERE octet_length(%s) = 64 AND %[2]s ~ '^[0-9a-f]+$')", t, idSQL(t, "userId"))
			err = s.db.queryRow(ctx, sql, nil, &erasure.HasHashedUsers)
		}
		return err
	})
	erasure.Skipped = skipped
	for _, t := range done {
		erasure.Rows[t.String()] = counts[t]
		if warehouse.IsFixed(t.Name) && !t.IsProfile() {
			erasure.Events += counts[t]
		}
	}
	if err == nil {
		erasure.OtherWriters, err = s.otherHosts(ctx)
	}
	return erasure, err
}

// countMatches gives each condition a statement of its own, in which it is a join. Under an OR, a long
// list of ids would be read through for every row.
func (s *Sink) countMatches(ctx context.Context, t *warehouse.Table, selection *sink.Selection, format string) (rows int64, err error) {
	conditions, args := conditionsFor(t, selection)
	if t.Name == warehouse.AccountsTable && t.IsProfile() {
		conditions, args, err = s.accountConditions(ctx, t, selection)
	}
	if len(conditions) == 0 {
		return 0, err
	}
	var statements, results []string
	for i, condition := range conditions {
		statements = append(statements, fmt.Sprintf("matched%d AS (%s)", i, fmt.Sprintf(format, t, condition)))
		results = append(results, fmt.Sprintf("TABLE matched%d", i))
	}
	sql := fmt.Sprintf("WITH %s SELECT count(*) FROM (%s) matched", strings.Join(statements, ", "), strings.Join(results, " UNION "))
	err = s.db.queryRow(ctx, sql, args, &rows)
	return rows, err
}

// conditionsFor returns those of which a selected row meets at least one, with their parameters.
func conditionsFor(t *warehouse.Table, s *sink.Selection) (conditions []string, args []any) {
	parameter := func(value any) string {
		args = append(args, value)
		return fmt.Sprint("$", len(args))
	}
	// add puts the ids against each of the columns that the table has.
	add := func(ids []string, keys [2]string, condition func(id, list string) string) {
		list := sync.OnceValue(func() string { return "(SELECT unnest(" + parameter(ids) + "::text[]))" })
		for _, key := range keys {
			if id := idSQL(t, key); len(ids) > 0 && id != idSQL(t, "") {
				conditions = append(conditions, condition(id, list()))
			}
		}
	}
	isOnDevice := func(id, list string) string {
		placeholders := []string{}
		for _, placeholder := range s.Placeholders {
			placeholders = append(placeholders, strings.ToLower(warehouse.StoredText(placeholder)))
		}
		return fmt.Sprintf(`(coalesce(btrim(%[1]s, '0-'), '') = '' OR lower(%[1]s) = ANY (%[2]s::text[]))
			AND CASE WHEN octet_length(%[3]s) > %[4]d THEN '%[5]s' || encode(sha256(convert_to(%[3]s, 'UTF8')), 'hex') ELSE %[3]s END IN %[6]s`,
			idSQL(t, "userId"), parameter(placeholders), id, erased.MaxDeviceID, erased.ShortPrefix, list)
	}
	deviceKeys := [2]string{"anonymousId", "previousId"}
	add(s.Users, [2]string{"userId", "previousId"}, func(id, list string) string { return id + " IN " + list })
	add(s.Anonymous, deviceKeys, isOnDevice)
	add(s.Shared, deviceKeys, func(id, list string) string {
		return fmt.Sprintf("%s AND coalesce(%s, '-infinity') < %s::timestamptz", isOnDevice(id, list), timeSQL(t, "received_at"), parameter(s.SharedBefore))
	})
	return conditions, args
}

// otherHosts goes by the role's sessions, so behind a pooler it sees none.
func (s *Sink) otherHosts(ctx context.Context) (hosts []string, err error) {
	const sql = `
SELECT DISTINCT host(client_addr) FROM pg_stat_activity
WHERE datname = current_database() AND application_name = current_setting('application_name') AND client_addr <> inet_client_addr() ORDER BY 1`
	var host string
	err = s.db.query(ctx, sql, nil, []any{&host}, func() error {
		hosts = append(hosts, "the host "+host)
		return nil
	})
	return hosts, err
}

// idSQL is the expression for one of a row's ids, by its key in the event. An id that is too long for an
// inherited column is in _extra.
func idSQL(t *warehouse.Table, key string) string {
	if t.Name == warehouse.UsersTable && key == "userId" {
		return profileIDSQL(t, key)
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
		// The first makes an error of a policy that would hide rows. The second keeps stale statistics from
		// costing rows times ids, and the third keeps the planner from compiling for that reason.
		if err := s.db.exec(ctx, "SET LOCAL row_security = off; SET LOCAL enable_nestloop = off; SET LOCAL jit = off"); err != nil {
			return err
		}
		return visit(t)
	})
}

// writtenSchemas finds, beside the schemas in the settings, those of sources that have since been removed
// or mapped elsewhere. In each, the role owns a fixed table with Hotpath's _extra, or else owns the schema,
// which has one of Segment's.
func (s *Sink) writtenSchemas(ctx context.Context) ([]string, error) {
	const sql = `
SELECT n.nspname FROM pg_attribute a JOIN pg_class c ON c.oid = a.attrelid JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE c.relname = ANY ($1::name[]) AND c.relkind IN ('r', 'p') AND (
	a.attname = '_extra' AND a.atttypid = 'jsonb'::regtype AND pg_has_role(c.relowner, 'USAGE')
	OR a.attname = 'received_at' AND pg_get_userbyid(n.nspowner) = current_user)`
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
