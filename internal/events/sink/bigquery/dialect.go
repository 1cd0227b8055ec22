package bigquery

import (
	"cmp"
	"errors"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
)

const (
	// loadedColumn is in every table, and the views keep the row in which it is latest. The layout does not
	// know of it: a table is described without it, and a row gets it as it is staged.
	loadedColumn = "loaded_at"
	viewSuffix   = "_view"
)

var (
	textType = warehouse.Type{Name: "STRING", Kind: warehouse.Text}
	// jsonType is text, since BigQuery's JSON rounds numbers.
	jsonType = warehouse.Type{Name: "STRING", Kind: warehouse.JSON}
	boolType = warehouse.Type{Name: "BOOLEAN", Kind: warehouse.Boolean}
	timeType = warehouse.Type{Name: "TIMESTAMP", Kind: warehouse.Time, Scale: 6}
	// floatType holds every number that JavaScript can send, where NUMERIC has only nine decimals.
	floatType = warehouse.Type{Name: "FLOAT", Kind: warehouse.Float, Size: 64}
)

var dialect = &warehouse.Dialect{
	MaxNameSize: 128,
	MaxIDSize:   1024,
	MaxNumbered: 9950,    // leaves the standard columns their place among a table's 10,000
	MaxRowSize:  1 << 20, // keeps a profile, which is read back whole, well within a page of rows
	SizeInRow:   func(_ warehouse.Kind, text string) int { return len(text) + 1 },
	// A column row_number would break Segment's views, which give that name to one of their own.
	Reserved: []string{loadedColumn, "row_number"},
	Types: map[warehouse.Kind]warehouse.Type{
		warehouse.Boolean: boolType, warehouse.Decimal: floatType, warehouse.Time: timeType,
		warehouse.Text: textType, warehouse.JSON: jsonType,
	},
	Quote:       quoted,
	CheckSchema: checkDatasetName,
	ViewSuffix:  viewSuffix,
	AppendRow:   appendRow,
}

func checkDatasetName(name string) error {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
	if name == "" || len(name) > 1024 || strings.Trim(name, allowed) != "" || name == listDataset {
		return errors.New("give it a name of 1 to 1,024 ASCII letters, digits and underscores")
	}
	return nil
}

// quoted is the only way by which a name gets into SQL.
func quoted(parts ...string) string {
	name := strings.ReplaceAll(strings.Join(parts, "."), `\`, `\\`)
	return "`" + strings.ReplaceAll(name, "`", "\\`") + "`"
}

// quotedText writes a string of SQL, whose escapes are among Go's.
func quotedText(text string) string {
	escaped := strconv.Quote(warehouse.StoredText(text))
	return "'" + strings.NewReplacer(`'`, `\'`, `\"`, `"`, `\\`, `\\`).Replace(escaped[1:len(escaped)-1]) + "'"
}

// typeOf says what a column holds. Arrays, records and the other types take no value.
func typeOf(f *rest.Field) warehouse.Type {
	number := func(text string) int {
		n, _ := strconv.Atoi(text) // One that is not set is 0.
		return n
	}
	if f.Mode == "REPEATED" {
		return warehouse.Type{Name: "ARRAY"}
	}
	switch f.Type {
	case "STRING":
		if warehouse.IsJSONColumn(f.Name) && f.MaxLength == "" {
			return jsonType
		}
		return warehouse.Type{Name: f.Type, Kind: warehouse.Text, Size: number(f.MaxLength)}
	case "BOOLEAN", "BOOL":
		return boolType
	case "FLOAT", "FLOAT64":
		return floatType
	case "INTEGER", "INT64":
		return warehouse.Type{Name: "INTEGER", Kind: warehouse.Integer, Size: 64}
	case "NUMERIC", "BIGNUMERIC":
		t := warehouse.Type{Name: f.Type, Kind: warehouse.Decimal, Size: 38, Scale: 9}
		if f.Type == "BIGNUMERIC" {
			t.Size, t.Scale = 76, 38
		}
		if f.Precision != "" {
			t.Size, t.Scale = number(f.Precision), number(cmp.Or(f.Scale, "0"))
		}
		return t
	case "TIMESTAMP", "DATETIME":
		return warehouse.Type{Name: f.Type, Kind: warehouse.Time, Scale: 6}
	case "DATE":
		return warehouse.Type{Name: f.Type, Kind: warehouse.Date}
	}
	return warehouse.Type{Name: f.Type}
}

// appendRow writes a JSON object.
func appendRow(b []byte, cells []*warehouse.Cell) []byte {
	separator := byte('{')
	for _, c := range cells {
		if c != nil {
			b = appendValue(append(appendString(append(b, separator), c.Column.Name), ':'), c)
			separator = ','
		}
	}
	return append(b, '}')
}

// appendValue quotes integers and decimals, which BigQuery would otherwise read as doubles.
func appendValue(b []byte, c *warehouse.Cell) []byte {
	switch t := c.Column.Type; {
	case t.Kind == warehouse.Boolean, t.Kind == warehouse.Float:
		return append(b, c.Text...)
	case t.Name == "DATETIME":
		return appendString(b, strings.TrimSuffix(c.Text, "Z"))
	}
	return appendString(b, c.Text)
}

func appendString(b []byte, text string) []byte {
	b, _ = jsontext.AppendQuote(b, text) // It fails only for invalid UTF-8, which no stored line has.
	return b
}
