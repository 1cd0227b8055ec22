package bigquery

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

var (
	_ people.Viewer   = (*Sink)(nil)
	_ people.Profiler = (*Sink)(nil)
)

// A search asks tables about some ids.
type search struct {
	tables func(*table) bool
	// sql is a table's query, which has some of the ids as @ids.
	sql func(*table) string
	// columns is a rest.Query's.
	columns int
	// visit gets one call at a time.
	visit func(*table, rest.Row) error
}

func (s *Sink) search(ctx context.Context, found survey, ids []string, q search) error {
	var mu sync.Mutex
	for _, chunk := range inChunks(ids) {
		err := found.each(ctx, q.tables, func(ctx context.Context, t *table) error {
			query := t.query(q.sql(t), map[string]any{"ids": chunk})
			query.Columns = q.columns
			return s.client.Query(ctx, query, func(r rest.Row) error {
				mu.Lock()
				defer mu.Unlock()
				return q.visit(t, r)
			})
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// namedSQL chooses the rows that have one of @ids.
func (t *table) namedSQL() string {
	return t.where(cmp.Or(t.amongSQL("ids", nil, "userId", "anonymousId", "previousId"), "FALSE"))
}

// Sightings implements people.Source. Every event is in a fixed table, so the hundreds of others are spared.
func (s *Sink) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	found, err := s.surveyWritten(ctx, warehouse.IsFixed)
	if err != nil {
		return err
	}
	given := make(map[string]string, len(ids))
	for _, id := range ids {
		given[warehouse.StoredText(id)] = id
	}
	asGiven := func(id string) string { return cmp.Or(given[id], id) }
	return s.search(ctx, found, ids, search{
		tables:  hasEvents,
		columns: 4,
		sql: func(t *table) string {
			const format = "SELECT _user, _device, _previous, COALESCE(UNIX_MICROS(MIN(_time)), 0) " +
				"FROM (SELECT %s AS _user, %s AS _device, %s AS _previous, %s AS _time FROM %s) WHERE _user IS NOT NULL GROUP BY 1, 2, 3"
			return fmt.Sprintf(format, t.idSQL("userId"), t.idSQL("anonymousId"), t.idSQL("previousId"), t.timestampSQL(), t.namedSQL())
		},
		visit: func(_ *table, r rest.Row) error {
			micros, err := strconv.ParseInt(r[3], 10, 64)
			if err == nil {
				visit(people.Sighting{User: asGiven(r[0]), Anonymous: asGiven(r[1]), Previous: asGiven(r[2]), At: time.UnixMicro(micros)})
			}
			return err
		},
	})
}

// Events implements people.Store. A track's row in tracks comes last, since that in its own table has more.
func (s *Sink) Events(ctx context.Context, ids []string, visit func(event.Line) error) error {
	found, err := s.surveyWritten(ctx, anyTable)
	for _, ofTracks := range []bool{false, true} {
		if err != nil {
			break
		}
		err = s.search(ctx, found, ids, search{
			tables: func(t *table) bool { return hasEvents(t) && (t.Name == "tracks") == ofTracks },
			sql:    func(t *table) string { return fmt.Sprintf("SELECT TO_JSON_STRING(%s) FROM %s", rowAlias, t.namedSQL()) },
			visit: func(t *table, r rest.Row) error {
				row := valuesOf(r[0])
				if extra := row[warehouse.ExtraColumn].Str; gjson.Valid(extra) {
					row[warehouse.ExtraColumn] = gjson.Parse(extra)
				}
				line, err := t.EventOf(s.config.Layout.SourceOf(dialect, t.Schema), string(row.object()))
				if err != nil {
					return err
				}
				return visit(line)
			},
		})
	}
	return err
}

// ClearedTraits implements people.Profiler. In users, such a trait has a time, and no value in its column or in _extra.
func (s *Sink) ClearedTraits(ctx context.Context, users []string) (map[string]time.Time, error) {
	found, err := s.surveyWritten(ctx, func(name string) bool { return name == warehouse.UsersTable })
	if err != nil {
		return nil, err
	}
	cleared := map[string]time.Time{}
	return cleared, s.search(ctx, found, users, search{
		tables: func(t *table) bool { return t.Columns[warehouse.TimesColumn] != nil },
		sql: func(t *table) string {
			return fmt.Sprintf("SELECT TO_JSON_STRING(%s) FROM %s %s", rowAlias, t.namedSQL(), latestSQL)
		},
		visit: func(t *table, r rest.Row) error {
			row := valuesOf(r[0])
			inExtra := gjson.Get(row[warehouse.ExtraColumn].Str, "traits").Map()
			for trait, millis := range gjson.Get(row[warehouse.TimesColumn].Str, "times").ForEach {
				hasValue := row[trait.Str].Exists() || inExtra[trait.Str].Exists()
				if at := time.UnixMilli(millis.Int()); t.Columns[trait.Str] != nil && !hasValue && at.After(cleared[trait.Str]) {
					cleared[trait.Str] = at
				}
			}
			return nil
		},
	})
}
