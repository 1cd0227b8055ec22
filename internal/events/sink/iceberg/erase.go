package iceberg

import (
	"context"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/maintain"
)

// LeaseWith implements rewrite.Leaser.
func (s *Sink) LeaseWith(o rewrite.Options) { s.lease = o }

// Erase implements sink.Eraser.
func (s *Sink) Erase(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	return maintain.Erase(ctx, s.table, selection, s.lease, false)
}

// Count implements sink.Eraser.
func (s *Sink) Count(ctx context.Context, selection sink.Selection) (sink.Erasure, error) {
	return maintain.Erase(ctx, s.table, selection, s.lease, true)
}

// Prune implements sink.Pruner.
func (s *Sink) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return maintain.Prune(ctx, s.table, c, s.lease, false)
}

// CountPrunable implements sink.Pruner.
func (s *Sink) CountPrunable(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	return maintain.Prune(ctx, s.table, c, s.lease, true)
}
