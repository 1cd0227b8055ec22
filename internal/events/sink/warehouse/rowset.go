package warehouse

import (
	"cmp"
	"encoding/binary"
	"maps"
	"slices"
	"strings"
)

// A Cell is a value that is not NULL.
type Cell struct {
	Column *Column
	Text   string
	// Plain says that Text is known to have no backslash or control character.
	Plain bool
}

// A Row is ready for loading.
type Row struct {
	ID string
	// Text has the first Width columns of its set, as the dialect encodes them. The others are NULL.
	Text  []byte
	Width int
	// Extras counts the values that it puts in _extra.
	Extras int
	// Inserted is for the sink to set, before profiles are merged. A row that was there already is a repeat.
	Inserted bool
	// arrival orders the rows of a set as their events came.
	arrival int
	// idStart is the first bytes of ID as a number, by which rows are sorted without reading their lines again.
	idStart uint64
}

// A RowSet is the rows for one table. It names only the columns that they use, so others get their defaults.
type RowSet struct {
	Table   *Table
	Columns []*Column
	Rows    []*Row

	// updates has the events for each profile, by its id and in the order of their arrival. A table of
	// profiles has these and no rows.
	updates map[string][]update
	// widenedBy has the ids of the events that have asked for as many columns as one may.
	widenedBy []string

	// index numbers the sets of a plan.
	index int
	// places has, by each column's index, its place in Columns counted from 1.
	places []int
	line   []*Cell
	// buffer is the plan's.
	buffer *[]byte
}

// HoldsEvents is its table's.
func (s *RowSet) HoldsEvents() bool { return s.Table.HoldsEvents() }

// ProfileIDs lists in order the rows of a table of profiles that the plan's events are for.
func (s *RowSet) ProfileIDs() []string { return slices.Sorted(maps.Keys(s.updates)) }

// order is the table's name, but puts accounts behind groups, as users is behind identifies.
func (s *RowSet) order() string {
	if s.Table.Name == AccountsTable {
		return GroupsTable + " " + AccountsTable
	}
	return s.Table.Name
}

// column returns the column that the table has for a field, or nil.
func (s *RowSet) column(f *field) *Column {
	if f.column == "" {
		return nil
	}
	remembered := &f.path.slot.columns
	if s.index >= len(remembered) {
		return s.Table.Columns[f.column]
	}
	if remembered[s.index] == nil {
		remembered[s.index] = s.Table.Columns[f.column]
	}
	return remembered[s.index]
}

// add encodes a row. It does not keep cells.
func (s *RowSet) add(id string, cells []Cell, extras int) *Row {
	for i, c := range cells {
		place := s.placeOf(c.Column)
		s.line[place] = &cells[i]
	}
	*s.buffer = s.Table.dialect.AppendRow((*s.buffer)[:0], s.line)
	clear(s.line) // which would keep a large value in memory
	var idStart [8]byte
	copy(idStart[:], id)
	row := &Row{
		ID: id, Text: slices.Clone(*s.buffer), Width: len(s.line), Extras: extras,
		arrival: len(s.Rows), idStart: binary.BigEndian.Uint64(idStart[:]),
	}
	s.Rows = append(s.Rows, row)
	return row
}

func (s *RowSet) placeOf(c *Column) int {
	for len(s.places) <= c.Index {
		s.places = append(s.places, 0)
	}
	if s.places[c.Index] == 0 {
		s.Columns = append(s.Columns, c)
		s.line = append(s.line, nil)
		s.places[c.Index] = len(s.Columns)
	}
	return s.places[c.Index] - 1
}

// sortByID keeps the first row of each id. Two nodes that insert the same ids wait for each other,
// and would deadlock if they went in different orders.
func (s *RowSet) sortByID() {
	slices.SortFunc(s.Rows, func(a, b *Row) int {
		if a.idStart != b.idStart {
			return cmp.Compare(a.idStart, b.idStart)
		}
		return cmp.Or(strings.Compare(a.ID, b.ID), a.arrival-b.arrival)
	})
	s.Rows = slices.CompactFunc(s.Rows, func(a, b *Row) bool { return a.idStart == b.idStart && a.ID == b.ID })
}
