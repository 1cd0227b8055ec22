package table

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
)

// TimeLayout is how a stored line writes its timestamp and receivedAt.
const TimeLayout = "2006-01-02T15:04:05.000Z"

// A Row has one cell for each of [Columns].
type Row [Width]Cell

// A Cell is one column's value. Its zero value is NULL.
type Cell struct {
	Valid bool
	// Bytes is the value in a Text or JSON column.
	Bytes []byte
	// Millis is the value in a Time column, since the Unix epoch.
	Millis int64
}

// AppendLine appends the event that the row was made from. Its top-level keys come in the order of
// the columns and their text may be escaped differently; what is nested keeps its bytes.
func (r *Row) AppendLine(line []byte) event.Line {
	line = append(line, '{')
	start := len(line)
	for i := range r[:Extra] {
		if r[i].Valid {
			line = appendMember(line, Columns[i], &r[i])
			line = append(line, ',')
		}
	}
	if extra := r[Extra].Bytes; len(extra) > len("{}") {
		return append(line, extra[1:]...)
	}
	if len(line) > start {
		line = line[:len(line)-len(",")]
	}
	return append(line, '}')
}

func appendMember(line []byte, column Column, cell *Cell) []byte {
	line = append(line, '"')
	line = append(line, column.Name...)
	line = append(line, `":`...)
	switch column.Kind {
	case Text:
		line, _ = jsontext.AppendQuote(line, cell.Bytes) // It puts U+FFFD for what it complains of.
		return line
	case Time:
		line = append(line, '"')
		line = time.UnixMilli(cell.Millis).UTC().AppendFormat(line, TimeLayout)
		return append(line, '"')
	default:
		return append(line, cell.Bytes...)
	}
}
