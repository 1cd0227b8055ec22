package warehouse

import (
	"cmp"
	"slices"

	"hotpath/internal/events/sink"
)

// reservedNames are those of one schema's tables and columns that are known beforehand. They are made
// when an event first needs them, even beyond the limits, and may have a type that no sender can choose.
type reservedNames struct {
	tables map[string]bool
	// columns has the kind of each, or Unknown to leave that to its first value. The fixed table of a type
	// stands for every table that such events fill.
	columns map[columnPlace]Kind
}

type columnPlace struct{ table, column string }

var declaredKinds = map[sink.DeclaredKind]Kind{
	sink.DeclaredText: Text, sink.DeclaredNumber: Decimal, sink.DeclaredBoolean: Boolean, sink.DeclaredTime: Time,
}

// reserveNames has those in Segment's specs and the declared ones, whose kinds win.
func reserveNames(d *Dialect, declared []sink.Declared) *reservedNames {
	names := &reservedNames{tables: map[string]bool{AccountsTable: true}, columns: map[columnPlace]Kind{}}
	for _, name := range slices.Concat(segmentSpecs(), declared) {
		for eventType, l := range layouts {
			if name.Type == eventType || name.Type == "" {
				names.reserve(name, l, d)
			}
		}
	}
	return names
}

func (n *reservedNames) reserve(name sink.Declared, l *layout, d *Dialect) {
	table := l.table
	if name.Event != "" && l.table == tracksTable {
		table = l.secondTable(d.Identifier(name.Event))
		n.tables[table] = true
	}
	p := &path{layout: l}
	for _, key := range name.Path {
		if p.parent != nil && !p.flattens {
			return
		}
		p = p.addChild(key, d)
	}
	place := columnPlace{table, p.column}
	n.columns[place] = cmp.Or(declaredKinds[name.Kind], n.columns[place])
}

// columnFor describes the column that a field would add to a table.
func (n *reservedNames) columnFor(t *Table, f *field) Column {
	own, isOwn := n.columns[columnPlace{t.Name, f.column}]
	common, isCommon := n.columns[columnPlace{f.path.layout.table, f.column}]
	typ, isChosen := t.dialect.Types[cmp.Or(own, common)]
	if !isChosen {
		typ = t.dialect.typeFor(f)
	}
	return Column{Name: f.column, Type: typ, Reserved: isOwn || isCommon || t.IsStandard(f.column)}
}
