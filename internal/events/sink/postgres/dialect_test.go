package postgres

import (
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgtype"
	"github.com/stretchr/testify/assert"

	"hotpath/internal/events/sink/warehouse"
)

func TestATypeIsReadFromItsOIDAndModifier(t *testing.T) {
	for name, c := range map[string]struct {
		oid, modifier int
		kind          warehouse.Kind
		size, scale   int
	}{
		"text":          {pgtype.TextOID, -1, warehouse.Text, 0, 0},
		"varchar(512)":  {pgtype.VarcharOID, 516, warehouse.Text, 512, 0},
		"bigint":        {pgtype.Int8OID, -1, warehouse.Integer, 64, 0},
		"real":          {pgtype.Float4OID, -1, warehouse.Float, 32, 0},
		"numeric":       {pgtype.NumericOID, -1, warehouse.Decimal, 0, 0},
		"numeric(10,2)": {pgtype.NumericOID, 655366, warehouse.Decimal, 10, 2},
		"numeric(2,-3)": {pgtype.NumericOID, 133121, warehouse.Decimal, 2, -3},
		"timestamptz":   {pgtype.TimestamptzOID, -1, warehouse.Time, 0, 6},
		"timestamp(0)":  {pgtype.TimestampOID, 0, warehouse.Time, 0, 0},
		"character(5)":  {pgtype.BPCharOID, 9, warehouse.Unknown, 0, 0},
	} {
		assert.Equal(t, warehouse.Type{Name: name, Kind: c.kind, Size: c.size, Scale: c.scale}, typeOf(name, c.oid, c.modifier))
	}
}

func TestALongValueTakesOnlyAPointersRoomInItsRow(t *testing.T) {
	assert.Equal(t, 4, sizeInRow(warehouse.Text, "abc"))
	assert.Equal(t, 4, storedSizeInRow(warehouse.Text, 4))
	assert.Equal(t, sizeInRow(warehouse.Time, ""), storedSizeInRow(warehouse.Time, 8))
	for _, kind := range []warehouse.Kind{warehouse.Text, warehouse.Decimal, warehouse.JSON} {
		assert.Equal(t, maxInlineSize, sizeInRow(kind, strings.Repeat("1", 9000)))
		assert.Equal(t, maxInlineSize, storedSizeInRow(kind, 9000))
	}
}

func TestTextStaysTextInCopyAndInNames(t *testing.T) {
	cells := []*warehouse.Cell{{Text: "a", Plain: true}, nil, {Text: `\N`}, {Text: ""}, {Text: "\t\r\n\\."}}
	assert.Equal(t, strings.Join([]string{"a", `\N`, `\\N`, "", `\t\r\n\\.`}, "\t"), string(appendRow(nil, cells)))
	assert.Equal(t, `"a""; --"."order"`, dialect.NewTable(`a"; --`, "order").String())
}

func TestAnIDIsSoughtOnlyWhereATableCanHaveIt(t *testing.T) {
	for _, c := range []struct{ table, column, key, want string }{
		{"users", "id", "userId", "id"},
		{"tracks", "user_id", "userId", `coalesce(NULL::text, nullif("user_id"::text, ''))`},
		{"tracks", "id", "userId", "coalesce(NULL::text)"},
		{"tracks", "previous_id", "previousId", "coalesce(NULL::text)"},
		{"tracks", "_extra", "previousId", "coalesce(NULL::text)"},
		{"aliases", "_extra", "previousId", "coalesce(NULL::text, CASE jsonb_typeof(_extra -> 'previousId') WHEN 'string' THEN nullif(_extra ->> 'previousId', '') END)"},
	} {
		table := dialect.NewTable("web", c.table)
		table.Add(c.column, warehouse.Type{})
		assert.Equal(t, c.want, idSQL(table, c.key), "%+v", c)
	}
}
