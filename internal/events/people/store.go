package people

import (
	"context"
	"time"

	"hotpath/internal/events/event"
)

// A Store is a place from which a person's events can be read back.
type Store interface {
	Source
	// Events visits the events whose userId, anonymousId or previousId is among ids, one at a time and in
	// any order. It may visit one twice. A line lasts until visit returns, and an error from that ends it.
	Events(ctx context.Context, ids []string, visit func(event.Line) error) error
}

// A Profiler is a [Store] whose events have lost their nulls, as a warehouse's rows have.
type Profiler interface {
	// ClearedTraits returns when each trait that these users no longer have was set to null.
	ClearedTraits(ctx context.Context, users []string) (map[string]time.Time, error)
}

// A Database is a sink's settings, if that sink keeps events in tables that SQL can read.
type Database interface {
	// Engine names its SQL, as `hotpath sql --for` does.
	Engine() string
}

// A Viewer is the open sink of a [Database].
type Viewer interface {
	Store
	// Views returns the statements that make the views of package views there.
	Views(ctx context.Context, placeholders Placeholders) (string, error)
}
