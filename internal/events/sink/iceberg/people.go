package iceberg

import (
	"context"
	"errors"
	"sync"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/table"
)

var _ people.Store = (*Sink)(nil)

// Engine implements people.Database. ClickHouse can read the table too.
func (*Config) Engine() string { return "duckdb" }

// Sightings implements people.Source.
func (s *Sink) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	columns := []int{table.UserID, table.AnonymousID, table.PreviousID, table.Type, table.Timestamp}
	return s.eachRowOf(ctx, ids, columns, func(row *table.Row) error {
		sighting := people.Sighting{User: string(row[table.UserID].Bytes), Anonymous: string(row[table.AnonymousID].Bytes)}
		if string(row[table.Type].Bytes) == "alias" {
			sighting.Previous = string(row[table.PreviousID].Bytes)
		}
		if row[table.Timestamp].Valid {
			sighting.At = time.UnixMilli(row[table.Timestamp].Millis).UTC()
		}
		if sighting.User != "" {
			visit(sighting)
		}
		return nil
	})
}

// Events implements people.Store.
func (s *Sink) Events(ctx context.Context, ids []string, visit func(event.Line) error) error {
	return s.eachRowOf(ctx, ids, nil, func(row *table.Row) error { return visit(row.AppendLine(nil)) })
}

// eachRowOf visits the head's rows that have one of the ids, one at a time.
func (s *Sink) eachRowOf(ctx context.Context, ids []string, columns []int, visit func(*table.Row) error) error {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	state, err := s.table.Load(ctx)
	if errors.Is(err, catalog.ErrNoTable) {
		return nil
	}
	if err != nil {
		return err
	}
	contents, err := state.Contents(ctx)
	if err != nil {
		return err
	}
	var oneAtATime sync.Mutex
	return icetable.EachFile(ctx, contents.Data, func(ctx context.Context, f *icetable.File) error {
		deleted, err := contents.Deleted(ctx, f)
		if err != nil {
			return err
		}
		return contents.Open(ctx, f, func(rows *parquetfile.IcebergFile) error {
			return rows.Read(columns, func(position int64, row *table.Row) error {
				isWanted := wanted[string(row[table.UserID].Bytes)] || wanted[string(row[table.AnonymousID].Bytes)] || wanted[string(row[table.PreviousID].Bytes)]
				if !isWanted || deleted.Has(position) {
					return nil
				}
				oneAtATime.Lock()
				defer oneAtATime.Unlock()
				return visit(row)
			})
		})
	})
}
