// Package warehouse lays events out in Segment's tables, for any warehouse. docs/warehouse.md has the rules.
//
// Events are flattened (flatten.go), and each value is converted for its column or kept in _extra (row.go).
// A Planner has the missing tables and columns made, and returns a Plan of rows. A sink supplies a Dialect
// and a Catalog, stores the rows, and has the Plan merge traits into the profiles that it reads (merge.go).
//
// Anyone can send events. So the memory that one takes is bounded by its size and not by its shape, names
// that are known beforehand have a place whatever else is sent (names.go), and no name can stop the loading.
package warehouse

import (
	"unicode/utf8"

	"hotpath/internal/platform/snake"
)

// A Dialect is what the layout must know of one kind of warehouse.
type Dialect struct {
	// MaxNameSize limits the name of a table or column, and MaxIDSize the id of a row, in bytes.
	MaxNameSize, MaxIDSize int
	// MaxNumbered limits a table's Numbered. Only standard columns are added beyond it.
	MaxNumbered int
	// MaxRowSize is what properties, traits and context may take of a row, as SizeInRow counts it.
	MaxRowSize int
	SizeInRow  func(kind Kind, text string) int
	// Reserved names are the warehouse's own, and no column can have one.
	Reserved []string
	// Types has the type of a new column for Boolean, Decimal, Time, Text and JSON.
	Types map[Kind]Type
	// Quote writes the name of a schema, or of a table in one.
	Quote func(parts ...string) string
	// CheckSchema says what a name lacks to be a schema's.
	CheckSchema func(name string) error
	// ViewSuffix, if set, makes the name of the view that is beside each table.
	ViewSuffix string
	// AppendRow encodes a row for loading. A nil cell is NULL.
	AppendRow func(b []byte, cells []*Cell) []byte
}

// Identifier is the name of the table or column for some text. It starts with no underscore, and may be empty.
func (d *Dialect) Identifier(text string) string { return d.truncated(snake.Case(text)) }

func (d *Dialect) truncated(name string) string {
	if len(name) <= d.MaxNameSize {
		return name
	}
	end := d.MaxNameSize
	for !utf8.RuneStart(name[end]) {
		end--
	}
	return name[:end]
}
