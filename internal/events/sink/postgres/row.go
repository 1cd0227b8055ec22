package postgres

import (
	"github.com/tidwall/gjson"

	"hotpath/internal/events/event"
)

// A bodyPlace is where a row has its event's properties or traits.
type bodyPlace int

const (
	bodyInColumns bodyPlace = iota
	bodyInExtra
	bodyElsewhere
)

// A rowBuilder gathers the values of one row.
type rowBuilder struct {
	cells []cell
	// room is what is left of maxRowSize.
	room   int
	extra  extra
	extras int
}

func (p *plan) addRow(set *rowSet, m *message, body bodyPlace) *row {
	t := set.table
	b := rowBuilder{cells: p.cells[:0], room: maxRowSize}
	for i := range m.fields {
		f := &m.fields[i]
		inBody := f.path.section == inBody
		switch {
		case f.kind == gjson.Null, inBody && body == bodyElsewhere:
		case inBody && body == bodyInExtra:
			b.addExtra(f)
		case f.path.section == inEnvelope:
			b.addStandard(p.columnFor(set, f), f)
		default:
			b.add(p.columnFor(set, f), f)
		}
	}

	b.cells = appendTime(b.cells, t.columns[loadedColumn], p.loadedAt)
	if m.event != "" && t.columns[eventColumn].Type.holdsText(m.event) {
		b.cells = append(b.cells, cell{t.columns[eventColumn], m.event, true})
	}
	if b.extra != nil {
		b.cells = append(b.cells, cell{t.columns[extraColumn], b.extra.String(), false})
	}
	r := set.add(m.id, b.cells)
	r.extras = b.extras
	p.cells = b.cells
	return r
}

// columnFor is the table's, by way of the field's slot.
func (p *plan) columnFor(set *rowSet, f *field) *column {
	if f.column == "" || set.index >= len(f.path.slot.columns) {
		return set.table.columnFor(f, p.maxColumns)
	}
	found := &f.path.slot.columns[set.index]
	if *found == nil {
		*found = set.table.columnFor(f, p.maxColumns)
	}
	return *found
}

// add puts a field in its column, which may be nil, or else in _extra.
func (b *rowBuilder) add(c *column, f *field) {
	text, ok := c.convert(f)
	if !ok || c.Type.inlineSize(text) > b.room {
		b.addExtra(f)
		return
	}
	b.room -= c.Type.inlineSize(text)
	b.cells = append(b.cells, cell{c, text, f.isPlain()})
}

// addStandard is add for a top-level value, for which a row always has room.
func (b *rowBuilder) addStandard(c *column, f *field) {
	text, ok := c.convert(f)
	if ok {
		b.cells = append(b.cells, cell{c, text, f.isPlain()})
		return
	}
	b.addExtra(f)
	if c == nil {
		return
	}
	// Dashboards go by sent_at, which some SDKs give in nanoseconds or as a number.
	if nearest, isTime := event.ClientTime(f.raw); isTime {
		b.cells = appendTime(b.cells, c, formatTime(nearest))
	}
}

func (b *rowBuilder) addExtra(f *field) {
	if b.extra == nil {
		b.extra = extra{}
	}
	b.extra.set(f)
	b.extras++
}

// convert is its type's, for a column that is there and can be written.
func (c *column) convert(f *field) (text string, ok bool) {
	if c == nil || c.Generated {
		return "", false
	}
	return c.Type.convert(f)
}

func appendTime(cells []cell, c *column, text string) []cell {
	if !c.Type.isTime() {
		return cells
	}
	return append(cells, cell{c, text, true})
}
