package clickhouse

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"

	"hotpath/internal/events/table"
)

// A backfill is what the sink knows of a batch from an import or a replay. A second run cuts its
// batches elsewhere, so no token can stand for their events.
type backfill struct {
	// run keeps the tokens apart from an earlier run's, whose rows may have been deleted since.
	run  string
	keys []key
	// ends has the offset behind each key's row.
	ends []int
}

type key struct {
	Source    string `json:"sourceName"`
	MessageID string `json:"messageId"`
}

func newBackfill() *backfill { return &backfill{run: rand.Text()} }

func (b *backfill) add(row *table.Row, end int) {
	b.keys = append(b.keys, key{string(row[table.SourceName].Bytes), string(row[table.MessageID].Bytes)})
	b.ends = append(b.ends, end)
}

// insertAbsent inserts the pending rows whose key is not in the table.
func (s *Sink) insertAbsent(ctx context.Context) error {
	stored, err := s.storedKeys(ctx, s.backfill.keys)
	if err != nil {
		return fmt.Errorf("looking for events that are stored already: %w", err)
	}
	absent := make([]byte, 0, len(s.rows))
	start, duplicates := 0, 0
	for i, key := range s.backfill.keys {
		end := s.backfill.ends[i]
		if stored[key] {
			duplicates++
		} else {
			absent = append(absent, s.rows[start:end]...)
			stored[key] = true
		}
		start = end
	}
	if len(absent) > 0 {
		// The token covers an earlier attempt that the server is still working on.
		if err := s.insert(ctx, absent, fmt.Sprintf("%s-%x", s.backfill.run, sha256.Sum256(absent))); err != nil {
			return err
		}
	}
	s.duplicates += duplicates
	return nil
}

// Duplicates implements sink.Deduplicator. Only a backfill looks for them.
func (s *Sink) Duplicates() int { return s.duplicates }

func (s *Sink) storedKeys(ctx context.Context, keys []key) (map[key]bool, error) {
	pairs := make([]string, len(keys))
	for i, key := range keys {
		pairs[i] = "(" + Quote(key.Source) + "," + Quote(key.MessageID) + ")"
	}
	sql := fmt.Sprintf("SELECT DISTINCT sourceName, messageId FROM %s WHERE (sourceName, messageId) IN (%s)", s.table, strings.Join(pairs, ","))
	found, err := query[key](ctx, &s.client, scanTimeout, sql)
	stored := make(map[key]bool, len(keys))
	for _, key := range found {
		stored[key] = true
	}
	return stored, err
}
