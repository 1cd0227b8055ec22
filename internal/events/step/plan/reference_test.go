package plan_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/stretchr/testify/require"

	"hotpath/internal/events/step/plan"
)

type generator struct{ *rand.Rand }

func (g generator) pick(choices ...string) string { return choices[g.IntN(len(choices))] }

// some joins up to three of the parts, none twice.
func (g generator) some(parts ...func() string) string {
	var chosen []string
	for _, i := range g.Perm(len(parts))[:g.IntN(4)] {
		chosen = append(chosen, parts[i]())
	}
	return strings.Join(chosen, ",")
}

func (g generator) value(depth int) string {
	if depth == 0 || g.IntN(3) == 0 {
		return g.pick(`1`, `2.0`, `2.5`, `-3e0`, `"a"`, `"\u0061b"`, `""`, `true`, `null`)
	}
	after := func(key string) func() string { return func() string { return key + g.value(depth-1) } }
	if g.IntN(3) == 0 {
		return "[" + g.some(after(""), after(""), after("")) + "]"
	}
	return "{" + g.some(after(`"a":`), after(`"\u0062":`), after(`"c":`)) + "}"
}

func (g generator) schema(depth int) string {
	if depth == 0 {
		return g.pick(`true`, `{}`, `false`, `{"type":"integer"}`, `{"type":["string","object"]}`, `{"$ref":"#/definitions/tree"}`)
	}
	with := func(format string) func() string {
		return func() string {
			text := format
			for strings.Contains(text, "@") {
				text = strings.Replace(text, "@", g.schema(depth-1), 1)
			}
			return text
		}
	}
	oneOf := func(formats ...string) func() string { return with(g.pick(formats...)) }
	return "{" + g.some(
		oneOf(`"type":"object"`, `"type":"number"`, `"type":["integer","array","null"]`),
		oneOf(`"required":["a"]`, `"required":["b","c"]`),
		oneOf(`"properties":{"a":@,"b":@}`, `"properties":{"c":@}`),
		oneOf(`"additionalProperties":@`, `"additionalProperties":@,"patternProperties":{"^[ab]":@}`),
		oneOf(`"items":@`, `"items":@,"minItems":2`, `"items":@,"uniqueItems":true`),
		oneOf(`"allOf":[@,@]`, `"anyOf":[@,@]`, `"oneOf":[@,@]`, `"not":@`, `"if":@,"then":@,"else":@`),
		oneOf(`"enum":[1,"a",null]`, `"minimum":2`, `"minimum":1,"maximum":2.25`, `"enum":["a","ab"],"pattern":"b"`, `"pattern":"b$"`, `"const":2`, `"maxProperties":1`, `"unevaluatedProperties":@`, `"prefixItems":[@]`),
	) + "}"
}

func TestThePlanAgreesWithTheLibraryOnDecodedJSON(t *testing.T) {
	g, valid := generator{rand.New(rand.NewPCG(1, 2))}, 0
	const schemas, values = 200, 40
	for range schemas {
		draft := g.pick("http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft/2020-12/schema")
		text := fmt.Sprintf(`{"$schema":%q,"properties":{"v":%s},"definitions":{"tree":{"type":["object","number"],"properties":{"a":{"$ref":"#/definitions/tree"}}}}}`, draft, g.schema(3))
		p := load(t, write(t, `{"events":{"E":`+text+`}}`))
		decode := func(text string) any {
			decoded, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
			require.NoError(t, err)
			return decoded
		}
		compiler := jsonschema.NewCompiler()
		require.NoError(t, compiler.AddResource("reference", decode(text)))
		reference := compiler.MustCompile("reference")

		for range values {
			properties := `{"v":` + g.value(3) + `}`
			_, found := p.Check(eventOf(track("E", properties)))
			found = slices.DeleteFunc(found, func(v plan.Violation) bool { return v.Type == plan.UnplannedProperty })
			require.Equal(t, reference.Validate(decode(properties)) == nil, len(found) == 0, "%s\n%s\n%v", text, properties, found)
			valid += 1 - min(len(found), 1)
		}
	}
	require.InDelta(t, 0.5, float64(valid)/(schemas*values), 0.3, "both outcomes must be common")
}
