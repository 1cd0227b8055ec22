package clickhouse

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/people/views"
	"hotpath/internal/events/table"
)

var _ people.Viewer = (*Sink)(nil)

// Dialect is for the views of people, over the sink's table or a view of an archive.
var Dialect = views.Dialect{
	MessageID: "messageId",
	HasAsOf:   true,
	Quote:     Quote,
	Context: func(object, key string) string {
		return fmt.Sprintf("nullIf(JSONExtractString(context, '%s', '%s'), '')", object, key)
	},
	Once: "SELECT * FROM %s WHERE coalesce(JSONExtractRaw(context, 'bot'), '') IN ('', 'null', 'false')\n" +
		"  LIMIT 1 BY sourceName, messageId, type, event",
	IsID:     "match(%[1]s, '[^0-]') AND lowerUTF8(%[1]s) NOT IN (%[2]s)",
	Bytewise: "%s",
	Lag:      "lagInFrame(%s)",
	First:    "argMinIf(tuple(%s), place, %s).1",
	Earliest: "toDateTime64('1900-01-01', 3, 'UTC')",
	Latest:   "toDateTime64('2299-12-31 23:59:59.999', 3, 'UTC')",
}

// Engine implements people.Database.
func (*Config) Engine() string { return "clickhouse" }

// Views implements people.Viewer. They go beside the table, and the server is not asked anything.
func (s *Sink) Views(_ context.Context, placeholders people.Placeholders) (string, error) {
	dialect := Dialect
	dialect.Qualifier = quoteName(s.database) + "."
	return dialect.SQL(placeholders), nil
}

// Sightings implements people.Source.
func (s *Sink) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	type sighting struct {
		User      string `json:"userId"`
		Anonymous string `json:"anonymousId"`
		Previous  string `json:"previous"`
		Millis    int64  `json:"millis,string"`
	}
	// The list of ids may be long, so it is given once.
	sql := fmt.Sprintf(`SELECT userId, anonymousId, if(type = 'alias', previousId, NULL) AS previous,
		toString(toUnixTimestamp64Milli(min(ifNull(timestamp, receivedAt)))) AS millis
		FROM %s WHERE userId IS NOT NULL AND arrayExists(id -> %s, [userId, anonymousId, previous])
		GROUP BY userId, anonymousId, previous`, s.table, isAmong("id", ids))
	rows, err := query[sighting](ctx, &s.client, scanTimeout, sql)
	for _, row := range rows {
		visit(people.Sighting{User: row.User, Anonymous: row.Anonymous, Previous: row.Previous, At: time.UnixMilli(row.Millis)})
	}
	return unlessTableIsAbsent(err)
}

// Events implements people.Store.
func (s *Sink) Events(ctx context.Context, ids []string, visit func(event.Line) error) error {
	type found struct {
		Cells [table.Width]*string `json:"cells"`
	}
	cells := make([]string, table.Width)
	for i, column := range table.Columns {
		cells[i] = column.Name
		if column.Kind == table.Time {
			cells[i] = fmt.Sprintf("toString(toUnixTimestamp64Milli(%s))", column.Name)
		}
	}
	sql := fmt.Sprintf("SELECT [%s] AS cells FROM %s WHERE arrayExists(id -> %s, [userId, anonymousId, previousId])",
		strings.Join(cells, ", "), s.table, isAmong("id", ids))
	rows, err := query[found](ctx, &s.client, scanTimeout, sql)
	if err != nil {
		return unlessTableIsAbsent(err)
	}
	for _, found := range rows {
		var row table.Row
		for i, text := range found.Cells {
			if text == nil {
				continue
			}
			row[i] = table.Cell{Valid: true, Bytes: []byte(*text)}
			if table.Columns[i].Kind == table.Time {
				row[i].Millis, _ = strconv.ParseInt(*text, 10, 64) // The statement made it from a number.
			}
		}
		if err := visit(row.AppendLine(nil)); err != nil {
			return err
		}
	}
	return nil
}
