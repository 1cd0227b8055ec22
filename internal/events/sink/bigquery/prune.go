package bigquery

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"hotpath/internal/events/sink"
)

var _ sink.Pruner = (*Sink)(nil)

// Prune implements sink.Pruner. Each table has a statement of its own.
func (s *Sink) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return s.prune(ctx, s.newDeletion(false), &c)
}

// CountPrunable implements sink.Pruner.
func (s *Sink) CountPrunable(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return s.prune(ctx, s.newDeletion(true), &c)
}

func (s *Sink) prune(ctx context.Context, d *deletion, c *sink.Conditions) (sink.Erasure, error) {
	datasets, skipped, err := s.prunedDatasets(ctx, c.Sources)
	if err != nil {
		return d.result, err
	}
	found, err := s.survey(ctx, datasets, anyTable)
	if err != nil {
		return d.result, err
	}
	d.result.Skipped = slices.Concat(found.skipped, skipped)
	err = found.each(ctx, hasEvents, func(ctx context.Context, t *table) error {
		condition, parameters := prunableSQL(t, c)
		return d.run(ctx, t, condition, parameters)
	})
	return d.result, cmp.Or(err, s.config.Layout.CheckUnpruned(len(skipped)))
}

// prunedDatasets also names those that Hotpath has loaded and that are passed over, unless sources are given.
func (s *Sink) prunedDatasets(ctx context.Context, sources []string) (datasets, skipped []string, err error) {
	datasets, err = s.config.Layout.PrunedSchemas(dialect, sources, func(source string) (string, error) { return s.config.datasetOf(source), nil })
	if err != nil || len(sources) > 0 {
		return datasets, nil, err
	}
	_, others, err := s.datasets(ctx)
	for _, name := range others {
		if !slices.Contains(datasets, name) {
			skipped = append(skipped, "the dataset "+quoted(name)+", unless --source or `schemas` names its source")
		}
	}
	return datasets, skipped, err
}

func prunableSQL(t *table, c *sink.Conditions) (condition string, parameters map[string]any) {
	conditions, parameters := []string{"TRUE"}, map[string]any{}
	if !c.Since.IsZero() {
		conditions, parameters["since"] = append(conditions, t.timeSQL("received_at")+" >= @since"), c.Since
	}
	if !c.Until.IsZero() {
		conditions, parameters["until"] = append(conditions, t.timeSQL("received_at")+" < @until"), c.Until
	}
	if len(c.Events) > 0 {
		name := nullText
		for _, column := range []string{t.ColumnOf("event"), t.ColumnOf("name")} {
			if column != "" {
				name = t.textSQL(column)
			}
		}
		conditions, parameters["names"] = append(conditions, name+" IN UNNEST(@names)"), slices.Concat(inChunks(c.Events)...)
	}
	return strings.Join(conditions, " AND "), parameters
}
