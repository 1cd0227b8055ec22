package warehouse

import "hotpath/internal/events/event"

// A bodyPlace is where a row has its event's properties or traits.
type bodyPlace int

const (
	bodyInColumns bodyPlace = iota
	bodyInExtra
	bodyElsewhere
)

// A rowBuilder gathers the values of one row.
type rowBuilder struct {
	dialect *Dialect
	cells   []Cell
	// size is what properties, traits and context take of the row.
	size   int
	extra  extra
	extras int
}

func (p *Plan) addRow(set *RowSet, m *message, body bodyPlace) error {
	t := set.Table
	b := rowBuilder{dialect: t.dialect, cells: p.cells[:0]}
	for i := range m.fields {
		f := &m.fields[i]
		inBody := f.path.section == inBody
		switch {
		case f.isNull(), inBody && body == bodyElsewhere:
		case inBody && body == bodyInExtra:
			b.addExtra(f)
		case f.path.section == inEnvelope:
			b.addStandard(p.columnFor(set, f), f)
		default:
			b.add(p.columnFor(set, f), f)
		}
	}

	b.cells = appendTime(b.cells, t.Columns[loadedColumn], p.loadedAt)
	if m.event != "" && t.Columns[eventColumn].Type.holdsText(m.event) {
		b.cells = append(b.cells, Cell{t.Columns[eventColumn], m.event, true})
	}
	if b.extra != nil {
		b.cells = append(b.cells, Cell{t.Columns[ExtraColumn], b.extra.String(), false})
	}
	p.cells = b.cells
	set.add(m.id, b.cells, b.extras)
	return t.checkID(m.id)
}

// columnFor returns the column for a field, which may be a missing one, or nil if it can have none.
func (p *Plan) columnFor(set *RowSet, f *field) *Column {
	if f.column == "" {
		return nil
	}
	remembered := &f.path.slot.columns
	if set.index < len(remembered) && remembered[set.index] != nil {
		return remembered[set.index]
	}
	t := set.Table
	c := t.Columns[f.column]
	if c == nil {
		c = t.Need(f.column, t.dialect.typeFor(f), p.maxColumns)
	}
	if set.index < len(remembered) {
		remembered[set.index] = c
	}
	return c
}

// add puts a field in its column, which may be nil, or else in _extra.
func (b *rowBuilder) add(c *Column, f *field) {
	if text, ok := c.convert(f); ok {
		if size := b.size + b.dialect.SizeInRow(c.Type.Kind, text); size <= b.dialect.MaxRowSize {
			b.size = size
			b.cells = append(b.cells, Cell{c, text, f.isPlain()})
			return
		}
	}
	b.addExtra(f)
}

// addStandard is add for a top-level value, for which a row always has room.
func (b *rowBuilder) addStandard(c *Column, f *field) {
	if text, ok := c.convert(f); ok {
		b.cells = append(b.cells, Cell{c, text, f.isPlain()})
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
func (c *Column) convert(f *field) (text string, ok bool) {
	if c == nil || c.Generated {
		return "", false
	}
	return c.Type.convert(f)
}

func appendTime(cells []Cell, c *Column, text string) []Cell {
	if c.Type.Kind != Time {
		return cells
	}
	return append(cells, Cell{c, text, true})
}
