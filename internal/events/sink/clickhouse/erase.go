package clickhouse

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"strings"
	"time"

	"hotpath/internal/events/sink"
)

// mutationTimeout is for rewriting every part that holds a row to be erased. If it passes, the
// server still finishes.
const mutationTimeout = 2 * time.Hour

var _ sink.Eraser = (*Sink)(nil)

// AnonymousIDs implements sink.Eraser.
func (s *Sink) AnonymousIDs(ctx context.Context, userIDs []string) (map[string][]string, error) {
	type device struct {
		User string `json:"userId"`
		ID   string `json:"device"`
	}
	sql := fmt.Sprintf("SELECT DISTINCT userId, arrayJoin([anonymousId, previousId]) AS device FROM %s WHERE %s ORDER BY device",
		s.table, isAmong("userId", userIDs))
	devices, err := query[device](ctx, &s.client, scanTimeout, sql)
	if err != nil {
		return nil, unlessTableIsAbsent(err)
	}
	found := map[string][]string{}
	for _, device := range devices {
		ids := found[device.User]
		if device.ID != "" {
			ids = append(ids, device.ID)
		}
		found[device.User] = ids
	}
	return found, nil
}

// Count implements sink.Eraser. It counts rows, repeats included.
func (s *Sink) Count(ctx context.Context, userIDs, anonymousIDs []string) (sink.Erasure, error) {
	rows, err := s.countRows(ctx, userIDs, anonymousIDs)
	return sink.Erasure{Events: rows, Remains: "replaced parts on the disk for old_parts_lifetime, detached parts, backups, and tables that views fill"}, err
}

func (s *Sink) countRows(ctx context.Context, userIDs, anonymousIDs []string) (int64, error) {
	type total struct {
		Rows int64 `json:"rows,string"`
	}
	sql := fmt.Sprintf("SELECT toString(count()) AS rows FROM %s WHERE %s", s.table, belongsTo(userIDs, anonymousIDs))
	totals, err := query[total](ctx, &s.client, scanTimeout, sql)
	if err != nil {
		return 0, unlessTableIsAbsent(err)
	}
	if len(totals) != 1 {
		return 0, fmt.Errorf("a count of %s gave %d rows; the URL must lead to ClickHouse", s.table, len(totals))
	}
	return totals[0].Rows, nil
}

// Erase implements sink.Eraser. It returns once every replica has rewritten its parts.
func (s *Sink) Erase(ctx context.Context, userIDs, anonymousIDs []string) (sink.Erasure, error) {
	found, err := s.Count(ctx, userIDs, anonymousIDs)
	if found.Events == 0 || err != nil {
		return found, err
	}
	// DELETE FROM would only hide the rows.
	sql := fmt.Sprintf("ALTER TABLE %s DELETE WHERE %s", s.table, belongsTo(userIDs, anonymousIDs))
	if err := s.client.execute(ctx, mutationTimeout, sql, url.Values{"mutations_sync": {"2"}}); err != nil {
		return sink.Erasure{}, err
	}
	left, err := s.countRows(ctx, userIDs, anonymousIDs)
	if err != nil {
		return sink.Erasure{}, err
	}
	if left > 0 {
		return sink.Erasure{}, fmt.Errorf("%s still has %d of these users' rows after the deletion; something may still be inserting them", s.table, left)
	}
	return found, nil
}

func belongsTo(userIDs, anonymousIDs []string) string {
	return fmt.Sprintf("%s OR %s OR (userId IS NULL AND (%s OR %s))", isAmong("userId", userIDs), isAmong("previousId", userIDs),
		isAmong("anonymousId", anonymousIDs), isAmong("previousId", anonymousIDs))
}

// isAmong compares hashes, since ClickHouse keeps a statement's text in its logs and in
// system.mutations. It is never NULL.
func isAmong(column string, ids []string) string {
	if len(ids) == 0 {
		return "0"
	}
	const hashSize = 16
	hashes := make([]string, len(ids))
	for i, id := range ids {
		sum := sha256.Sum256([]byte(id))
		hashes[i] = fmt.Sprintf("'%X'", sum[:hashSize])
	}
	return fmt.Sprintf("ifNull(substring(hex(SHA256(%s)), 1, %d) IN (%s), 0)", column, 2*hashSize, strings.Join(hashes, ","))
}

// unlessTableIsAbsent passes over a table that no event has made yet. An absent database stays an error.
func unlessTableIsAbsent(err error) error {
	if hasCode(err, codeUnknownTable) {
		return nil
	}
	return err
}
