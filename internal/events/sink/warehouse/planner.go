package warehouse

import (
	"context"
	"fmt"

	"github.com/tidwall/gjson"
)

// maxPlans bounds how often other nodes can make a plan outdated before Prepare reports it.
const maxPlans = 10

// A Catalog reads and changes a warehouse's tables.
type Catalog interface {
	// Describe has an entry for each of the names, whether or not the schema has something by that name.
	Describe(ctx context.Context, schema string, names ...string) (map[string]*Table, error)
	// CountEventTables counts the schema's tables that are not FixedTables.
	CountEventTables(ctx context.Context, schema string) (int, error)
	// Migrate makes a table or adds its missing columns, as far as other nodes have left that to do.
	Migrate(ctx context.Context, t *Table) error
}

// A Planner turns events into rows for one warehouse.
type Planner struct {
	Dialect *Dialect
	Catalog Catalog
	// MaxColumns is how wide events may make a table, and MaxTables how many of their own a schema may have.
	MaxColumns, MaxTables int
	// Warn is told, for every group of events, of a table or schema that keeps values out of columns.
	Warn func(text, name string, args ...any)
}

// KnownTables has what the catalog said of one schema's tables. A nil is a table that events cannot have.
// Keep it no longer than a batch, since another node, or somebody who drops a table, can make it stale.
type KnownTables map[string]*Table

// Prepare reads the catalog into known, has the tables and columns made that some stored lines need, and
// returns their plan. A line that can never be stored is a *RowError.
func (pl *Planner) Prepare(ctx context.Context, schema string, lines []string, known KnownTables) (*Plan, error) {
	names := pl.tableNames(lines)
	for range maxPlans {
		if err := pl.learn(ctx, schema, names, known); err != nil {
			return nil, err
		}
		p, err := pl.plan(lines, known)
		if err != nil || len(p.incomplete()) == 0 {
			return p, err
		}
		for _, set := range p.incomplete() {
			if err := pl.Catalog.Migrate(ctx, set.Table); err != nil {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("the tables of schema %s keep changing", pl.Dialect.Quote(schema))
}

// PlanAhead returns the plan for some lines, or nil if that takes Prepare. It does not use the catalog,
// so it can run while another plan is loaded.
func (pl *Planner) PlanAhead(lines []string, known KnownTables) *Plan {
	p, err := pl.plan(lines, known)
	if err != nil || len(p.incomplete()) > 0 {
		return nil
	}
	return p
}

// tableNames lists the tables that events may be for, in the order in which they first appear.
func (pl *Planner) tableNames(lines []string) (names []string) {
	seen := map[string]bool{"": true}
	for _, line := range lines {
		l := layouts[gjson.Get(line, "type").Str]
		if l == nil {
			continue
		}
		for _, name := range []string{l.table, l.secondTable(pl.Dialect.Identifier(gjson.Get(line, "event").Str))} {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// learn puts the named tables in known. An event cannot have its table if something else has the name,
// or if the schema is full. A fixed table has no substitute, so one that is unusable is an error.
func (pl *Planner) learn(ctx context.Context, schema string, names []string, known KnownTables) error {
	tables, err := pl.Catalog.Describe(ctx, schema, names...)
	if err != nil {
		return err
	}
	var absent []string
	for _, name := range names {
		t := tables[name]
		known[name] = t
		err := t.CheckShape()
		switch {
		case err != nil && IsFixed(name):
			return fmt.Errorf("cannot load %s: %w", t, err)
		case err != nil:
			pl.Warn("an event's table cannot be used, so its properties go in tracks._extra", t.String(), "reason", err)
			known[name] = nil
		case !t.Exists && !IsFixed(name):
			absent = append(absent, name)
		}
	}
	if len(absent) == 0 {
		return nil
	}

	count, err := pl.Catalog.CountEventTables(ctx, schema)
	if err != nil {
		return err
	}
	room := min(max(pl.MaxTables-count, 0), len(absent))
	for _, name := range absent[room:] {
		pl.Warn("a schema has reached max_tables, so the properties of new events go in tracks._extra", pl.Dialect.Quote(schema))
		known[name] = nil
	}
	return nil
}
