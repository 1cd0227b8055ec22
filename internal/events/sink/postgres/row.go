package postgres

import (
	"time"

	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

type row struct {
	id    string
	cells []cell
	// extras counts the values in _extra.
	extras  int
	message *message
}

// A cell is a value that is not NULL.
type cell struct {
	column *column
	text   string
}

// A bodyPlace is where a row has its event's properties or traits.
type bodyPlace int

const (
	bodyInColumns bodyPlace = iota
	bodyInExtra
	bodyElsewhere
)

func (p *plan) addRow(t *table, m *message, body bodyPlace) error {
	r := row{id: m.id, message: m, cells: make([]cell, 0, min(len(m.fields), p.maxColumns)+3)}
	var rest extra
	room := maxRowSize
	for i := range m.fields {
		f := &m.fields[i]
		inBody := f.path.section == inBody
		if f.kind == gjson.Null || inBody && body == bodyElsewhere {
			continue
		}
		if !inBody || body == bodyInColumns {
			if exact := r.place(t.columnFor(f, p.maxColumns), f, &room); exact {
				continue
			}
		}
		if rest == nil {
			rest = extra{}
		}
		rest.set(f)
		r.extras++
	}

	r.cells = appendTime(r.cells, t.columns[loadedColumn], p.loadedAt)
	if m.event != "" && t.columns[eventColumn].Type.holdsText(m.event) {
		r.cells = append(r.cells, cell{t.columns[eventColumn], m.event})
	}
	if rest != nil {
		r.cells = append(r.cells, cell{t.columns[extraColumn], rest.String()})
	}
	p.rows[t] = append(p.rows[t], r)
	return t.checkID(m.id)
}

// place puts a field in a column, which may be nil, and reports whether the row now has its exact value.
func (r *row) place(c *column, f *field, room *int) (exact bool) {
	if c == nil {
		return false
	}
	text, ok := c.Type.convert(f)
	if f.path.section == inEnvelope {
		if ok {
			r.cells = append(r.cells, cell{c, text})
		} else if nearest, isTime := event.ClientTime(f.raw); isTime {
			// Dashboards go by sent_at, which some SDKs give in nanoseconds or as a number.
			r.cells = appendTime(r.cells, c, nearest)
		}
		return ok
	}
	size := c.Type.inlineSize(text)
	if !ok || size > *room {
		return false
	}
	*room -= size
	r.cells = append(r.cells, cell{c, text})
	return true
}

func appendTime(cells []cell, c *column, t time.Time) []cell {
	if !c.Type.isTime() {
		return cells
	}
	return append(cells, cell{c, formatTime(t)})
}
