package postgres

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
)

const (
	// lockTimeout is how long a change of a table waits for a query that reads it. Every later query
	// queues behind the change meanwhile. It is above deadlock_timeout, after which autovacuum gives way.
	lockTimeout = 1500 * time.Millisecond
	// lockPause lets those queries run before the next attempt.
	lockPause = 2 * time.Second
)

// A catalog is the warehouse.Catalog of a database.
type catalog struct {
	*database
	config       Config
	loads        *sync.RWMutex
	columnsAdded prometheus.Counter
}

// Migrate changes one table in a transaction of its own. It never waits for a table while it holds
// another that others can see, so it cannot deadlock with a node that loads or migrates.
func (db catalog) Migrate(ctx context.Context, t *warehouse.Table) error {
	db.loads.Lock()
	defer db.loads.Unlock()
	change, action := db.create, "create"
	if t.Exists {
		change, action = db.addColumns, "add a column to"
	}
	var added []*warehouse.Column
	err := db.transact(ctx, func() (err error) {
		if err := db.exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", min(lockTimeout, db.lockWait()).Milliseconds())); err != nil {
			return err
		}
		added, err = change(ctx, t)
		return err
	})
	if codeOf(err) == lockNotAvailable {
		err = errors.New("another session has a lock, as a long query does; pg_stat_activity shows which")
		err = &sink.Failure{RetryAfter: lockPause, Err: err}
	} else if isRefusedChange(err) {
		err = &warehouse.RefusedChange{Err: err}
	}
	if err != nil {
		return fmt.Errorf("cannot %s %s: %w", action, t, err)
	}
	for _, c := range added {
		if t.Exists || !t.IsStandard(c.Name) {
			db.columnsAdded.Inc()
		}
	}
	return nil
}

// addColumns adds those of the missing columns that no other node has added or left no room for.
func (db catalog) addColumns(ctx context.Context, planned *warehouse.Table) (added []*warehouse.Column, err error) {
	if err := db.exec(ctx, "LOCK TABLE "+planned.String()+" IN ACCESS EXCLUSIVE MODE"); err != nil {
		return nil, err
	}
	tables, err := db.Describe(ctx, planned.Schema, planned.Name)
	if err != nil {
		return nil, err
	}
	t := tables[planned.Name]
	for _, c := range planned.Missing {
		t.Need(*c, db.config.Layout.MaxColumns)
	}
	if len(t.Missing) == 0 {
		return nil, nil
	}
	return t.Missing, db.exec(ctx, "ALTER TABLE "+t.String()+" "+definitions("ADD COLUMN ", t.Missing))
}

// create makes a table, unless another node has made it or left no room for it. With one fixed table
// it makes the others, since queries and models expect them all.
func (db catalog) create(ctx context.Context, planned *warehouse.Table) (added []*warehouse.Column, err error) {
	if err := db.lock(ctx, quoted(planned.Schema)); err != nil {
		return nil, err
	}
	if err := db.createSchema(ctx, planned.Schema); err != nil {
		return nil, err
	}
	names := warehouse.FixedTables
	if !warehouse.IsFixed(planned.Name) {
		names = []string{planned.Name}
	}
	if !planned.Reserved {
		count, err := db.CountEventTables(ctx, planned.Schema)
		if err != nil || count >= db.config.Layout.MaxTables {
			return nil, err
		}
	}
	tables, err := db.Describe(ctx, planned.Schema, names...)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		t := tables[name]
		if t.Exists {
			continue
		}
		t.NeedAlways()
		if name == planned.Name {
			t, added = planned, planned.Missing
		}
		if err := db.exec(ctx, fmt.Sprintf("CREATE TABLE %s (%s, PRIMARY KEY (id))", t, definitions("", t.Missing))); err != nil {
			return nil, err
		}
	}
	return added, nil
}

// createSchema looks first, because IF NOT EXISTS needs the right to create schemas even if it exists.
func (db catalog) createSchema(ctx context.Context, schema string) error {
	var exists bool
	err := db.queryRow(ctx, "SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)", []any{schema}, &exists)
	if err != nil || exists {
		return err
	}
	return db.exec(ctx, "CREATE SCHEMA "+quoted(schema))
}

func definitions(prefix string, columns []*warehouse.Column) string {
	list := make([]string, len(columns))
	for i, c := range columns {
		list[i] = prefix + quoted(c.Name) + " " + c.Type.Name
	}
	return strings.Join(list, ", ")
}
