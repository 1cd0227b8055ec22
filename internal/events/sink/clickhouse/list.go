package clickhouse

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

const (
	listTableName = "hotpath_erased"
	// listTimeout is for moving a whole list.
	listTimeout = 5 * time.Minute
	// insertDeadline is the same whatever a node's timeout, since an erasure elsewhere waits for it.
	insertDeadline = 8 * time.Second

	codeReadOnly, codeAccessDenied = 164, 497
)

// A listStore keeps each list in a row, in base64. ClickHouse has no conditional write, so a row names those
// that it replaces, and two that are written at once both count until a third replaces them.
type listStore struct {
	client  client
	timeout time.Duration
	table   string
}

// OpenList implements sink.ListKeeper.
func (c *Config) OpenList(_ context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	return c.openList(o, nil)
}

// OpenList implements sink.ListKeeper.
func (c *SecureConfig) OpenList(_ context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	return c.openList(o, c.TLS)
}

func (c *Config) openList(o sink.OpenOptions, trust *tlsclient.Config) (sink.ListStore, error) {
	a, err := parseAddress(o.URL)
	if err != nil {
		return nil, err
	}
	return &listStore{client{server: a.server, http: post.NewHTTPClient(trust)}, c.Wait.Timeout, quoteName(a.database) + "." + listTableName}, nil
}

// latest keeps a replica that lags from answering.
func latest() url.Values { return url.Values{"select_sequential_consistency": {"1"}} }

func (l *listStore) Read(ctx context.Context, known string) (sink.StoredList, error) {
	names, _, err := l.rows(ctx)
	found := sink.StoredList{Version: strings.Join(names, ",")}
	if err != nil || found.Version == known {
		return found, l.explain(err)
	}
	for _, name := range names {
		sql := fmt.Sprintf("SELECT list FROM %s WHERE name = %s LIMIT 1 FORMAT TabSeparated", l.table, Quote(name))
		reply, err := l.client.post(ctx, listTimeout, latest(), nil, []byte(sql))
		if err != nil {
			return found, l.explain(err)
		}
		part, err := base64.StdEncoding.AppendDecode(nil, reply)
		switch {
		case err != nil:
			return found, unexpected(http.StatusOK, reply)
		case len(part) == 0: // It has just been replaced.
			return found, sink.ErrListChanged
		}
		found.Parts = append(found.Parts, part)
	}
	return found, nil
}

// rows names those that count, in order, and those that have been replaced.
func (l *listStore) rows(ctx context.Context) (live, replaced []string, err error) {
	type row struct {
		Name     string `json:"name"`
		Replaces string `json:"replaces"`
	}
	rows, err := query[row](ctx, &l.client, l.timeout, "SELECT DISTINCT name, replaces FROM "+l.table+" ORDER BY name")
	for _, r := range rows {
		if slices.ContainsFunc(rows, func(other row) bool { return strings.Contains(other.Replaces, r.Name) }) {
			replaced = append(replaced, r.Name)
		} else {
			live = append(live, r.Name)
		}
	}
	return live, replaced, unlessTableIsAbsent(err)
}

func (l *listStore) Write(ctx context.Context, over string, list []byte) (string, error) {
	name := rand.Text()
	row := gzippedRow(name, over, list)
	insert := func() error {
		return l.client.insert(ctx, listTimeout, "INSERT INTO "+l.table+" (name, replaces, list) FORMAT TabSeparated", insertSettings(name), row)
	}
	err := insert()
	if hasCode(err, codeUnknownTable) {
		const columns = " (name String, replaces String, list String) ENGINE = MergeTree ORDER BY name"
		err = l.client.execute(ctx, l.timeout, "CREATE TABLE IF NOT EXISTS "+l.table+columns, url.Values{})
		if err == nil {
			err = insert()
		}
	}
	if err != nil {
		return "", l.explain(err)
	}
	l.deleteReplaced(ctx)
	return name, nil
}

// deleteReplaced may fail. Those rows only take room, and the next write tries again.
func (l *listStore) deleteReplaced(ctx context.Context) {
	if _, replaced, _ := l.rows(ctx); len(replaced) > 0 {
		sql := fmt.Sprintf("ALTER TABLE %s DELETE WHERE position(%s, name) > 0", l.table, Quote(strings.Join(replaced, ",")))
		_ = l.client.execute(ctx, l.timeout, sql, url.Values{})
	}
}

func gzippedRow(name, replaces string, list []byte) []byte {
	// A bytes.Buffer takes everything, and the level is valid.
	var row bytes.Buffer
	text, _ := gzip.NewWriterLevel(&row, gzip.HuffmanOnly)
	_, _ = fmt.Fprintf(text, "%s\t%s\t", name, replaces)
	value := base64.NewEncoder(base64.StdEncoding, text)
	_, _ = value.Write(list)
	_ = value.Close()
	_, _ = fmt.Fprintln(text)
	_ = text.Close()
	return row.Bytes()
}

func (l *listStore) explain(err error) error {
	if hasCode(err, codeAccessDenied) || hasCode(err, codeReadOnly) {
		return fmt.Errorf("%w; run GRANT CREATE TABLE, SELECT, INSERT, ALTER DELETE ON %s TO the sink's user", sink.ErrListDenied, l.table)
	}
	return err
}

func (l *listStore) Deadline() time.Duration { return insertDeadline }
func (l *listStore) Close()                  { l.client.http.CloseIdleConnections() }
