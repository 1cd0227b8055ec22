package bigquery

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"hotpath/internal/events/people"
	"hotpath/internal/events/people/views"
	"hotpath/internal/events/sink/warehouse"
)

const (
	// peopleDataset has the views of people, since BigQuery lets no view name another without its dataset.
	peopleDataset = "hotpath__people"
	botColumn     = "context_bot"
)

// Engine implements people.Database.
func (*Config) Engine() string { return "bigquery" }

// Views implements people.Viewer. The view events joins the table of each type in the dataset of each source.
func (s *Sink) Views(ctx context.Context, placeholders people.Placeholders) (string, error) {
	datasets, err := s.config.Layout.OwnSchemas(dialect)
	if err != nil {
		return "", err
	}
	found, err := s.survey(ctx, datasets, func(name string) bool { return warehouse.IsFixed(name) && name != warehouse.UsersTable })
	if err != nil {
		return "", err
	}
	if len(found.tables) == 0 {
		return "", errors.New("the project has none of the sink's tables yet; run this again once it has had an event")
	}
	var selects []string
	first := found.tables[0]
	for _, t := range found.tables {
		if !strings.EqualFold(t.location, first.location) {
			return "", fmt.Errorf("no view can join %s in %s and %s in %s; choose the sink's sources with a filter", first, first.location, t, t.location)
		}
		selects = append(selects, selectEvents(t, s.config.Layout.SourceOf(dialect, t.Schema)))
	}
	dataset := quoted(s.client.Project) + "." + peopleDataset
	return fmt.Sprintf("CREATE SCHEMA IF NOT EXISTS %s OPTIONS (location = %s);\n\nCREATE OR REPLACE VIEW %[1]s.events AS\n%[3]s;\n\n%s",
		dataset, quotedText(first.location), strings.Join(selects, "\nUNION ALL\n"), viewsDialect(dataset).SQL(placeholders)), nil
}

func viewsDialect(dataset string) views.Dialect {
	return views.Dialect{
		SnakeCase: true,
		Qualifier: dataset + ".",
		MessageID: "id",
		Quote:     quotedText,
		Context:   views.ContextColumn,
		Once:      "SELECT * FROM %s WHERE NOT is_bot\nQUALIFY ROW_NUMBER() OVER (PARTITION BY source_name, type, event_text, id ORDER BY received_at) = 1",
		IsID:      `LTRIM(%[1]s, '0-') <> '' AND LOWER(%[1]s) NOT IN (%[2]s)`,
		Bytewise:  "%s",
		Lag:       "LAG(%s)",
		// MIN_BY passes over NULL, and no value is empty.
		First:    "NULLIF(MIN_BY(COALESCE(%s, ''), IF(%s, place, NULL)), '')",
		Earliest: "TIMESTAMP '0001-01-01 00:00:00+00'",
		Latest:   "TIMESTAMP '9999-12-31 23:59:59.999999+00'",
	}
}

func selectEvents(t *table, source string) string {
	standard := func(name string) string {
		if !t.IsStandard(name) { // It would be a property.
			return nullText + " AS " + name
		}
		return t.textSQL(name) + " AS " + name
	}
	columns := []string{
		quotedText(source) + " AS source_name", standard("id"), quotedText(t.EventType()) + " AS type",
		standard("event"), standard("event_text"), standard("name"),
		t.idSQL("userId") + " AS user_id", t.idSQL("anonymousId") + " AS anonymous_id", t.idSQL("previousId") + " AS previous_id",
		t.timestampSQL() + " AS timestamp", t.timeSQL("received_at") + " AS received_at",
		t.botSQL() + " AS is_bot",
	}
	for _, name := range views.ContextColumns {
		columns = append(columns, t.textSQL(name)+" AS "+name)
	}
	return "SELECT\n  " + strings.Join(columns, ",\n  ") + "\nFROM " + t.where("TRUE")
}

// botSQL also looks in _extra, where context.bot is if it does not fit its column.
func (t *table) botSQL() string {
	places := t.textSQL(botColumn)
	if t.Columns[warehouse.ExtraColumn] != nil {
		places += ", JSON_QUERY(_extra, '$.context.bot')"
	}
	return "COALESCE(" + places + ", 'false') <> 'false'"
}
