package clickhouse

import (
	"context"
	"fmt"
	"net/url"
	"strings"
	"time"

	"hotpath/internal/events/sink"
)

var _ sink.Pruner = (*Sink)(nil)

// CountPrunable implements sink.Pruner. It counts rows, repeats and masked ones included.
func (s *Sink) CountPrunable(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	table, err := s.readLayout(ctx)
	if err != nil {
		return sink.Erasure{}, err
	}
	return s.countRows(ctx, table, isPrunable(&c))
}

// Prune implements sink.Pruner. It drops whole months, and has the server rewrite the other parts.
func (s *Sink) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	table, err := s.readLayout(ctx)
	if err != nil {
		return sink.Erasure{}, err
	}
	condition := isPrunable(&c)
	found, err := s.countRows(ctx, table, condition)
	if found.Events == 0 || err != nil {
		return found, err
	}
	if err := s.dropMonths(ctx, table, &c); err != nil {
		return sink.Erasure{}, err
	}
	if rest, err := s.delete(ctx, table, condition, s.countRows); err != nil {
		return rest, err
	}
	return found, nil
}

func (s *Sink) countRows(ctx context.Context, table layout, condition string) (sink.Erasure, error) {
	return s.total(ctx, table, fmt.Sprintf("SELECT toString(count()) AS rows FROM %s WHERE %s", s.table, condition))
}

// dropMonths drops each partition that can hold only events which meet the conditions.
func (s *Sink) dropMonths(ctx context.Context, table layout, c *sink.Conditions) error {
	if !c.IsOnlyPeriod() || !strings.Contains(table.Engine, " PARTITION BY toYYYYMM(receivedAt) ") {
		return nil
	}
	type partition struct {
		ID string `json:"id"`
	}
	sql := fmt.Sprintf("SELECT DISTINCT _partition_id AS id FROM %s WHERE timezoneOf(receivedAt) = 'UTC' AND %s", s.table, isPrunable(c))
	partitions, err := query[partition](ctx, &s.client, scanTimeout, sql)
	if err != nil {
		return err
	}
	for _, p := range partitions {
		month, err := time.Parse("200601", p.ID)
		if err != nil || !c.Covers(month, month.AddDate(0, 1, 0).Add(-time.Millisecond)) {
			continue
		}
		// The server may refuse, as for a large partition. The deletion that follows then takes its rows.
		_ = s.client.execute(ctx, mutationTimeout, fmt.Sprintf("ALTER TABLE %s DROP PARTITION ID %s", s.table, Quote(p.ID)), url.Values{"alter_sync": {"2"}})
	}
	return ctx.Err()
}

// isPrunable is never NULL.
func isPrunable(c *sink.Conditions) string {
	at := func(t time.Time) string {
		return fmt.Sprintf("fromUnixTimestamp64Milli(toInt64(%d), 'UTC')", t.UnixMilli())
	}
	list := func(texts []string) string {
		quoted := make([]string, len(texts))
		for i, text := range texts {
			quoted[i] = Quote(text)
		}
		return strings.Join(quoted, ",")
	}
	conditions := []string{"1"}
	if !c.Since.IsZero() {
		conditions = append(conditions, "receivedAt >= "+at(c.Since))
	}
	if !c.Until.IsZero() {
		conditions = append(conditions, "receivedAt < "+at(c.Until))
	}
	if len(c.Sources) > 0 {
		conditions = append(conditions, "sourceName IN ("+list(c.Sources)+")")
	}
	if len(c.Events) > 0 {
		conditions = append(conditions, fmt.Sprintf("ifNull((type = 'track' AND event IN (%s)) OR (type IN ('page', 'screen') AND name IN (%[1]s)), 0)", list(c.Events)))
	}
	return strings.Join(conditions, " AND ")
}
