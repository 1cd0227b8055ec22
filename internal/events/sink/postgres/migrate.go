package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"hotpath/internal/events/deliver"
)

const (
	// lockTimeout is how long a change of a table waits for a query that reads it. Every later query
	// queues behind the change meanwhile. It is above deadlock_timeout, after which autovacuum gives way.
	lockTimeout = 1500 * time.Millisecond
	// lockPause lets those queries run before the next attempt.
	lockPause = 2 * time.Second
)

// migrate changes one table in a transaction of its own. It never waits for a table while it holds
// another that others can see, so it cannot deadlock with a node that loads or migrates.
func (s *Sink) migrate(ctx context.Context, t *table) error {
	change, action := s.create, "create"
	if t.exists {
		change, action = s.addColumns, "add a column to"
	}
	var added []*column
	err := s.db.transact(ctx, func() (err error) {
		if err := s.db.exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", lockTimeout.Milliseconds())); err != nil {
			return err
		}
		added, err = change(ctx, t)
		return err
	})
	if codeOf(err) == lockNotAvailable {
		err = errors.New("another session has a lock, as a long query does; pg_stat_activity shows which")
		err = &deliver.RetryLater{After: lockPause, Err: err}
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", action, t, err)
	}
	for _, c := range added {
		if t.exists || !isStandard(t.standard, c.Name) {
			s.columnsAdded.Inc()
		}
	}
	return nil
}

// addColumns adds those of the missing columns that no other node has added or left no room for.
func (s *Sink) addColumns(ctx context.Context, planned *table) (added []*column, err error) {
	if err := s.db.exec(ctx, "LOCK TABLE "+planned.String()+" IN ACCESS EXCLUSIVE MODE"); err != nil {
		return nil, err
	}
	tables, err := s.db.describe(ctx, planned.schema, planned.name)
	if err != nil {
		return nil, err
	}
	t := tables[planned.name]
	for _, c := range planned.missing {
		if t.need(c.Name) == nil && t.hasRoom(s.config.MaxColumns) {
			t.addMissing(c.Name, c.Type)
		}
	}
	if len(t.missing) == 0 {
		return nil, nil
	}
	return t.missing, s.db.exec(ctx, "ALTER TABLE "+t.String()+" "+definitions("ADD COLUMN ", t.missing))
}

// create makes a table, unless another node has made it or left no room for it. With one fixed table
// it makes the others, since queries and models expect them all.
func (s *Sink) create(ctx context.Context, planned *table) (added []*column, err error) {
	if err := s.db.lock(ctx, quoted(planned.schema)); err != nil {
		return nil, err
	}
	if err := s.createSchema(ctx, planned.schema); err != nil {
		return nil, err
	}
	names := fixedTables
	if !isFixed(planned.name) {
		names = []string{planned.name}
		count, err := s.db.countEventTables(ctx, planned.schema)
		if err != nil || count >= s.config.MaxTables {
			return nil, err
		}
	}
	tables, err := s.db.describe(ctx, planned.schema, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		t := tables[name]
		if t.exists {
			continue
		}
		t.needAlways()
		if name == planned.name {
			t, added = planned, planned.missing
		}
		if err := s.db.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (id))", t, definitions("", t.missing))); err != nil {
			return nil, err
		}
	}
	return added, nil
}

// createSchema looks first, because IF NOT EXISTS needs the right to create schemas even if it exists.
func (s *Sink) createSchema(ctx context.Context, schema string) error {
	var exists bool
	err := s.db.queryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", []any{schema}, &exists)
	if err != nil || exists {
		return err
	}
	return s.db.exec(ctx, "CREATE SCHEMA "+quoted(schema))
}

func definitions(prefix string, columns []*column) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = prefix + quoted(c.Name) + " " + c.Type.SQL
	}
	return strings.Join(list, ", ")
}
