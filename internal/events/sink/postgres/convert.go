package postgres

import (
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgtype"
	"github.com/tidwall/gjson"
)

// A columnType is a type as pg_attribute has it.
type columnType struct {
	OID uint32
	// Modifier encodes the likes of varchar's length, or is -1.
	Modifier int
	// SQL is the type's name, as Postgres itself writes and quotes it.
	SQL string
}

// The types of new columns.
var (
	booleanType = columnType{pgtype.BoolOID, -1, "boolean"}
	numericType = columnType{pgtype.NumericOID, -1, "numeric"}
	timeType    = columnType{pgtype.TimestamptzOID, -1, "timestamptz"}
	textType    = columnType{pgtype.TextOID, -1, "text"}
	jsonType    = columnType{pgtype.JSONBOID, -1, "jsonb"}
)

// modifierOffset is added to the modifiers of varchar and numeric.
const modifierOffset = 4

// typeFor chooses the type of a new column by its first value.
func typeFor(f *field) columnType {
	switch f.kind {
	case gjson.True, gjson.False:
		return booleanType
	case gjson.Number:
		return numericType
	}
	if _, ok := timeType.convertTime(f.text, time.RFC3339); ok {
		return timeType
	}
	return textType
}

func (t columnType) isText() bool { return t.OID == pgtype.TextOID || t.OID == pgtype.VarcharOID }

func (t columnType) isTime() bool {
	return t.OID == pgtype.TimestamptzOID || t.OID == pgtype.TimestampOID
}

// convert returns a value as Postgres reads it, if the type holds it exactly. Postgres would round
// much of what this refuses, without an error.
func (t columnType) convert(f *field) (text string, ok bool) {
	switch t.OID {
	case pgtype.TextOID, pgtype.VarcharOID:
		return f.text, t.holdsText(f.text)
	case pgtype.BoolOID:
		return f.text, f.text == "true" || f.text == "false"
	case pgtype.NumericOID, pgtype.Int2OID, pgtype.Int4OID, pgtype.Int8OID, pgtype.Float4OID, pgtype.Float8OID:
		isNumber := f.kind == gjson.Number || plainNumber.MatchString(f.text)
		if !isNumber || !fitsNumeric(f.text) {
			return "", false
		}
		return t.convertNumber(f.text)
	case pgtype.TimestamptzOID, pgtype.TimestampOID:
		return t.convertTime(f.text, timeLayouts...)
	case pgtype.DateOID:
		date, err := time.Parse(time.DateOnly, f.text)
		return f.text, err == nil && date.Year() >= 1
	case pgtype.UUIDOID:
		id, err := uuid.Parse(f.text)
		return f.text, err == nil && id.String() == f.text
	case pgtype.JSONBOID, pgtype.JSONOID:
		return string(forJSONB(f.raw)), true
	}
	return "", false
}

func (t columnType) holdsText(text string) bool {
	return t.isText() && (t.Modifier < 0 || utf8.RuneCountInString(text) <= t.Modifier-modifierOffset)
}

// plainNumber matches a string that counts as a number. The likes of "007" and "1e5" are codes.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// fitsNumeric reports whether a JSON number is within numeric's 16,383 decimals, and not so much longer
// when written out that a few bytes could fill a reader's memory.
func fitsNumeric(number string) bool {
	const maxDigits, maxExponent = 15_000, 999
	if len(number) > maxDigits {
		return false
	}
	e := max(strings.IndexByte(number, 'e'), strings.IndexByte(number, 'E'))
	if e < 0 {
		return true
	}
	exponent, err := strconv.Atoi(number[e+1:])
	return err == nil && exponent >= -maxExponent && exponent <= maxExponent
}

