package postgres

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

var _ sink.Pruner = (*Sink)(nil)

// Prune implements sink.Pruner. Each table has a transaction of its own.
func (s *Sink) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return s.prune(ctx, &c, "WITH gone AS (DELETE FROM %s WHERE %s RETURNING 1) SELECT count(*) FROM gone")
}

// CountPrunable implements sink.Pruner.
func (s *Sink) CountPrunable(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return s.prune(ctx, &c, "SELECT count(*) FROM %s WHERE %s")
}

// prune runs a statement that counts rows, for each table of events.
func (s *Sink) prune(ctx context.Context, c *sink.Conditions, format string) (sink.Erasure, error) {
	result := sink.Erasure{Rows: map[string]int64{}}
	schemas, err := s.config.Layout.PrunedSchemas(dialect, c.Sources, s.config.schemaOf)
	if err != nil {
		return result, err
	}
	counts := map[*warehouse.Table]int64{}
	done, skipped, err := s.scan(ctx, func(t *warehouse.Table) error {
		if t.IsProfile() || !slices.Contains(schemas, t.Schema) {
			return nil
		}
		var rows int64
		condition, args := prunableSQL(t, c)
		err := s.db.queryRow(ctx, fmt.Sprintf(format, t, condition), args, &rows)
		counts[t] = rows
		return err
	})
	others := map[string]bool{}
	for _, t := range done {
		if len(c.Sources) == 0 && !slices.Contains(schemas, t.Schema) {
			others["the schema "+quoted(t.Schema)+", unless --source or `schemas` names its source"] = true
		}
		result.Rows[t.String()] = counts[t]
		if warehouse.IsFixed(t.Name) {
			result.Events += counts[t]
		}
	}
	result.Skipped = append(skipped, slices.Sorted(maps.Keys(others))...)
	return result, cmp.Or(err, s.config.Layout.CheckUnpruned(len(others)))
}

func prunableSQL(t *warehouse.Table, c *sink.Conditions) (condition string, args []any) {
	conditions := []string{"true"}
	add := func(format, subject string, value any) {
		args = append(args, value)
		conditions = append(conditions, fmt.Sprintf(format, subject, len(args)))
	}
	if !c.Since.IsZero() {
		add("%s >= $%d::timestamptz", timeSQL(t, "received_at"), c.Since)
	}
	if !c.Until.IsZero() {
		add("%s < $%d::timestamptz", timeSQL(t, "received_at"), c.Until)
	}
	if len(c.Events) > 0 { // No table has columns for both keys.
		add("%s = ANY ($%d::text[])", fmt.Sprintf("coalesce(%s, %s)", idSQL(t, "event"), idSQL(t, "name")), asStored(c.Events))
	}
	return strings.Join(conditions, " AND "), args
}
