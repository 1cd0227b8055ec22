package postgres

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/sink"
)

const (
	// listTable has the list of erased ids, beside the tables of one source. No event can give a table this name.
	listTable = "hotpath$erased"
	// listLock is shared by the loads as they commit, and taken alone to write the list.
	listLock = "erased list"
	// listPieceSize keeps each row quick to send, and its text small.
	listPieceSize = 1 << 20
)

// A listStore has a connection of its own, since it is used while the sink loads.
type listStore struct {
	db      database
	schemas []string
}

// OpenList implements sink.ListKeeper.
func (c *Config) OpenList(_ context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	schemas, err := c.schemas()
	return &listStore{db: New(*c, o).db, schemas: schemas}, err
}

// A listCopy is one table with a list. There is a second only if an operator has brought it from elsewhere.
type listCopy struct{ table, version string }

func versionOf(copies []listCopy) string {
	versions := make([]string, len(copies))
	for i, c := range copies {
		versions[i] = c.version
	}
	return strings.Join(versions, ",")
}

// findLists looks in every schema, as an erasure does, so that nodes with different sources share one
// list. Another role's concerns this one only if it is in one of schemas.
func (db *database) findLists(ctx context.Context, schemas []string) (copies []listCopy, err error) {
	const sql = `
SELECT n.nspname, pg_has_role(c.relowner, 'USAGE') AND has_schema_privilege(n.oid, 'USAGE')
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace WHERE c.relname = $1 AND c.relkind = 'r' ORDER BY 1`
	var schema string
	var owns bool
	err = db.query(ctx, sql, []any{listTable}, []any{&schema, &owns}, func() error {
		table := quoted(schema, listTable)
		if owns {
			copies = append(copies, listCopy{table: table})
		} else if slices.Contains(schemas, schema) {
			return fmt.Errorf("%w to %s, which another role owns", sink.ErrListDenied, table)
		}
		return nil
	})
	for i := 0; err == nil && i < len(copies); i++ {
		err = db.queryRow(ctx, "SELECT coalesce((SELECT version FROM "+copies[i].table+" WHERE piece = 0), '')", nil, &copies[i].version)
	}
	return copies, err
}

// shareLists is findLists for a transaction that needs the list to stay as it is until its end.
func (db *database) shareLists(ctx context.Context, schemas []string) ([]listCopy, error) {
	if err := db.exec(ctx, "SELECT pg_advisory_xact_lock_shared(hashtextextended($1, 0))", "hotpath "+listLock); err != nil {
		return nil, err
	}
	return db.findLists(ctx, schemas)
}

// confirmList is the last step of a load, unless that has failed. Whoever writes the list waits for its
// lock, so either the load is committed before an erasure searches, or it sees the new version here.
func (s *Sink) confirmList(ctx context.Context, l *load, loadErr error) error {
	schemas, err := s.config.schemas()
	if err := cmp.Or(loadErr, err); err != nil {
		return err
	}
	copies, err := l.db.shareLists(ctx, schemas)
	switch {
	case errors.Is(err, sink.ErrListDenied):
		return nil
	case err == nil && versionOf(copies) != l.listVersion:
		return sink.ErrListChanged
	}
	return err
}

func (l *listStore) transact(ctx context.Context, work func() error) error {
	if err := l.db.connect(ctx); err != nil {
		return err
	}
	return l.db.transact(ctx, work)
}

func (l *listStore) Read(ctx context.Context, known string) (found sink.StoredList, err error) {
	// After a failover the old primary may keep this connection, and go on giving the old list.
	if conn := l.db.conn; conn != nil && l.db.within(ctx, func(ctx context.Context) error { return requireWritable(ctx, conn.PgConn()) }) != nil {
		l.db.close()
	}
	err = l.transact(ctx, func() error {
		copies, err := l.db.shareLists(ctx, l.schemas)
		found.Version = versionOf(copies)
		if err != nil || found.Version == known {
			return err
		}
		for _, c := range copies {
			part, err := l.readPieces(ctx, c.table)
			if err != nil {
				return err
			}
			if len(part) > 0 {
				found.Parts = append(found.Parts, part)
			}
		}
		return nil
	})
	return found, err
}

func (l *listStore) readPieces(ctx context.Context, table string) ([]byte, error) {
	var pieces int
	if err := l.db.queryRow(ctx, "SELECT count(*) FROM "+table, nil, &pieces); err != nil {
		return nil, err
	}
	pieces = min(pieces, sink.MaxListSize/listPieceSize)
	list := make([]byte, 0, pieces*listPieceSize)
	for i := range pieces {
		var piece []byte
		if err := l.db.queryRow(ctx, "SELECT data FROM "+table+" WHERE piece = $1::int", []any{i}, &piece); err != nil {
			return nil, err
		}
		list = append(list, piece...)
	}
	return list, nil
}

func (l *listStore) Write(ctx context.Context, over string, list []byte) (version string, err error) {
	err = l.transact(ctx, func() error {
		if err := l.db.lock(ctx, listLock); err != nil {
			return err
		}
		copies, err := l.db.findLists(ctx, l.schemas)
		switch {
		case err != nil:
			return err
		case versionOf(copies) != over:
			return sink.ErrListChanged
		case len(copies) == 0:
			table, err := l.create(ctx)
			if err != nil {
				return err
			}
			copies = []listCopy{{table: table}}
		}
		for i := range copies {
			copies[i].version = rand.Text()
			if err := l.fill(ctx, copies[i], list); err != nil {
				return err
			}
		}
		version = versionOf(copies)
		return nil
	})
	return version, err
}

func (l *listStore) fill(ctx context.Context, c listCopy, list []byte) error {
	err := l.db.exec(ctx, "DELETE FROM "+c.table)
	for i, piece := range slices.Collect(slices.Chunk(list, listPieceSize)) {
		if err == nil {
			err = l.db.exec(ctx, "INSERT INTO "+c.table+" VALUES ($1::int, $2::text, $3::bytea)", i, c.version, piece)
		}
	}
	return err
}

// create takes back what default privileges have given to analysts. Row security with no policy keeps
// them out after a later GRANT on all tables too.
func (l *listStore) create(ctx context.Context) (table string, err error) {
	if len(l.schemas) == 0 {
		return "", errors.New("the sink has no source, and so no schema to keep it in")
	}
	schema := l.schemas[0]
	table = quoted(schema, listTable)
	if err := l.db.lock(ctx, quoted(schema)); err != nil {
		return "", err
	}
	if err := (catalog{database: &l.db}).createSchema(ctx, schema); err != nil {
		return "", err
	}
	err = l.db.exec(ctx, fmt.Sprintf(`CREATE TABLE %[1]s (piece int PRIMARY KEY, version text NOT NULL, data bytea NOT NULL);
		ALTER TABLE %[1]s ENABLE ROW LEVEL SECURITY`, table))
	if err != nil {
		return "", err
	}
	const granteesSQL = `
SELECT coalesce(string_agg(DISTINCT grantee::regrole::text || ', ', ''), '') || 'PUBLIC'
FROM pg_class, aclexplode(relacl) WHERE oid = $1::regclass AND grantee NOT IN (relowner, 0)`
	var grantees string
	if err := l.db.queryRow(ctx, granteesSQL, []any{table}, &grantees); err != nil {
		return "", err
	}
	return table, l.db.exec(ctx, "REVOKE ALL ON "+table+" FROM "+grantees)
}

func (*listStore) Deadline() time.Duration { return 0 }
func (l *listStore) Close()                { l.db.close() }
