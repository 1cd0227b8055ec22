package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// maxAttempts is how often rows are tried before a unique violation is taken for their own fault, and
// not for another node's having inserted the same id just then.
const maxAttempts = 4

// A rowError is a failure that some row causes by what it holds, and will cause again.
type rowError struct{ error }

func (e *rowError) Unwrap() error { return e.error }

// isRowCode reports whether a SQLSTATE is a data exception, a constraint's violation or a limit.
func isRowCode(code string) bool {
	return strings.HasPrefix(code, "22") || strings.HasPrefix(code, "23") || strings.HasPrefix(code, "54")
}

// A load is one attempt to write a plan's rows.
type load struct {
	*plan
	db *database
	// skipPresent looks for each id before it inserts. A plain COPY is faster, and fails on a repeat.
	skipPresent bool

	repeats, extras int
}

// write stores messages of one schema, all or none of them.
func (s *Sink) write(ctx context.Context, schema string, messages []*message) error {
	if err := s.db.connect(ctx); err != nil {
		return err
	}
	p, err := s.prepare(ctx, schema, messages)
	if err != nil {
		return err
	}
	for t, rows := range p.rows {
		p.rows[t] = sortedByID(rows)
		if !t.keyed {
			s.warnOnce("a table has no unique index on id; without any index on id, every batch reads all of it", t.String())
		}
	}

	for range maxAttempts {
		l := &load{plan: p, db: &s.db, skipPresent: s.expectRepeats}
		err = s.db.transact(ctx, func() error { return l.run(ctx) })
		if err == nil {
			s.expectRepeats = l.repeats > 0
			s.extraValues.Add(float64(l.extras))
			return nil
		}
		if codeOf(err) != uniqueViolation {
			break
		}
		s.expectRepeats = true
	}
	if isRowCode(codeOf(err)) {
		return &rowError{err}
	}
	return err
}

// sortedByID keeps the first row of each id. Two nodes that insert the same ids wait for each other,
// and would deadlock if they went in different orders.
func sortedByID(rows []row) []row {
	slices.SortStableFunc(rows, func(a, b row) int { return strings.Compare(a.id, b.id) })
	return slices.CompactFunc(rows, func(a, b row) bool { return a.id == b.id })
}

func (l *load) run(ctx context.Context) error {
	inserted := map[*message]bool{}
	for _, t := range l.inOrder() {
		var err error
		if t.name == usersTable {
			err = l.mergeUsers(ctx, t, inserted) // after identifies, by name
		} else {
			err = l.insert(ctx, t, inserted)
		}
		if err != nil {
			return fmt.Errorf("cannot load %s: %w", t, err)
		}
	}
	return nil
}

// insert adds the rows that a table lacks, and notes the identifies among them.
func (l *load) insert(ctx context.Context, t *table, inserted map[*message]bool) (err error) {
	rows := l.rows[t]
	if !t.keyed {
		if err := l.db.lock(ctx, t.String()); err != nil {
			return err
		}
	}
	if l.skipPresent || !t.keyed {
		rows, err = l.absent(ctx, t, rows)
		if err != nil {
			return err
		}
	}
	for _, r := range rows {
		l.extras += r.extras
		if r.message.identifiesUser() {
			inserted[r.message] = true
		}
	}
	return l.db.copyRows(ctx, t, rows)
}

func (l *load) absent(ctx context.Context, t *table, rows []row) ([]row, error) {
	ids := make([]string, len(rows))
	for i, r := range rows {
		ids[i] = r.id
	}
	present := map[string]bool{}
	var id string
	err := l.db.query(ctx, "SELECT id FROM "+t.String()+" WHERE id = ANY ($1::text[])", []any{ids}, []any{&id}, func() error {
		present[id] = true
		return nil
	})
	l.repeats += len(present)
	return slices.DeleteFunc(slices.Clone(rows), func(r row) bool { return present[r.id] }), err
}
