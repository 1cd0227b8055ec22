package warehouse

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/zeebo/xxh3"

	"hotpath/internal/events/sink"
)

// A Catalog reads and changes a warehouse's tables.
type Catalog interface {
	// Describe has an entry for each of the names, whether or not the schema has something by that name.
	Describe(ctx context.Context, schema string, names ...string) (map[string]*Table, error)
	// CountEventTables counts the schema's tables but for FixedTables and AccountsTable.
	CountEventTables(ctx context.Context, schema string) (int, error)
	// Migrate makes a table or adds its missing columns, as far as other nodes have left that to do.
	// If the warehouse works but will not make this change, the error is a *RefusedChange.
	Migrate(ctx context.Context, t *Table) error
}

// A RefusedChange is a table or a column that the warehouse will not make. Senders choose their names, so
// the events are stored without it.
type RefusedChange struct{ Err error }

func (e *RefusedChange) Error() string { return e.Err.Error() }
func (e *RefusedChange) Unwrap() error { return e.Err }

// A Planner turns events into rows for one warehouse. It makes one plan at a time, but may while others are loaded.
type Planner struct {
	Dialect *Dialect
	Catalog Catalog
	// MaxColumns is how wide invented names may make a table, and MaxTables how many tables they may give a schema.
	MaxColumns, MaxTables int
	// Declared has, by schema, the names that are reserved besides those in Segment's specs.
	Declared map[string][]sink.Declared
	Findings *Findings

	reserved map[string]*reservedNames // by schema
	// widenings keeps an event that is planned again from adding as many columns again. Each stands for
	// maxNewColumns columns, which bounds them.
	widenings map[widening]bool
}

type widening struct {
	schema, table string
	messageID     uint64 // its hash, since it may be long
}

func wideningOf(t *Table, messageID string) widening {
	return widening{t.Schema, t.Name, xxh3.HashString(messageID)}
}

// knownTables has what the catalog said of one schema's tables. A nil is a table that events cannot have.
type knownTables map[string]*Table

// Prepare reads the catalog, has the tables and columns made that some stored lines need, and
// returns their plan. A line that can never be stored is a *RowError.
func (pl *Planner) Prepare(ctx context.Context, schema string, lines []string) (*Plan, error) {
	if pl.reserved == nil {
		pl.reserved, pl.widenings = map[string]*reservedNames{}, map[widening]bool{}
	}
	if pl.reserved[schema] == nil {
		pl.reserved[schema] = reserveNames(pl.Dialect, pl.Declared[schema])
	}
	s := &survey{Planner: pl, schema: schema, known: knownTables{}, names: pl.tableNames(lines), frozen: map[string]bool{}}
	// This many plans outdated mean that other nodes are at work, and the group is better tried later.
	const maxPlans = 10
	for range maxPlans {
		if err := s.learn(ctx); err != nil {
			return nil, err
		}
		p, err := pl.plan(lines, s.known)
		if err != nil || len(p.incomplete()) == 0 {
			return p, err
		}
		for _, set := range p.incomplete() {
			if err := s.migrate(ctx, set.Table); err != nil {
				return nil, err
			}
			if !s.frozen[set.Table.Name] {
				pl.noteWidenings(set)
			}
		}
	}
	return nil, fmt.Errorf("the tables of schema %s keep changing", pl.Dialect.Quote(schema))
}

func (pl *Planner) noteWidenings(set *RowSet) {
	for _, id := range set.widenedBy {
		pl.widenings[wideningOf(set.Table, id)] = true
	}
}

// tableNames lists the tables that events may be for, in the order in which they first appear.
func (pl *Planner) tableNames(lines []string) (names []string) {
	seen := map[string]bool{"": true}
	for _, line := range lines {
		l := layouts[gjson.Get(line, "type").Str]
		if l == nil {
			continue
		}
		event := ""
		if l.table == tracksTable {
			event = pl.Dialect.Identifier(gjson.Get(line, "event").Str)
		}
		for _, name := range []string{l.table, l.secondTable(event)} {
			if !seen[name] {
				seen[name] = true
				names = append(names, strings.Clone(name)) // which outlives the line
			}
		}
	}
	return names
}
