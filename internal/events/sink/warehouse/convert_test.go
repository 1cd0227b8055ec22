package warehouse

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/tidwall/gjson"
)

func fieldOf(raw string) *field {
	if raw[0] == '"' {
		return &field{raw: raw, text: gjson.Parse(raw).Str}
	}
	return &field{raw: raw, text: raw}
}

func TestAColumnGetsItsTypeFromItsFirstValue(t *testing.T) {
	for kind, raws := range map[Kind][]string{
		Boolean: {`true`, `false`},
		Decimal: {`0`, `-1.5`, `9e3`},
		Time:    {`"2026-01-02T03:04:05Z"`, `"2026-01-02T03:04:05.123456+02:00"`},
		Text:    {`""`, `"true"`, `"5"`, `[1]`, `"2026-01-02"`, `"2026-13-02T03:04:05Z"`},
	} {
		for _, raw := range raws {
			assert.Equal(t, kind, newMemory().Dialect.typeFor(fieldOf(raw)).Kind, raw)
		}
	}
}

func TestATypeTakesOnlyWhatItHoldsExactly(t *testing.T) {
	const id = "123e4567-e89b-12d3-a456-426614174000"
	for _, c := range []struct {
		typ     Type
		takes   values
		refuses []string
	}{
		{Type{Kind: Boolean}, values{`true`: "true", `"false"`: "false"}, []string{`1`, `"True"`}},
		{Type{Kind: Text}, values{`"a\tb"`: "a\tb", `1.50`: "1.50", `[1,"a"]`: `[1,"a"]`}, nil},
		{Type{Kind: Text, Size: 2}, values{`"éé"`: "éé"}, []string{`"abc"`, `100`}},
		{
			Type{Kind: Decimal}, values{`19.990`: "19.990", `"-5.01"`: "-5.01", `1e999`: "1e999"},
			[]string{`"007"`, `"1e5"`, `""`, `true`, `[1]`, `1e1000`, `1E-1000`, strings.Repeat("9", 15_001)},
		},
		{Type{Kind: Decimal, Size: 4, Scale: 2}, values{`-99.99`: "-99.99", `1.500`: "1.500"}, []string{`100`, `0.001`}},
		{Type{Kind: Decimal, Size: 2, Scale: -2}, values{`9900`: "9900"}, []string{`150`, `10000`}},
		{Type{Kind: Integer, Size: 16}, values{`-32768`: "-32768", `2.0`: "2", `1e3`: "1000", `"7"`: "7"}, []string{`32768`, `19.99`}},
		{Type{Kind: Float, Size: 32}, values{`19.99`: "19.99"}, []string{`16777217`, `1e39`}},
		{Type{Kind: Float, Size: 64}, values{`16777217`: "16777217"}, []string{`9007199254740993`, `1e-999`}},
		{
			Type{Kind: Time, Scale: 6},
			values{
				`"2026-01-02T03:04:05.120Z"`:       "2026-01-02T03:04:05.120Z",
				`"2026-01-02T03:04:05+0200"`:       "2026-01-02T01:04:05Z",
				`"2026-01-02T03:04:05.123456000Z"`: "2026-01-02T03:04:05.123456Z",
				`"2026-01-02 03:04:05"`:            "2026-01-02T03:04:05Z",
				`"2026-01-02"`:                     "2026-01-02T00:00:00Z",
			},
			[]string{`"2026-01-02T03:04:05.0000000001Z"`, `"2026-02-30"`, `"0000-01-01"`, `"9999-12-31T23:00:00-02:00"`, `1700000000`},
		},
		{Type{Kind: Time}, values{`"2026-01-02T03:04:05.000Z"`: "2026-01-02T03:04:05Z"}, []string{`"2026-01-02T03:04:05.120Z"`}},
		{Type{Kind: Date}, values{`"2026-01-02"`: "2026-01-02"}, []string{`"2026-01-02T00:00:00Z"`, `"0000-01-01"`}},
		{Type{Kind: UUID}, values{`"` + id + `"`: id}, []string{`"` + strings.ToUpper(id) + `"`, `"x"`}},
		{Type{Kind: JSON}, values{`"a"`: `"a"`, `[1,{"n":1e1000}]`: `[1,{"n":"1e1000"}]`}, nil},
		{Type{Kind: Unknown}, nil, []string{`"a"`, `1`}},
	} {
		for raw, want := range c.takes {
			text, ok := c.typ.convert(fieldOf(raw))
			assert.True(t, ok, "%+v %s", c.typ, raw)
			assert.Equal(t, want, text, "%+v", c.typ)
		}
		for _, raw := range c.refuses {
			_, ok := c.typ.convert(fieldOf(raw))
			assert.False(t, ok, "%+v %.40s", c.typ, raw)
		}
	}
}