func (t columnType) convertNumber(number string) (text string, ok bool) {
	if t.OID == pgtype.NumericOID && t.Modifier < 0 {
		return number, true
	}
	exact, ok := new(big.Rat).SetString(number)
	if !ok {
		return "", false
	}
	switch t.OID {
	case pgtype.Int2OID:
		return convertInteger(exact, 16)
	case pgtype.Int4OID:
		return convertInteger(exact, 32)
	case pgtype.Int8OID:
		return convertInteger(exact, 64)
	case pgtype.Float4OID:
		return convertFloat(number, exact, 32)
	case pgtype.Float8OID:
		return convertFloat(number, exact, 64)
	}
	return number, t.holdsDecimal(exact)
}

func convertInteger(exact *big.Rat, bits int) (text string, ok bool) {
	text = exact.RatString()
	_, err := strconv.ParseInt(text, 10, bits)
	return text, err == nil
}

// convertFloat takes a number that Postgres will print as the same number, as it does 19.99.
func convertFloat(number string, exact *big.Rat, bits int) (text string, ok bool) {
	nearest, err := strconv.ParseFloat(number, bits)
	if err != nil {
		return "", false
	}
	text = strconv.FormatFloat(nearest, 'g', -1, bits)
	printed, ok := new(big.Rat).SetString(text)
	return text, ok && printed.Cmp(exact) == 0
}

// holdsDecimal reports whether a numeric(precision, scale) holds a number. The modifier has the
// precision in its upper half, and the scale, with a sign, in its lowest 11 bits.
func (t columnType) holdsDecimal(exact *big.Rat) bool {
	modifier := t.Modifier - modifierOffset
	precision := modifier >> 16
	scale := int16(modifier) << 5 >> 5
	scaled, _ := new(big.Rat).SetString("1e" + strconv.Itoa(int(scale)))
	scaled.Mul(scaled, exact).Abs(scaled)
	return scaled.IsInt() && len(scaled.RatString()) <= precision
}

// timeLayouts are what a column of times takes. A time without a zone is in UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime, time.DateOnly}

// convertTime returns a time in UTC, since a timestamp column ignores an offset.
func (t columnType) convertTime(text string, layouts ...string) (_ string, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return "", false
	}
	maxDecimals := 6
	if t.Modifier >= 0 {
		maxDecimals = t.Modifier
	}
	for _, layout := range layouts {
		parsed, err := time.Parse(layout, text)
		if err != nil {
			continue
		}
		if year := parsed.UTC().Year(); year < 1 || year > 9999 {
			return "", false
		}
		if isUsualTime(text) && maxDecimals >= 3 {
			return text, true
		}
		return formatTime(parsed), decimalsOf(text) <= maxDecimals
	}
	return "", false
}

// isUsualTime reports whether a valid time is in UTC and in milliseconds, as nearly all are.
func isUsualTime(text string) bool {
	return len(text) == len("2006-01-02T15:04:05.000Z") && text[19] == '.' && text[23] == 'Z'
}

func formatTime(t time.Time) string { return t.UTC().Format(time.RFC3339Nano) }

// decimalsOf counts the digits of a time's fraction of a second, up to the last that is not 0.
func decimalsOf(text string) int {
	fraction := text[strings.IndexAny(text, ".,")+1:]
	if len(fraction) == len(text) {
		return 0
	}
	if zone := strings.IndexAny(fraction, "Z+-"); zone >= 0 {
		fraction = fraction[:zone]
	}
	return len(strings.TrimRight(fraction, "0"))
}

// maxInlineSize is the most that a value takes in its row, with padding. Postgres moves anything over
// 24 bytes out of a row that is too large.
const maxInlineSize = 27

// inlineSize is no less than what a converted value takes in its row.
func (t columnType) inlineSize(text string) int {
	switch {
	case t.OID == pgtype.BoolOID:
		return 1
	case t.isText():
		return min(len(text)+1, maxInlineSize)
	case t.OID == pgtype.NumericOID:
		return min(len(text)/2+9, maxInlineSize)
	case t.isTime():
		return 15
	}
	return maxInlineSize
}
