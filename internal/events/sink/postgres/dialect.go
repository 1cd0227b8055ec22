package postgres

import (
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgtype"

	"hotpath/internal/events/sink/warehouse"
)

const maxNameSize = 63

// dialect has Postgres's own limits, with room left where the sink needs some.
var dialect = &warehouse.Dialect{
	MaxNameSize: maxNameSize,
	MaxIDSize:   2600, // fits an index entry of 2,704 bytes
	MaxNumbered: 1580, // leaves the standard columns their place among a table's 1,600
	MaxRowSize:  7600, // leaves the header and the standard columns theirs in a row's 8,160 bytes
	SizeInRow:   sizeInRow,
	Reserved:    []string{"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"},
	Types: map[warehouse.Kind]warehouse.Type{
		warehouse.Boolean: typeOf("boolean", pgtype.BoolOID, -1),
		warehouse.Decimal: typeOf("numeric", pgtype.NumericOID, -1),
		warehouse.Time:    typeOf("timestamptz", pgtype.TimestamptzOID, -1),
		warehouse.Text:    typeOf("text", pgtype.TextOID, -1),
		warehouse.JSON:    typeOf("jsonb", pgtype.JSONBOID, -1),
	},
	Quote:       quoted,
	CheckSchema: checkSchemaName,
	AppendRow:   appendRow,
}

func checkSchemaName(name string) error {
	malformed := name == "" || len(name) > maxNameSize || strings.ContainsRune(name, 0)
	if malformed || strings.HasPrefix(name, "pg_") || name == "information_schema" {
		return fmt.Errorf("give it a name of 1 to %d bytes that Postgres does not reserve", maxNameSize)
	}
	return nil
}

// quoted is the only way by which a name gets into SQL.
func quoted(parts ...string) string { return pgx.Identifier(parts).Sanitize() }

// typesByOID has what each type holds when it has no modifier.
var typesByOID = map[int]warehouse.Type{
	pgtype.BoolOID:        {Kind: warehouse.Boolean},
	pgtype.NumericOID:     {Kind: warehouse.Decimal},
	pgtype.Int2OID:        {Kind: warehouse.Integer, Size: 16},
	pgtype.Int4OID:        {Kind: warehouse.Integer, Size: 32},
	pgtype.Int8OID:        {Kind: warehouse.Integer, Size: 64},
	pgtype.Float4OID:      {Kind: warehouse.Float, Size: 32},
	pgtype.Float8OID:      {Kind: warehouse.Float, Size: 64},
	pgtype.TextOID:        {Kind: warehouse.Text},
	pgtype.VarcharOID:     {Kind: warehouse.Text},
	pgtype.TimestamptzOID: {Kind: warehouse.Time, Scale: 6},
	pgtype.TimestampOID:   {Kind: warehouse.Time, Scale: 6},
	pgtype.DateOID:        {Kind: warehouse.Date},
	pgtype.UUIDOID:        {Kind: warehouse.UUID},
	pgtype.JSONOID:        {Kind: warehouse.JSON},
	pgtype.JSONBOID:       {Kind: warehouse.JSON},
}

// typeOf reads a type as pg_attribute has it. The modifier encodes the likes of varchar's length, or is -1.
func typeOf(name string, oid, modifier int) warehouse.Type {
	const offset = 4 // which is added to the modifiers of varchar and numeric
	t := typesByOID[oid]
	t.Name = name
	switch {
	case modifier < 0:
	case t.Kind == warehouse.Text:
		t.Size = modifier - offset
	case t.Kind == warehouse.Time:
		t.Scale = modifier
	case t.Kind == warehouse.Decimal: // The precision is the upper half, and the scale the lowest 11 bits, with a sign.
		t.Size = (modifier - offset) >> 16
		t.Scale = int(int16(modifier-offset) << 5 >> 5)
	}
	return t
}

// maxInlineSize is the most that a value takes in its row, with padding. Postgres moves anything over
// 24 bytes out of a row that is too large.
const maxInlineSize = 27

// sizeInRow is no less than what a converted value takes in its row.
func sizeInRow(kind warehouse.Kind, text string) int {
	switch kind {
	case warehouse.Boolean:
		return 1
	case warehouse.Text:
		return min(len(text)+1, maxInlineSize)
	case warehouse.Decimal:
		return min(len(text)/2+9, maxInlineSize)
	case warehouse.Time:
		return 15
	}
	return maxInlineSize
}
