package postgres

import (
	"context"
	"fmt"
)

// maxPlans bounds how often other nodes can make a plan outdated before Flush reports it.
const maxPlans = 10

// knownTables has what the catalog said of one schema's tables. A nil is a table that events cannot have.
//
// It is forgotten when a flush ends or fails, so there is no lasting cache for another node, or for
// somebody who drops a table, to make stale.
type knownTables map[string]*table

// prepare reads the catalog, makes the tables and columns that a group needs, and returns its plan.
func (s *Sink) prepare(ctx context.Context, g *group, known knownTables) (*plan, error) {
	schema, err := s.config.schemaOf(g.source)
	if err != nil {
		return nil, &rowError{err}
	}
	if err := s.db.connect(ctx); err != nil {
		return nil, err
	}
	names := tableNames(g.lines)
	for range maxPlans {
		if err := s.learn(ctx, schema, names, known); err != nil {
			return nil, err
		}
		p, err := newPlan(g.lines, known, s.config.MaxColumns)
		if err != nil {
			return nil, err
		}
		incomplete := p.incomplete()
		if len(incomplete) == 0 {
			return p, nil
		}
		for _, t := range incomplete {
			if err := s.migrate(ctx, t); err != nil {
				return nil, err
			}
		}
	}
	return nil, fmt.Errorf("the tables of schema %s keep changing", quoted(schema))
}

// tableNames lists the tables that events may be for, in the order in which they first appear.
func tableNames(lines []string) (names []string) {
	seen := map[string]bool{}
	add := func(name string) {
		if !seen[name] {
			seen[name] = true
			names = append(names, name)
		}
	}
	for _, line := range lines {
		l := layouts[memberText(line, "type")]
		if l == nil {
			continue
		}
		add(l.table)
		switch l.table {
		case identifiesTable:
			add(usersTable)
		case tracksTable:
			if name := identifier(memberText(line, "event")); isEventTable(name) {
				add(name)
			}
		}
	}
	return names
}

// learn puts the named tables in known. An event cannot have its table if something else has the name,
// or if the schema is full. A fixed table has no substitute, so one that is unusable is an error.
func (s *Sink) learn(ctx context.Context, schema string, names []string, known knownTables) error {
	tables, err := s.db.describe(ctx, schema, names...)
	if err != nil {
		return err
	}
	var absent []string
	for _, name := range names {
		t := tables[name]
		known[name] = t
		err := t.checkShape()
		switch {
		case err != nil && isFixed(name):
			return fmt.Errorf("cannot load %s: %w", t, err)
		case err != nil:
			s.warnOnce("an event's table cannot be used, so its properties go in tracks._extra", t.String(), "reason", err)
			known[name] = nil
		case t.exists && !t.keyed:
			s.warnOnce("a table has no unique index on id; without any index on id, every batch reads all of it", t.String())
		case !t.exists && !isFixed(name):
			absent = append(absent, name)
		}
	}
	if len(absent) == 0 {
		return nil
	}

	count, err := s.db.countEventTables(ctx, schema)
	if err != nil {
		return err
	}
	room := min(max(s.config.MaxTables-count, 0), len(absent))
	for _, name := range absent[room:] {
		s.warnOnce("a schema has reached max_tables, so the properties of new events go in tracks._extra", quoted(schema))
		known[name] = nil
	}
	return nil
}
