package postgres

import (
	"context"
	"fmt"
	"slices"

	"hotpath/internal/events/sink/warehouse"
)

// maxAttempts is how often rows are tried before a unique violation is taken for their own fault, and
// not for another node's having inserted the same id just then.
const maxAttempts = 4

// A load is one attempt to write a plan's rows.
type load struct {
	plan *warehouse.Plan
	db   *database
	// events counts the plan's, and listVersion is their request's.
	events      int
	listVersion string
	// skipPresent looks for each id before it inserts. A plain COPY is faster, and fails on a repeat.
	skipPresent bool

	// repeats counts the rows that were there already, and newEvents the events that were not.
	repeats, newEvents int
	extras             int
}

// write stores all the rows of a load's plan, or none.
func (s *Sink) write(ctx context.Context, untried load) (err error) {
	s.loads.RLock()
	defer s.loads.RUnlock()
	for _, set := range untried.plan.Sets() {
		if !set.Table.Keyed {
			s.warnOnce("a table has no unique index on id; without any index on id, every batch reads all of it", set.Table.String())
		}
	}
	untried.skipPresent = s.expectRepeats.Load()
	for range maxAttempts {
		l := untried
		err = l.db.transact(ctx, func() error { return s.confirmList(ctx, &l, l.run(ctx)) })
		if err == nil {
			s.expectRepeats.Store(l.repeats > 0)
			s.duplicates.Add(int64(l.events - l.newEvents))
			s.extra.CountExtra(l.extras)
			s.planner.Findings.Add(l.plan)
			return nil
		}
		if codeOf(err) != uniqueViolation {
			break
		}
		untried.skipPresent = true
	}
	if isRowFault(err) {
		return &warehouse.RowError{Err: err}
	}
	return err
}

func (l *load) run(ctx context.Context) error {
	for _, set := range l.plan.Sets() {
		var err error
		if set.Table.IsProfile() {
			err = l.mergeProfiles(ctx, set)
		} else {
			err = l.insert(ctx, set)
		}
		if err != nil {
			return fmt.Errorf("cannot load %s: %w", set.Table, err)
		}
	}
	return nil
}

// insert adds the rows that a table lacks.
func (l *load) insert(ctx context.Context, set *warehouse.RowSet) (err error) {
	t, rows := set.Table, set.Rows
	if !t.Keyed {
		if err := l.db.lock(ctx, t.String()); err != nil {
			return err
		}
	}
	if l.skipPresent || !t.Keyed {
		rows, err = l.absent(ctx, t, rows)
		if err != nil {
			return err
		}
	}
	for _, r := range set.Rows {
		r.Inserted = false // whatever an earlier attempt found
	}
	for _, r := range rows {
		r.Inserted = true
		l.extras += r.Extras
	}
	if set.HoldsEvents() {
		l.newEvents += len(rows)
	}
	return l.db.copyRows(ctx, set, rows)
}

func (l *load) absent(ctx context.Context, t *warehouse.Table, rows []*warehouse.Row) ([]*warehouse.Row, error) {
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = r.ID
	}
	present := map[string]bool{}
	var id string
	err := l.db.query(ctx, "SELECT id FROM "+t.String()+" WHERE id = ANY ($1::text[])", []any{ids}, []any{&id}, func() error {
		present[id] = true
		return nil
	})
	l.repeats += len(present)
	return slices.DeleteFunc(slices.Clone(rows), func(r *warehouse.Row) bool { return present[r.ID] }), err
}
