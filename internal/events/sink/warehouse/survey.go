package warehouse

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"hotpath/internal/platform/snake"
)

// A survey finds out which tables one group of events can have.
type survey struct {
	*Planner
	schema string
	known  knownTables
	// names has the tables that the events are for. One that they cannot have leaves it for good, so that
	// no choice of names keeps the plan from settling.
	names []string
	// frozen has the tables for which the warehouse has refused a change.
	frozen map[string]bool
}

// learn puts the tables in known. An event cannot have its table if something else has the name, or if the
// schema is full. A fixed table has no substitute, so one that is unusable is an error.
func (s *survey) learn(ctx context.Context) error {
	for _, name := range s.names {
		delete(s.known, name) // so that hundreds of wide tables are not in memory twice
	}
	tables, err := s.describe(ctx, s.withFormerNames())
	if err != nil {
		return err
	}
	var absent []*Table
	for _, name := range s.names {
		t := tables[name]
		t.Reserved, t.frozen = IsFixed(name) || s.reserved[s.schema].tables[name], s.frozen[name]
		s.known[name] = t
		if err := t.CheckShape(); err != nil && IsFixed(name) {
			return fmt.Errorf("cannot load %s: %w", t, err)
		} else if err != nil {
			s.giveUp(t, err)
		} else if s.takesView(t) {
			s.giveUp(t, errors.New("its name is kept for a view"))
		} else if !t.Exists && !t.Reserved {
			absent = append(absent, t)
		}
		s.noteFormerNames(t, tables)
	}
	if err := s.admit(ctx, absent); err != nil {
		return err
	}
	s.dropGivenUp()
	return nil
}

// takesView reports whether a new table would stand where dashboards look for the view of one that is known beforehand.
func (s *survey) takesView(t *Table) bool {
	viewed, _ := strings.CutSuffix(t.Name, s.Dialect.ViewSuffix)
	return !t.Exists && viewed != t.Name && (IsFixed(viewed) || !t.Reserved && s.reserved[s.schema].tables[viewed])
}

// describe asks for some tables at a time, since one answer about hundreds of wide ones might time out.
func (s *survey) describe(ctx context.Context, names []string) (map[string]*Table, error) {
	const tablesAtOnce = 100
	tables := map[string]*Table{}
	for names := range slices.Chunk(names, tablesAtOnce) {
		some, err := s.Catalog.Describe(ctx, s.schema, names...)
		if err != nil {
			return nil, err
		}
		maps.Copy(tables, some)
	}
	return tables, nil
}

// admit gives up those of the absent tables that the schema has no room for.
func (s *survey) admit(ctx context.Context, absent []*Table) error {
	if len(absent) == 0 {
		return nil
	}
	count, err := s.Catalog.CountEventTables(ctx, s.schema)
	if err != nil {
		return err
	}
	room := min(max(s.MaxTables-count, 0), len(absent))
	for _, t := range absent[room:] {
		s.known[t.Name] = nil
		s.Findings.observe(observation{kind: fullSchema, schema: s.schema}, 1)
	}
	return nil
}

// migrate has a table made or changed. After one refusal the events do without new columns, and after
// another without the table.
func (s *survey) migrate(ctx context.Context, t *Table) error {
	err := s.Catalog.Migrate(ctx, t)
	refusal, isRefusal := errors.AsType[*RefusedChange](err)
	switch {
	case !isRefusal, t.frozen && IsFixed(t.Name):
		return err
	case t.frozen:
		s.giveUp(t, refusal)
		s.dropGivenUp()
	default:
		s.frozen[t.Name] = true
		s.Findings.NoteUnusable(t, refusal)
	}
	return nil
}

func (s *survey) giveUp(t *Table, reason error) {
	s.known[t.Name] = nil
	s.Findings.NoteUnusable(t, reason)
}

func (s *survey) dropGivenUp() {
	s.names = slices.DeleteFunc(s.names, func(name string) bool { return s.known[name] == nil })
}

// withFormerNames adds to the tables those that Segment would put their events in.
func (s *survey) withFormerNames() []string {
	names := slices.Clone(s.names)
	for _, name := range s.names {
		if former := s.formerName(name); former != "" {
			names = append(names, former)
		}
	}
	return names
}

// noteFormerNames looks for the older table and columns that may have the history of a table's own.
func (s *survey) noteFormerNames(t *Table, tables map[string]*Table) {
	if former := tables[s.formerName(t.Name)]; t.Exists && former != nil && former.Exists && !IsFixed(former.Name) {
		s.Findings.observe(observation{replacedName, s.schema, t.Name, "", former.String()}, 1)
	}
	for _, c := range t.Columns {
		if former := t.Columns[s.formerName(c.Name)]; former != nil && former.Index < c.Index && !t.IsStandard(former.Name) {
			s.Findings.observe(observation{replacedName, s.schema, t.Name, c.Name, s.Dialect.Quote(former.Name)}, 1)
		}
	}
}

// formerName is a name without its letters of other scripts, or "" if it has none of those or nothing else.
func (s *survey) formerName(name string) string {
	if !snake.HasOtherScript(name) {
		return ""
	}
	return snake.ASCII(name)
}
