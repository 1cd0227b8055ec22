package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"hotpath/internal/events/sink/warehouse"
)

// maxAttempts is how often rows are tried before a unique violation is taken for their own fault, and
// not for another node's having inserted the same id just then.
const maxAttempts = 4

// exhaustedIn has the server's source files that report running out of transaction ids, multixacts, a
// table's blocks or its partitions. Their SQLSTATE is that of a row at fault, and their text is translated.
var exhaustedIn = []string{"varsup.c", "multixact.c", "md.c", "execPartition.c"}

// isRowFault reports whether an error is a data exception, a constraint's violation or a limit that
// a row has broken. What the database has run out of stops every row, until somebody mends it.
func isRowFault(err error) bool {
	serverErr, ok := errors.AsType[*pgconn.PgError](err)
	if !ok || serverErr.Code == sequenceExhausted || slices.Contains(exhaustedIn, serverErr.File) {
		return false
	}
	code := serverErr.Code
	return strings.HasPrefix(code, "22") || strings.HasPrefix(code, "23") || strings.HasPrefix(code, "54")
}

// A load is one attempt to write a plan's rows.
type load struct {
	plan *warehouse.Plan
	db   *database
	// skipPresent looks for each id before it inserts. A plain COPY is faster, and fails on a repeat.
	skipPresent bool

	// inserted has the rows of identifies that are not repeats.
	inserted        map[*warehouse.Row]bool
	repeats, extras int
}

// write stores all of a plan's rows, or none.
func (s *Sink) write(ctx context.Context, p *warehouse.Plan) (err error) {
	for _, set := range p.Sets() {
		if !set.Table.Keyed {
			s.warnOnce("a table has no unique index on id; without any index on id, every batch reads all of it", set.Table.String())
		}
	}
	for range maxAttempts {
		l := &load{plan: p, db: &s.db, skipPresent: s.expectRepeats, inserted: map[*warehouse.Row]bool{}}
		err = s.db.transact(ctx, func() error { return l.run(ctx) })
		if err == nil {
			s.expectRepeats = l.repeats > 0
			s.CountExtra(l.extras)
			return nil
		}
		if codeOf(err) != uniqueViolation {
			break
		}
		s.expectRepeats = true
	}
	if isRowFault(err) {
		return &warehouse.RowError{Err: err}
	}
	return err
}

func (l *load) run(ctx context.Context) error {
	for _, set := range l.plan.Sets() {
		var err error
		if set.Table.Name == warehouse.UsersTable {
			err = l.mergeUsers(ctx, set.Table)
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
	for _, r := range rows {
		l.extras += r.Extras
		if t.Name == warehouse.IdentifiesTable {
			l.inserted[r] = true
		}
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
