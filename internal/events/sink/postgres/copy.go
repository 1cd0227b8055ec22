package postgres

import (
	"bytes"
	"context"
	"io"
	"strings"
)

// copyRows inserts rows with COPY. Its text format leaves parsing to the server, and so suits a column of any type.
func (db *database) copyRows(ctx context.Context, t *table, rows []row) error {
	if len(rows) == 0 {
		return nil
	}
	data := &copyData{rows: rows, positions: map[*column]int{}}
	var names []string
	for _, r := range rows {
		for _, c := range r.cells {
			if _, listed := data.positions[c.column]; !listed {
				data.positions[c.column] = len(names)
				names = append(names, quoted(c.column.Name))
			}
		}
	}
	data.line = make([]*cell, len(names))
	return db.copyFrom(ctx, "COPY "+t.String()+" ("+strings.Join(names, ", ")+") FROM STDIN", data)
}

// copyData encodes rows as they are read. Sparse rows of a wide table are far larger than their events.
type copyData struct {
	rows      []row
	positions map[*column]int
	line      []*cell
	buffer    bytes.Buffer
}

func (d *copyData) Read(p []byte) (int, error) {
	for d.buffer.Len() < len(p) && len(d.rows) > 0 {
		d.encode(d.rows[0])
		d.rows = d.rows[1:]
	}
	if d.buffer.Len() == 0 {
		return 0, io.EOF
	}
	return d.buffer.Read(p)
}

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

func (d *copyData) encode(r row) {
	clear(d.line)
	for i, c := range r.cells {
		d.line[d.positions[c.column]] = &r.cells[i]
	}
	for i, c := range d.line {
		if i > 0 {
			d.buffer.WriteByte('\t')
		}
		if c == nil {
			d.buffer.WriteString(`\N`)
		} else {
			d.buffer.WriteString(copyEscapes.Replace(c.text))
		}
	}
	d.buffer.WriteByte('\n')
}
