package postgres

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/warehouse"
)

var (
	_ people.Viewer   = (*Sink)(nil)
	_ people.Profiler = (*Sink)(nil)
)

// Sightings implements people.Source.
func (s *Sink) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	stored := asStored(ids)
	given := make(map[string]string, len(ids))
	for i, id := range ids {
		given[stored[i]] = id
	}
	asGiven := func(id string) string { return cmp.Or(given[id], id) }
	_, _, err := s.scan(ctx, func(t *warehouse.Table) error {
		if t.IsProfile() {
			return nil
		}
		// Each of these is a join that is hashed however long the list is, which IN under an OR is not.
		seen := fmt.Sprintf("SELECT %s AS who, %s AS device, %s AS previous, %s AS at FROM %s",
			idSQL(t, "userId"), idSQL(t, "anonymousId"), idSQL(t, "previousId"), timestampSQL(t), t)
		var joins []string
		for _, id := range []string{"who", "device", "previous"} {
			joins = append(joins, fmt.Sprintf("SELECT * FROM (%s) seen WHERE who IS NOT NULL AND %s IN (SELECT unnest($1::text[]))", seen, id))
		}
		sql := fmt.Sprintf("SELECT who, coalesce(device, ''), coalesce(previous, ''), coalesce(min(at), to_timestamp(0)) FROM (%s) named GROUP BY 1, 2, 3",
			strings.Join(joins, " UNION ALL "))
		var user, device, previous string
		var at time.Time
		return s.db.query(ctx, sql, []any{stored}, []any{&user, &device, &previous, &at}, func() error {
			visit(people.Sighting{User: asGiven(user), Anonymous: asGiven(device), Previous: asGiven(previous), At: at})
			return nil
		})
	})
	return err
}

// Events implements people.Store. A track's row in tracks comes last, since that in its own table has more.
func (s *Sink) Events(ctx context.Context, ids []string, visit func(event.Line) error) error {
	for _, ofTracks := range []bool{false, true} {
		_, _, err := s.scan(ctx, func(t *warehouse.Table) error {
			if t.IsProfile() || (t.Name == "tracks") != ofTracks {
				return nil
			}
			if err := s.db.exec(ctx, "SET LOCAL timezone = 'UTC'"); err != nil {
				return err
			}
			sql := fmt.Sprintf(`SELECT to_json("the row")::text FROM %s "the row" WHERE %s = ANY ($1::text[]) OR %s = ANY ($1::text[]) OR %s = ANY ($1::text[])`,
				t, idSQL(t, "userId"), idSQL(t, "anonymousId"), idSQL(t, "previousId"))
			source := s.config.sourceOf(t.Schema)
			var row string
			return s.db.query(ctx, sql, []any{asStored(ids)}, []any{&row}, func() error {
				line, err := t.EventOf(source, row)
				if err != nil {
					return err
				}
				return visit(line)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// ClearedTraits implements people.Profiler. In users, such a trait has a time, and no value in its column or in _extra.
func (s *Sink) ClearedTraits(ctx context.Context, users []string) (map[string]time.Time, error) {
	cleared := map[string]time.Time{}
	_, _, err := s.scan(ctx, func(t *warehouse.Table) error {
		if t.Name != warehouse.UsersTable {
			return nil
		}
		sql := fmt.Sprintf(`SELECT trait, millis::bigint
			FROM (SELECT to_jsonb("the row") AS profile FROM %s "the row" WHERE %s = ANY ($1::text[])) profiles,
				jsonb_each_text(profile -> '_trait_times' -> 'times') times (trait, millis)
			WHERE profile -> trait = 'null' AND profile -> '_extra' -> 'traits' -> trait IS NULL`, t, idSQL(t, "userId"))
		var trait string
		var millis int64
		return s.db.query(ctx, sql, []any{asStored(users)}, []any{&trait, &millis}, func() error {
			if at := time.UnixMilli(millis); at.After(cleared[trait]) {
				cleared[trait] = at
			}
			return nil
		})
	})
	return cleared, err
}

// timestampSQL is the expression for a row's timestamp, which an inherited table may lack, or have without a zone.
func timestampSQL(t *warehouse.Table) string {
	return fmt.Sprintf("coalesce(%s, %s)", timeSQL(t, "timestamp"), timeSQL(t, "received_at"))
}

func timeSQL(t *warehouse.Table, name string) string {
	column := t.Columns[name]
	switch {
	case column == nil || column.Type.Kind != warehouse.Time:
		return "NULL::timestamptz"
	case strings.HasSuffix(column.Type.Name, "without time zone"):
		return quoted(name) + " AT TIME ZONE 'UTC'"
	}
	return quoted(name) + "::timestamptz"
}
