package postgres

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/jackc/pgx/v5"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tlsclient"
)

const (
	// pingAfter is how long a connection may be idle and still be trusted. Poolers close idle ones.
	pingAfter = 5 * time.Second
	// answerTime is what the server gets, after its own timeout, to say that it has given up.
	answerTime = time.Second
)

// A database is one connection, made when it is needed. It keeps no state in the session: no prepared
// statement, temporary table, setting or lock outlasts a transaction, which is what PgBouncer requires.
type database struct {
	url     config.URL
	tls     *tlsclient.Config
	timeout time.Duration

	conn *pgx.Conn
	used time.Time
}

// within runs one statement under the time limit.
func (db *database) within(ctx context.Context, statement func(context.Context) error) error {
	limited, cancel := context.WithTimeout(ctx, db.timeout+answerTime)
	defer cancel()
	err := statement(limited)
	db.used = time.Now()
	if err != nil && ctx.Err() == nil && (limited.Err() != nil || codeOf(err) == queryCanceled) {
		return fmt.Errorf("%w (the sink's timeout is %v)", err, db.timeout)
	}
	return err
}

func (db *database) exec(ctx context.Context, sql string, args ...any) error {
	return db.within(ctx, func(ctx context.Context) error {
		_, err := db.conn.Exec(ctx, sql, args...)
		return err
	})
}

// query scans each row into scans, and then calls each.
func (db *database) query(ctx context.Context, sql string, args, scans []any, each func() error) error {
	return db.within(ctx, func(ctx context.Context) error {
		rows, _ := db.conn.Query(ctx, sql, args...) // The rows return its error.
		_, err := pgx.ForEachRow(rows, scans, each)
		return err
	})
}

// texts returns the one column of a query.
func (db *database) texts(ctx context.Context, sql string, args ...any) (texts []string, err error) {
	var text string
	err = db.query(ctx, sql, args, []any{&text}, func() error {
		texts = append(texts, text)
		return nil
	})
	return texts, err
}

func (db *database) queryRow(ctx context.Context, sql string, args []any, scans ...any) error {
	return db.within(ctx, func(ctx context.Context) error { return db.conn.QueryRow(ctx, sql, args...).Scan(scans...) })
}

func (db *database) copyFrom(ctx context.Context, sql string, data io.Reader) error {
	return db.within(ctx, func(ctx context.Context) error {
		_, err := db.conn.PgConn().CopyFrom(ctx, data, sql)
		return err
	})
}

// beginSQL overrides what a server or role may have as its default. Each statement must see what was
// committed before it got its locks, a node that vanishes must not keep those, and a commit must be on disk.
const beginSQL = `
BEGIN ISOLATION LEVEL READ COMMITTED;
SET LOCAL statement_timeout = %d;
SET LOCAL lock_timeout = %d;
SET LOCAL idle_in_transaction_session_timeout = '30s';
SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') = 'off'`

// lockWait ends a wait for a lock before its statement times out, which tells it from a statement that is slow.
func (db *database) lockWait() time.Duration { return db.timeout * 3 / 4 }

// transact commits what work does, unless it fails.
func (db *database) transact(ctx context.Context, work func() error) error {
	err := db.exec(ctx, fmt.Sprintf(beginSQL, db.timeout.Milliseconds(), db.lockWait().Milliseconds()))
	if err == nil {
		err = work()
	}
	if err == nil {
		return db.exec(ctx, "COMMIT")
	}
	// After a failover the old primary may keep its connections, while its name leads to the new one.
	if db.exec(ctx, "ROLLBACK") != nil || codeOf(err) == readOnlyTransaction {
		_ = db.conn.Close(ctx) // which rolls back too
	}
	return err
}

// lock takes an advisory lock on a name, which all nodes share, until the transaction ends.
func (db *database) lock(ctx context.Context, name string) error {
	return db.exec(ctx, "SELECT pg_advisory_xact_lock(hashtextextended($1, 0))", "hotpath "+name)
}
