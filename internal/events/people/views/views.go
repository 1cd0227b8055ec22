// Package views writes the rule of package people as the views identities, activity and sessions.
//
// They read a table or view "events". The SQL is the same for every engine but for a [Dialect].
package views

import (
	_ "embed"
	"fmt"
	"regexp"
	"strings"
	"text/template"
	"time"

	"hotpath/internal/events/people"
)

//go:embed views.sql
var source string

// A Dialect is what one engine says in its own way. Each string that takes arguments is a format.
type Dialect struct {
	// SnakeCase is for a warehouse, which has user_id where the fixed table has userId.
	SnakeCase bool
	// Qualifier comes before the name of every view, and of events.
	Qualifier string
	// MessageID is the column that has an event's id.
	MessageID string
	// HasAsOf is for an engine with ASOF joins. Any other holds each event against every turn at its device,
	// and a sender can make any number of both.
	HasAsOf bool

	// Quote writes text as a string.
	Quote func(text string) string
	// Context gives the text at a path in an event's context, and NULL if that is empty.
	Context func(object, key string) string
	// Once selects, from the table that it is given, each event once and no bot's.
	Once string
	// IsID is true if its first argument has more than zeros and dashes, and is not in lower case among its
	// second. Its third is the length of the longest of those in bytes, for an engine that can use a shortcut.
	IsID string
	// Bytewise makes text compare by its bytes.
	Bytewise string
	// Lag is the window function for a column's value in the row before, or NULL.
	Lag string
	// First is the aggregate for its first argument, NULL or not, in the row that has the least "place"
	// of those that meet its second.
	First string
	// Earliest and Latest are times before and after that of any event.
	Earliest, Latest string
}

// ContextColumn is the [Dialect.Context] of a warehouse, whose view events has the [ContextColumns].
func ContextColumn(object, key string) string { return "context_" + object + "_" + key }

// ContextColumns are those of a warehouse's context that the views read.
var ContextColumns = []string{
	"context_page_path", "context_page_url", "context_page_referrer",
	"context_campaign_source", "context_campaign_medium", "context_campaign_name",
}

// SQL returns the statements that make the three views.
func (d Dialect) SQL(placeholders people.Placeholders) string {
	list, longest := []string{"''"}, 0
	for _, id := range placeholders {
		if people.Placeholders(nil).Has(id) { // Zeros and dashes need no list.
			continue
		}
		list = append(list, d.Quote(strings.ToLower(id)))
		longest = max(longest, len(id))
	}
	format := func(format string) func(...any) string {
		return func(args ...any) string { return fmt.Sprintf(format, args...) }
	}
	functions := template.FuncMap{
		"view":     func(name string) string { return d.Qualifier + name },
		"isid":     func(column string) string { return fmt.Sprintf(d.IsID, column, strings.Join(list, ", "), longest) },
		"context":  d.Context,
		"once":     format(d.Once),
		"bytewise": format(d.Bytewise),
		"lag":      format(d.Lag),
		"first":    format(d.First),
	}
	values := struct {
		Dialect
		MaxUsers   int
		SessionGap time.Duration
	}{d, people.MaxUsers, people.SessionGap}

	var sql strings.Builder
	statements := template.Must(template.New("views").Funcs(functions).Parse(d.withOwnNames(source)))
	if err := statements.Execute(&sql, values); err != nil {
		panic(err) // Nothing that a user gives can make the template fail.
	}
	return sql.String()
}

var camelCase = regexp.MustCompile(`\b([a-z]+)([A-Z][a-z]+)\b`)

func (d Dialect) withOwnNames(text string) string {
	if !d.SnakeCase {
		return text
	}
	return camelCase.ReplaceAllStringFunc(text, func(name string) string {
		return strings.ToLower(camelCase.ReplaceAllString(name, "${1}_${2}"))
	})
}
