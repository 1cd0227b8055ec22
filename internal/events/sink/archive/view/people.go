package view

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/people/views"
	"hotpath/internal/events/sink/archive/rewrite"
)

// DuckDBDialect is for the views of people over [DuckDB]'s.
var DuckDBDialect = views.Dialect{
	MessageID: "messageId",
	HasAsOf:   true,
	Quote:     duckDBQuote,
	Context:   func(object, key string) string { return fmt.Sprintf("nullif(context ->> '$.%s.%s', '')", object, key) },
	// With type and event among the keys, a condition on them is applied first. The search for the key
	// spares nearly every context from being parsed, and is quicker for not starting with a quote.
	Once: "SELECT DISTINCT ON (sourceName, messageId, type, event) * FROM %s\n" +
		`  WHERE CASE WHEN contains(context, 'bot"') THEN coalesce(context ->> 'bot', 'false') = 'false' ELSE true END`,
	IsID: "CASE WHEN strlen(%[1]s) > %[3]d AND %[1]s >= '1' THEN true\n" +
		"      ELSE ltrim(%[1]s, '0-') <> '' AND NOT list_contains([%[2]s], lower(%[1]s)) END",
	Bytewise: "%s",
	Lag:      "lag(%s)",
	First:    "arg_min_null(%s, place) FILTER (%s)",
	Earliest: "TIMESTAMP '-infinity'",
	Latest:   "TIMESTAMP 'infinity'",
}

// Files is an archive as a [people.Store]. Each question reads all of it.
type Files struct{ Archive *rewrite.Archive }

// Sightings implements people.Source.
func (f Files) Sightings(ctx context.Context, ids []string, visit func(people.Sighting)) error {
	return f.Events(ctx, ids, func(line event.Line) error {
		if sighting := people.SightingOf(line); sighting.User != "" {
			visit(sighting)
		}
		return nil
	})
}

// Events implements people.Store.
func (f Files) Events(ctx context.Context, ids []string, visit func(event.Line) error) error {
	wanted := make(map[string]bool, len(ids))
	for _, id := range ids {
		wanted[id] = true
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var oneAtATime sync.Mutex
	failed, err := f.Archive.Scan(ctx, f.Archive.AllLinked(ctx, stop), func(_ rewrite.File, line event.Line) {
		if has := line.IDs(); !wanted[string(has.User)] && !wanted[string(has.Anonymous)] && !wanted[string(has.Previous)] {
			return
		}
		oneAtATime.Lock()
		defer oneAtATime.Unlock()
		if err := visit(line); err != nil {
			stop(err)
		}
	})
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	for _, failure := range failed {
		if err == nil && !errors.Is(failure, rewrite.ErrUnknownFormat) {
			err = fmt.Errorf("cannot read %w", failure)
		}
	}
	return err
}
