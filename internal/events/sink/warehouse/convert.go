package warehouse

import (
	"math"
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/google/uuid"

	"hotpath/internal/events/event"
)

// A Kind is a family of types that take the same values.
type Kind uint8

// The kinds of columns. One of an Unknown kind takes no value.
const (
	Unknown Kind = iota
	Boolean
	Decimal
	Integer
	Float
	Text
	Time
	Date
	UUID
	JSON
)

// A Type says which values a column holds.
type Type struct {
	// Name is what the warehouse calls it.
	Name string
	Kind Kind
	// Size is the bits of an Integer or Float, or the most digits of a Decimal or characters of a Text. 0 is no limit.
	Size int
	// Scale is the decimals of a Time's seconds, or of a Decimal that has a Size.
	Scale int
}

// typeFor chooses the type of a new column by its first value.
func (d *Dialect) typeFor(f *field) Type {
	switch {
	case f.raw == "true", f.raw == "false":
		return d.Types[Boolean]
	case f.isNumber(), slices.Contains(amounts, f.column) && plainNumber.MatchString(f.text):
		return d.Types[Decimal]
	}
	if _, ok := parseTime(f.text, time.RFC3339); ok {
		return d.Types[Time]
	}
	return d.Types[Text]
}

// convert returns a value as a warehouse reads it, if the type holds it exactly. A warehouse would round
// much of what this refuses, without an error.
func (t Type) convert(f *field) (text string, ok bool) {
	switch t.Kind {
	case Text:
		return f.text, t.holdsText(f.text)
	case Boolean:
		return f.text, f.text == "true" || f.text == "false"
	case Decimal, Integer, Float:
		if (f.isNumber() || plainNumber.MatchString(f.text)) && isBounded(f.text) {
			return t.convertNumber(f.text)
		}
	case Time:
		if _, isUsual := event.UsualTime(f.raw); isUsual && t.Scale >= 3 {
			return f.text, true
		}
		return t.convertTime(f.text)
	case Date:
		date, err := time.Parse(time.DateOnly, f.text)
		return f.text, err == nil && date.Year() >= 1
	case UUID:
		id, err := uuid.Parse(f.text)
		return f.text, err == nil && id.String() == f.text
	case JSON:
		return string(forJSONColumn(f.raw)), true
	}
	return "", false
}

func (t Type) holdsText(text string) bool {
	return t.Kind == Text && (t.Size == 0 || utf8.RuneCountInString(text) <= t.Size)
}

// plainNumber matches a string that counts as a number. The likes of "007" and "1e5" are codes.
var plainNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?$`)

// isBounded reports whether a JSON number is within the 16,383 decimals of the widest Decimal, and not so
// much longer when written out that a few bytes could fill a reader's memory.
func isBounded(number string) bool {
	const maxDigits, maxExponent = 15_000, 999
	if len(number) > maxDigits {
		return false
	}
	exponent := exponentOf(number)
	return exponent >= -maxExponent && exponent <= maxExponent
}

func exponentOf(number string) int {
	e := max(strings.IndexByte(number, 'e'), strings.IndexByte(number, 'E'))
	if e < 0 {
		return 0
	}
	exponent, _ := strconv.Atoi(number[e+1:]) // One that is out of range gives the nearest int.
	return exponent
}

func (t Type) convertNumber(number string) (text string, ok bool) {
	const doubleDigits = 15 // Any so many survive the way to a double and back.
	fitsDouble := t.Kind == Float && t.Size == 64 && len(number) <= doubleDigits && exponentOf(number) == 0
	if fitsDouble || t.Kind == Decimal && t.Size == 0 {
		return number, true
	}
	exact, ok := new(big.Rat).SetString(number)
	switch {
	case !ok:
		return "", false
	case t.Kind == Integer:
		_, err := strconv.ParseInt(exact.RatString(), 10, t.Size)
		return exact.RatString(), err == nil
	case t.Kind == Float:
		return convertFloat(number, exact, t.Size)
	}
	scaled, _ := new(big.Rat).SetString("1e" + strconv.Itoa(t.Scale))
	scaled.Mul(scaled, exact).Abs(scaled)
	return number, scaled.IsInt() && len(scaled.RatString()) <= t.Size
}

// convertFloat takes a number that will be printed as the same number, as 19.99 is.
func convertFloat(number string, exact *big.Rat, bits int) (text string, ok bool) {
	nearest, err := strconv.ParseFloat(number, bits)
	if err != nil {
		return "", false
	}
	text = strconv.FormatFloat(nearest, 'g', -1, bits)
	printed, ok := new(big.Rat).SetString(text)
	return text, ok && printed.Cmp(exact) == 0
}

// timeLayouts are what a column of times takes. A time without a zone is in UTC.
var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05Z0700", "2006-01-02T15:04:05", time.DateTime, time.DateOnly}

func parseTime(text string, layouts ...string) (_ time.Time, ok bool) {
	if len(text) < len(time.DateOnly) || text[4] != '-' {
		return time.Time{}, false
	}
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			year := parsed.UTC().Year()
			return parsed, year >= 1 && year <= 9999
		}
	}
	return time.Time{}, false
}

// convertTime returns a time in UTC, since a column without a zone ignores an offset.
func (t Type) convertTime(text string) (_ string, ok bool) {
	parsed, ok := parseTime(text, timeLayouts...)
	if !ok {
		return "", false
	}
	return formatTime(parsed), decimalsOf(text) <= t.Scale
}

// cutTime returns a time without the decimals that the type lacks. .NET, for one, writes seven.
func (t Type) cutTime(text string) (_ string, ok bool) {
	if t.Kind != Time {
		return "", false
	}
	parsed, ok := parseTime(text, timeLayouts...)
	return formatTime(parsed.Truncate(time.Duration(math.Pow10(9 - t.Scale)))), ok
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
