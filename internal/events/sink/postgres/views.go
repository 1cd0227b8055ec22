package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"hotpath/internal/events/people"
	"hotpath/internal/events/people/views"
	"hotpath/internal/events/sink/warehouse"
)

var viewsDialect = views.Dialect{
	SnakeCase: true,
	MessageID: "id",
	Quote:     quotedText,
	Context:   views.ContextColumn,
	Once:      "SELECT * FROM %s WHERE NOT is_bot", // A table has each event once.
	IsID:      `ltrim(%[1]s, '0-') <> '' AND lower(%[1]s COLLATE "default") NOT IN (%[2]s)`,
	Bytewise:  `%s COLLATE "C"`,
	Lag:       "lag(%s)",
	First:     "(array_agg(%s ORDER BY place) FILTER (WHERE %s))[1]",
	Earliest:  "'-infinity'",
	Latest:    "'infinity'",
}

// Engine implements people.Database.
func (*Config) Engine() string { return "postgres" }

// Views implements people.Viewer. The view events joins the table of each type in the schema of each
// source. Another schema may be a copy, as from a trial beside Segment, whose events would count twice.
func (s *Sink) Views(ctx context.Context, placeholders people.Placeholders) (string, error) {
	schemas, err := s.config.schemas()
	if err != nil {
		return "", err
	}
	var selects []string
	_, _, err = s.scan(ctx, func(t *warehouse.Table) error {
		if slices.Contains(schemas, t.Schema) && warehouse.IsFixed(t.Name) && !t.IsProfile() {
			selects = append(selects, selectEvents(t, s.config.sourceOf(t.Schema)))
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	if len(selects) == 0 {
		return "", errors.New("the database has none of the sink's tables yet; run this again once it has had an event")
	}
	return "CREATE OR REPLACE VIEW events AS\n" + strings.Join(selects, "\nUNION ALL\n") + ";\n\n" + viewsDialect.SQL(placeholders), nil
}

// selectEvents gives every table the same columns and types, so that a later view can replace this one.
func selectEvents(t *warehouse.Table, source string) string {
	standard := func(name string) string {
		if !t.IsStandard(name) { // It would be a property.
			return "NULL::text AS " + name
		}
		return textSQL(t, name) + " AS " + name
	}
	columns := []string{
		quotedText(source) + "::text AS source_name", standard("id"), quotedText(t.EventType()) + "::text AS type",
		standard("event"), standard("event_text"), standard("name"),
		idSQL(t, "userId") + " AS user_id", idSQL(t, "anonymousId") + " AS anonymous_id", idSQL(t, "previousId") + " AS previous_id",
		timestampSQL(t) + ` AS "timestamp"`, timeSQL(t, "received_at") + " AS received_at",
		botSQL(t) + " AS is_bot",
	}
	for _, name := range views.ContextColumns {
		columns = append(columns, contextSQL(t, name)+" AS "+name)
	}
	return "SELECT\n  " + strings.Join(columns, ",\n  ") + "\nFROM " + t.String() + ` AS "the row"`
}

func textSQL(t *warehouse.Table, name string) string {
	if t.Columns[name] == nil {
		return "NULL::text"
	}
	return fmt.Sprintf("nullif(%s::text, '')", quoted(name))
}

// contextSQL is for a column that an event may yet add. A view knows only those that it was made with, so
// it then reads the whole row, which is slow but right.
func contextSQL(t *warehouse.Table, name string) string {
	if t.Columns[name] != nil {
		return textSQL(t, name)
	}
	return fmt.Sprintf(`CASE WHEN EXISTS (SELECT FROM pg_attribute WHERE attrelid = %s::regclass AND attname = '%s')`+
		"\n    "+`THEN nullif(to_jsonb("the row") ->> '%[2]s', '') END`, quotedText(t.String()), name)
}

// botSQL also looks in _extra, where context.bot is if its column has another type or no room.
func botSQL(t *warehouse.Table) string {
	places := []string{contextSQL(t, "context_bot")}
	if t.Columns[warehouse.ExtraColumn] != nil {
		places = append(places, "_extra -> 'context' ->> 'bot'")
	}
	return "coalesce(" + strings.Join(places, ", ") + ", 'false') <> 'false'"
}

// quotedText does not depend on standard_conforming_strings.
func quotedText(text string) string {
	text = "'" + strings.ReplaceAll(warehouse.StoredText(text), "'", "''") + "'"
	if strings.Contains(text, `\`) {
		return "E" + strings.ReplaceAll(text, `\`, `\\`)
	}
	return text
}
