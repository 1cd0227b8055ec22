package postgres

import (
	"context"
	"net"
	"strings"

	"hotpath/internal/events/sink/warehouse"
)

var copyEscapes = strings.NewReplacer(`\`, `\\`, "\t", `\t`, "\n", `\n`, "\r", `\r`)

const copyNull = `\N`

// appendRow writes COPY's text format, which leaves parsing to the server and so suits a column of any type.
func appendRow(b []byte, cells []*warehouse.Cell) []byte {
	for i, c := range cells {
		if i > 0 {
			b = append(b, '\t')
		}
		switch {
		case c == nil:
			b = append(b, copyNull...)
		case c.Plain:
			b = append(b, c.Text...)
		default:
			b = append(b, copyEscapes.Replace(c.Text)...)
		}
	}
	return b
}

// copyRows inserts some or all of a set's rows.
func (db *database) copyRows(ctx context.Context, set *warehouse.RowSet, rows []*warehouse.Row) error {
	if len(rows) == 0 {
		return nil
	}
	names := make([]string, len(set.Columns))
	for i, c := range set.Columns {
		names[i] = quoted(c.Name)
	}
	sql := "COPY " + set.Table.String() + " (" + strings.Join(names, ", ") + ") FROM STDIN"
	// An earlier row lacks the columns that later ones brought.
	const null = "\t" + copyNull
	ending := []byte(strings.Repeat(null, len(names)) + "\n")
	data := make(net.Buffers, 0, 2*len(rows))
	for _, r := range rows {
		data = append(data, r.Text, ending[r.Width*len(null):])
	}
	return db.copyFrom(ctx, sql, &data)
}
