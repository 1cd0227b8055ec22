package clickhouse

import (
	"bytes"
	"time"

	"hotpath/internal/events/table"
)

// appendRow appends a line of ClickHouse's TabSeparated format. It is the one text format that does
// not escape the quotes in JSON, and unlike the binary ones it suits a table with other column types.
func appendRow(text []byte, row *table.Row) []byte {
	for i := range row {
		text = appendCell(text, &row[i], i)
		text = append(text, '\t')
	}
	text[len(text)-1] = '\n'
	return text
}

func appendCell(text []byte, cell *table.Cell, column int) []byte {
	switch {
	case !cell.Valid && !isKey(column):
		return append(text, `\N`...)
	case table.Columns[column].Kind == table.Time:
		return time.UnixMilli(cell.Millis).UTC().AppendFormat(text, time.RFC3339Nano)
	default:
		return appendEscaped(text, cell.Bytes)
	}
}

func appendEscaped(text, value []byte) []byte {
	const special, letters = "\\\t\n\r\x00", `\tnr0`
	for {
		i := bytes.IndexAny(value, special)
		if i < 0 {
			return append(text, value...)
		}
		text = append(text, value[:i]...)
		text = append(text, '\\', letters[bytes.IndexByte([]byte(special), value[i])])
		value = value[i+1:]
	}
}
