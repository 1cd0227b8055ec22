package clickhouse

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink"
)

// mutationTimeout is for rewriting every part that holds a row to be erased. If it passes, the
// server still finishes.
const mutationTimeout = 2 * time.Hour

var _ sink.Eraser = (*Sink)(nil)

// A layout is what an erasure needs to know of the table.
type layout struct {
	// Engine has its arguments.
	Engine string `json:"engine"`
	// HasMasks is false for a server from before lightweight deletes.
	HasMasks bool `json:"masks"`
}

// withMasked makes a query see the rows that a DELETE FROM has only hidden.
func (l layout) withMasked() url.Values {
	settings := latest()
	if l.HasMasks {
		settings.Set("apply_deleted_mask", "0")
	}
	return settings
}

// readLayout gives the zero layout if no event has made the table yet.
func (s *Sink) readLayout(ctx context.Context) (layout, error) {
	sql := fmt.Sprintf(`SELECT engine_full AS engine, toBool((SELECT count() FROM system.settings WHERE name = 'apply_deleted_mask') > 0) AS masks
		FROM system.tables WHERE database = %s AND name = %s`, Quote(s.database), Quote(tableName))
	found, err := query[layout](ctx, &s.client, s.timeout, sql)
	if len(found) == 0 {
		return layout{}, err
	}
	return found[0], nil
}

// Count implements sink.Eraser. It counts rows, repeats and masked ones included.
func (s *Sink) Count(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	table, err := s.readLayout(ctx)
	if err != nil {
		return sink.Erasure{}, err
	}
	return s.count(ctx, table, isSelected(&selection))
}

func (s *Sink) count(ctx context.Context, table layout, condition string) (sink.Erasure, error) {
	return s.total(ctx, table, fmt.Sprintf("SELECT toString(countIf(%s)) AS rows, toString(countIf(match(ifNull(userId, ''), '^[0-9a-f]{64}$'))) AS hashed FROM %s", condition, s.table))
}

// total runs a query that counts rows, and may count hashed userIds.
func (s *Sink) total(ctx context.Context, table layout, sql string) (sink.Erasure, error) {
	type total struct {
		Rows   int64 `json:"rows,string"`
		Hashed int64 `json:"hashed,string"`
	}
	found := sink.Erasure{Remains: "replaced parts on the disk for old_parts_lifetime, detached parts, backups, and tables that views fill"}
	totals, err := queryWith[total](ctx, &s.client, scanTimeout, sql, table.withMasked())
	if err != nil {
		return found, unlessTableIsAbsent(err)
	}
	if len(totals) != 1 {
		return found, fmt.Errorf("a count of %s gave %d rows; the URL must lead to ClickHouse", s.table, len(totals))
	}
	found.Events, found.HasHashedUsers = totals[0].Rows, totals[0].Hashed > 0
	return found, nil
}

// distributed finds the cluster, the database and the table in such an engine's arguments.
var distributed = regexp.MustCompile(`^Distributed\(('(?:[^'\\]|\\.)*'), '([^']*)', '([^']*)'`)

// Erase implements sink.Eraser. It returns once every replica has rewritten its parts.
func (s *Sink) Erase(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	table, err := s.readLayout(ctx)
	if err != nil {
		return sink.Erasure{}, err
	}
	return s.delete(ctx, table, isSelected(&selection), s.count)
}

// delete returns what count found before, once it finds nothing.
func (s *Sink) delete(ctx context.Context, table layout, condition string, count func(context.Context, layout, string) (sink.Erasure, error)) (sink.Erasure, error) {
	found, err := count(ctx, table, condition)
	if found.Events == 0 || err != nil {
		return found, err
	}
	// DELETE FROM would only hide the rows, and a mutation passes over a part in which they are all hidden.
	mutations := []string{"DELETE WHERE " + condition}
	if table.HasMasks {
		mutations = append(mutations, "APPLY DELETED MASK")
	}
	if local := distributed.FindStringSubmatch(table.Engine); local != nil {
		alter := fmt.Sprintf("ALTER TABLE %s.%s ON CLUSTER %s ", quoteName(cmp.Or(local[2], s.database)), quoteName(local[3]), local[1])
		return sink.Erasure{Statement: alter + strings.Join(mutations, "; "+alter)},
			fmt.Errorf("%s is a Distributed table, which takes no deletion; run the statement that is printed, and then this again", s.table)
	}
	left := found
	for _, mutation := range mutations {
		err = s.client.execute(ctx, mutationTimeout, "ALTER TABLE "+s.table+" "+mutation, url.Values{"mutations_sync": {"2"}})
		if err == nil {
			left, err = count(ctx, table, condition)
		}
		if err != nil {
			return sink.Erasure{}, err
		}
		if left.Events == 0 {
			return found, nil
		}
	}
	return sink.Erasure{}, fmt.Errorf("%s still has %d of the rows after the deletion; something may still be inserting them", s.table, left.Events)
}

// isSelected is never NULL.
func isSelected(s *sink.Selection) string {
	isOnDevice := func(devices []string) string {
		var hashes []string
		for _, device := range devices {
			if erased.IsShort(device) {
				hashes = append(hashes, device[len(erased.ShortPrefix):])
			}
			hashes = append(hashes, hashOf(device))
		}
		return hasHash("anonymousId", hashes) + " OR " + hasHash("previousId", hashes)
	}
	placeholders := []string{"''"}
	for _, placeholder := range s.Placeholders {
		placeholders = append(placeholders, Quote(strings.ToLower(placeholder)))
	}
	hasNoUser := fmt.Sprintf("NOT match(ifNull(userId, ''), '[^0-]') OR lowerUTF8(ifNull(userId, '')) IN (%s)", strings.Join(placeholders, ","))
	return fmt.Sprintf("%s OR %s OR ((%s) AND (%s OR ((%s) AND toUnixTimestamp64Milli(receivedAt) < %d)))", isAmong("userId", s.Users), isAmong("previousId", s.Users),
		hasNoUser, isOnDevice(s.Anonymous), isOnDevice(s.Shared), s.SharedBefore.UnixMilli())
}

// isAmong compares hashes, since ClickHouse keeps a statement's text in its logs and in
// system.mutations. It is never NULL.
func isAmong(column string, ids []string) string {
	hashes := make([]string, len(ids))
	for i, id := range ids {
		hashes[i] = hashOf(id)
	}
	return hasHash(column, hashes)
}

func hashOf(id string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(id))) }

// hasHash takes SHA-256s in hex, and compares the first half of each.
func hasHash(column string, hashes []string) string {
	if len(hashes) == 0 {
		return "0"
	}
	const digits = 32
	halves := make([]string, len(hashes))
	for i, hash := range hashes {
		halves[i] = Quote(strings.ToUpper(hash[:min(len(hash), digits)]))
	}
	return fmt.Sprintf("ifNull(substring(hex(SHA256(%s)), 1, %d) IN (%s), 0)", column, digits, strings.Join(halves, ","))
}

// unlessTableIsAbsent passes over a table that no event has made yet. An absent database stays an error.
func unlessTableIsAbsent(err error) error {
	if hasCode(err, codeUnknownTable) {
		return nil
	}
	return err
}
