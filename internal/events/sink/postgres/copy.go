package postgres

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"slices"
	"strings"
)

// A cell is a value that is not NULL.
type cell struct {
	column *column
	text   string
	// plain says that text is known to have no backslash or control character.
	plain bool
}

// A row is in COPY's text format, which leaves parsing to the server and so suits a column of any type.
type row struct {
	id string
	// text has the first width columns of its set. The others are NULL.
	text  string
	width int
	// arrival orders the rows of a set as their events came.
	arrival int
	// extras counts the values in _extra.
	extras int
	// identify is set for a row of identifies that has a user.
	identify *identify
}

// A rowSet is the rows for one table. It names only the columns that they use, so others get their defaults.
type rowSet struct {
	table *table
	// index numbers the sets of a plan.
	index   int
	columns []*column
	rows    []*row

	// places has, by each column's index, its place in columns counted from 1.
	places []int
	line   []*cell
	buffer []byte
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

const copyNull = `\N`

// add encodes a row. It does not keep cells.
func (s *rowSet) add(id string, cells []cell) *row {
	clear(s.line)
	for i, c := range cells {
		place := s.placeOf(c.column)
		s.line[place] = &cells[i]
	}
	b := s.buffer[:0]
	for i, c := range s.line {
		if i > 0 {
			b = append(b, '\t')
		}
		switch {
		case c == nil:
			b = append(b, copyNull...)
		case c.plain:
			b = append(b, c.text...)
		default:
			b = append(b, copyEscapes.Replace(c.text)...)
		}
	}
	s.buffer = b
	r := &row{id: id, text: string(b), width: len(s.line), arrival: len(s.rows)}
	s.rows = append(s.rows, r)
	return r
}

func (s *rowSet) placeOf(c *column) int {
	for len(s.places) <= c.index {
		s.places = append(s.places, 0)
	}
	if s.places[c.index] == 0 {
		s.columns = append(s.columns, c)
		s.line = append(s.line, nil)
		s.places[c.index] = len(s.columns)
	}
	return s.places[c.index] - 1
}

// sortByID keeps the first row of each id. Two nodes that insert the same ids wait for each other,
// and would deadlock if they went in different orders.
func (s *rowSet) sortByID() {
	slices.SortFunc(s.rows, func(a, b *row) int { return cmp.Or(strings.Compare(a.id, b.id), a.arrival-b.arrival) })
	s.rows = slices.CompactFunc(s.rows, func(a, b *row) bool { return a.id == b.id })
}

// copyRows inserts some or all of a set's rows.
func (db *database) copyRows(ctx context.Context, set *rowSet, rows []*row) error {
	if len(rows) == 0 {
		return nil
	}
	names := make([]string, len(set.columns))
	for i, c := range set.columns {
		names[i] = quoted(c.Name)
	}
	sql := "COPY " + set.table.String() + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	return db.copyFrom(ctx, sql, &copyData{rows: rows, width: len(names)})
}

// copyData reads as rows of one width.
type copyData struct {
	rows   []*row
	width  int
	buffer bytes.Buffer
}

func (d *copyData) Read(p []byte) (int, error) {
	for d.buffer.Len() < len(p) && len(d.rows) > 0 {
		d.buffer.WriteString(d.rows[0].text)
		for range d.width - d.rows[0].width {
			d.buffer.WriteString("\t" + copyNull)
		}
		d.buffer.WriteByte('\n')
		d.rows = d.rows[1:]
	}
	if d.buffer.Len() == 0 {
		return 0, io.EOF
	}
	return d.buffer.Read(p)
}
