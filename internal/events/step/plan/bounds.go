package plan

import (
	"math"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hotpath/internal/platform/rawjson"
)

// bounds are the commonest keywords on values. They only recognise a value that plainly conforms, which
// spares the library's call. Every other value still goes to the library.
type bounds struct {
	minimum, maximum float64
	pattern          jsonschema.Regexp
	enum             *jsonschema.Enum
}

// boundsOf returns nil unless bounds are all that the schemas say.
func boundsOf(schemas []*jsonschema.Schema) *bounds {
	if len(schemas) != 1 {
		return nil
	}
	s := *schemas[0]
	b := &bounds{minimum: math.Inf(-1), maximum: math.Inf(1), pattern: s.Pattern, enum: s.Enum}
	if s.Minimum != nil {
		b.minimum, _ = s.Minimum.Float64()
	}
	if s.Maximum != nil {
		b.maximum, _ = s.Maximum.Float64()
	}
	s.Minimum, s.Maximum, s.Pattern, s.Enum = nil, nil, nil, nil
	if beyondStructure(&s) != nil {
		return nil
	}
	return b
}

func (b *bounds) accept(value []byte) bool {
	switch rawjson.TypeOf(value) {
	case "string":
		text := string(rawjson.Text(value))
		isText := func(allowed any) bool { return allowed == text }
		return (b.enum == nil || slices.ContainsFunc(b.enum.Values, isText)) && (b.pattern == nil || b.pattern.MatchString(text))
	case "number":
		// Rounding may have made a number equal to a bound, but cannot have taken it past one.
		f := toFloat(value)
		return b.enum == nil && b.minimum < f && f < b.maximum
	}
	return false
}
