package warehouse

import "hotpath/internal/events/event"

// A bodyPlace is where a row has its event's properties or traits.
type bodyPlace int

const (
	bodyInColumns bodyPlace = iota
	bodyInExtra
	bodyElsewhere
)

// sections lists those that fill columns, in the order in which they get new ones.
func (b bodyPlace) sections() []section {
	if b == bodyInColumns {
		return []section{inEnvelope, inBody, inContext}
	}
	return []section{inEnvelope, inContext}
}

// A rowBuilder gathers the values of one row. A plan has one, for its buffers' sake.
type rowBuilder struct {
	plan  *Plan
	table *Table
	cells []Cell
	// size is what properties, traits and context take of the row.
	size   int
	extra  extraWriter
	extras int
}

func (b *rowBuilder) build(set *RowSet, m *message, body bodyPlace) (*Row, error) {
	t := set.Table
	id, err := t.keyFor(m.id)
	if err != nil {
		return nil, err
	}
	b.table, b.cells, b.size, b.extras = t, b.cells[:0], 0, 0
	b.extra.reset()
	widened := false
	for i := range m.fields {
		f := &m.fields[i]
		inBody := f.path.section == inBody
		if f.isNull() || inBody && body == bodyElsewhere {
			continue
		}
		if inBody && body == bodyInExtra {
			b.addExtra(nil, f)
			continue
		}
		c := set.column(f)
		if c == nil && f.column != "" && !widened {
			b.plan.widen(set, m, body.sections())
			c, widened = set.column(f), true
		}
		switch {
		case f.path.section != inEnvelope:
			b.add(c, f)
		case f.column == "id" && id != m.id:
			b.cells = append(b.cells, Cell{c, id, true})
			b.addExtra(nil, f)
		default:
			b.addStandard(c, f)
		}
	}

	b.cells = appendTime(b.cells, t.Columns[loadedColumn], b.plan.loadedAt)
	if m.event != "" && t.Columns[eventColumn].Type.holdsText(m.event) {
		b.cells = append(b.cells, Cell{t.Columns[eventColumn], m.event, true})
	}
	if !b.extra.isEmpty() {
		b.cells = append(b.cells, Cell{t.Columns[ExtraColumn], b.extra.finish(), false})
	}
	return set.add(id, b.cells, b.extras), nil
}

// add puts a field in its column, which may be nil, or else in _extra. A time that is cut is in both.
func (b *rowBuilder) add(c *Column, f *field) {
	text, exact := c.convert(f)
	fits := exact
	if !exact {
		text, fits = c.cutTime(f)
	}
	if !fits || !b.takeRoom(c, text) {
		b.addExtra(c, f)
		return
	}
	b.cells = append(b.cells, Cell{c, text, f.isPlain()})
	if !exact && !f.isCopy {
		b.extra.add(f)
	}
}

func (b *rowBuilder) takeRoom(c *Column, text string) (ok bool) {
	size := b.size + b.table.dialect.SizeInRow(c.Type.Kind, text)
	if size > b.table.dialect.MaxRowSize {
		return false
	}
	b.size = size
	return true
}

// addStandard is add for a top-level value, for which a row always has room.
func (b *rowBuilder) addStandard(c *Column, f *field) {
	if text, ok := c.convert(f); ok {
		b.cells = append(b.cells, Cell{c, text, f.isPlain()})
		return
	}
	text, isTime := c.cutTime(f)
	if !isTime && c != nil && !c.Generated && c.Type.Kind == Time {
		// Dashboards go by sent_at, which some SDKs give as a number.
		nearest, ok := event.ClientTime(f.raw)
		text, isTime = formatTime(nearest), ok
	}
	if !isTime {
		b.addExtra(c, f)
		return
	}
	b.cells = append(b.cells, Cell{c, text, true})
	b.extra.add(f)
}

// addExtra is for a field that does not fit its column, or has none.
func (b *rowBuilder) addExtra(c *Column, f *field) {
	if f.isCopy { // The row has it as context too.
		return
	}
	b.extra.add(f)
	if f.isDrift() {
		b.extras++
	}
	if c != nil {
		b.plan.noteMisfit(b.table, c)
	}
}

// convert is its type's, for a column that is there and can be written.
func (c *Column) convert(f *field) (text string, ok bool) {
	if c == nil || c.Generated {
		return "", false
	}
	return c.Type.convert(f)
}

// cutTime is its type's, on the same terms.
func (c *Column) cutTime(f *field) (text string, ok bool) {
	if c == nil || c.Generated {
		return "", false
	}
	return c.Type.cutTime(f.text)
}

func appendTime(cells []Cell, c *Column, text string) []Cell {
	if c.Type.Kind != Time {
		return cells
	}
	return append(cells, Cell{c, text, true})
}
