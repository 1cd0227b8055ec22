package clickhouse

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"hotpath/internal/events/table"
)

const tableName = "events"

// engine keeps one row for each source's messageId. A repeat that another node received has other
// times, so no time can be part of the key. The index lets a query by time skip most parts anyway.
// ClickHouse Cloud replicates every table, and by default forgets a token after an hour.
const engine = `,
  INDEX by_timestamp timestamp TYPE minmax GRANULARITY 1
)
ENGINE = ReplacingMergeTree
PARTITION BY toYYYYMM(receivedAt)
ORDER BY (sourceName, messageId)
SETTINGS non_replicated_deduplication_window = 10000,
  replicated_deduplication_window = 10000, replicated_deduplication_window_seconds = 604800`

// isKey reports whether a column is part of a key, where NULL is not allowed.
func isKey(column int) bool {
	return column == table.MessageID || column == table.SourceName || column == table.ReceivedAt
}

// columnType is String for JSON too: ClickHouse's own JSON type drops nulls and converts values.
func columnType(column int) string {
	name := "String"
	if table.Columns[column].Kind == table.Time {
		name = "DateTime64(3, 'UTC')"
	}
	if !isKey(column) {
		name = "Nullable(" + name + ")"
	}
	if column == table.Type || column == table.Event || column == table.SourceName {
		name = "LowCardinality(" + name + ")"
	}
	return name
}

// createTable returns the statement up to the end of its last column.
func createTable(name string) string {
	definitions := make([]string, table.Width)
	for i, column := range table.Columns {
		definitions[i] = column.Name + " " + columnType(i)
		if column.Kind == table.JSON {
			definitions[i] += " CODEC(ZSTD)"
		}
	}
	return "CREATE TABLE IF NOT EXISTS " + name + " (\n  " + strings.Join(definitions, ",\n  ")
}

// insertInto names the columns, so that a table may have more of them, in any order.
func insertInto(name string) string {
	names := make([]string, table.Width)
	for i, column := range table.Columns {
		names[i] = column.Name
	}
	return "INSERT INTO " + name + " (" + strings.Join(names, ", ") + ") FORMAT TabSeparated"
}

// hasTable reports whether the table exists. One that lacks a column is an error.
func (s *Sink) hasTable(ctx context.Context) (bool, error) {
	type column struct {
		Name string `json:"name"`
	}
	sql := fmt.Sprintf("SELECT name FROM system.columns WHERE database = %s AND table = %s", Quote(s.database), Quote(tableName))
	found, err := query[column](ctx, &s.client, s.timeout, sql)
	if err != nil || len(found) == 0 {
		return false, err
	}
	var missing []string
	for _, wanted := range table.Columns {
		if !slices.Contains(found, column{wanted.Name}) {
			missing = append(missing, wanted.Name)
		}
	}
	if len(missing) > 0 {
		return false, fmt.Errorf("the table %s lacks the columns %s; add them, or use another database", s.table, strings.Join(missing, ", "))
	}
	return true, nil
}

// knowsSetting reports whether the server has a setting. It refuses a request with one that it has not.
func (s *Sink) knowsSetting(ctx context.Context, name string) (bool, error) {
	type setting struct {
		Name string `json:"name"`
	}
	found, err := query[setting](ctx, &s.client, s.timeout, "SELECT name FROM system.settings WHERE name = "+Quote(name))
	return len(found) > 0, err
}

// ensureTable looks before it creates, so that a user who may only insert can use a table that exists.
func (s *Sink) ensureTable(ctx context.Context) error {
	exists, err := s.hasTable(ctx)
	if exists || err != nil {
		return err
	}
	if err := s.client.execute(ctx, s.timeout, createTable(s.table)+engine, url.Values{}); err != nil {
		return fmt.Errorf("creating the table %s: %w", s.table, err)
	}
	// An insert is answered with an empty 200, which any web server can give. This answer is proof.
	exists, err = s.hasTable(ctx)
	if err == nil && !exists {
		return fmt.Errorf("the table %s is not there after it was created; the URL must lead to ClickHouse, and always to the same table", s.table)
	}
	return err
}

// checkCreate asks for a table whose key names no column. ClickHouse finds that out only after it has
// accepted the database, the permission and the types.
func (s *Sink) checkCreate(ctx context.Context) error {
	err := s.client.execute(ctx, s.timeout, createTable(s.table)+") ENGINE = ReplacingMergeTree ORDER BY hotpath_check", url.Values{})
	if hasCode(err, codeUnknownIdentifier) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("the table %s is absent and cannot be created: %w", s.table, err)
	}
	exists, err := s.hasTable(ctx) // A node may have made it meanwhile.
	if err == nil && !exists {
		return unexpected(http.StatusOK, nil)
	}
	return err
}

var (
	textEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`, "\x00", `\0`)
	nameEscapes = strings.NewReplacer(`\`, `\\`, "`", "\\`", "\x00", `\0`)
)

// Quote writes text as a string in ClickHouse's SQL.
func Quote(text string) string { return "'" + textEscapes.Replace(text) + "'" }

func quoteName(name string) string { return "`" + nameEscapes.Replace(name) + "`" }
