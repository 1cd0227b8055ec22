package plan

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hotpath/internal/platform/config"
)

const maxFileSize = 64 * config.MiB

// Load reads a plan in any of its formats. The fingerprint is of the file's text.
func Load(file string) (*Plan, config.Fingerprint, error) {
	text, err := config.ReadFileUpTo(file, maxFileSize)
	if err != nil {
		return nil, config.Fingerprint{}, err
	}
	read := readOwn
	if isExported(text) {
		read = readExported
	}
	rules, err := read(file, text)
	if err == nil && len(rules) == 0 {
		err = fmt.Errorf("%s has no rules; `hotpath plan init` writes a plan", file)
	}
	if err != nil {
		return nil, config.Fingerprint{}, err
	}
	return newPlan(rules), config.FingerprintOf(string(text)), nil
}

// ownPlan is Hotpath's format. Each schema is of the properties or traits.
type ownPlan struct {
	Events   map[string]config.JSON `yaml:"events"`
	Identify config.JSON            `yaml:"identify"`
	Group    config.JSON            `yaml:"group"`
	Page     config.JSON            `yaml:"page"`
	Screen   config.JSON            `yaml:"screen"`
}

func readOwn(file string, text []byte) (rules []rule, err error) {
	var own ownPlan
	doc := config.New(file, "", func(string) (string, bool) { return "", false })
	if err := doc.Decode(text, &own); err != nil {
		return nil, err
	}
	add := func(at config.Place, eventType, name string, text config.JSON) {
		if text == "" || text == "null" {
			text = "{}"
		}
		schema, err := compile([]byte(text), func(tree map[string]any) error { return tidyOwn(tree, "") })
		if err != nil {
			at.Failf("%v", err)
		}
		rules = append(rules, rule{eventType: eventType, name: name, schema: schema, isPartial: true})
	}
	for name, schema := range own.Events {
		add(doc.Root().Key("events").Key(name), "track", name, schema)
	}
	for eventType, schema := range map[string]config.JSON{"identify": own.Identify, "group": own.Group, "page": own.Page, "screen": own.Screen} {
		if at := doc.Root().Key(eventType); at.IsSet() {
			add(at, eventType, "", schema)
		}
	}
	return rules, doc.Err()
}

var keywords = strings.Fields(`type enum const format pattern minLength maxLength minimum maximum exclusiveMinimum exclusiveMaximum
	multipleOf properties required additionalProperties patternProperties propertyNames minProperties maxProperties dependencies
	dependentRequired dependentSchemas unevaluatedProperties items additionalItems prefixItems unevaluatedItems contains minContains
	maxContains minItems maxItems uniqueItems allOf anyOf oneOf not if then else definitions contentEncoding contentMediaType contentSchema
	title description default examples deprecated readOnly writeOnly id labels`)

// tidyOwn is for a schema that a person wrote. JSON Schema passes over a keyword that it does not know,
// so a slip would silently let every event through.
func tidyOwn(schema map[string]any, path string) error {
	for _, key := range slices.Sorted(maps.Keys(schema)) {
		if !slices.Contains(keywords, key) && !strings.HasPrefix(key, "$") && !strings.HasPrefix(key, "x-") {
			return fmt.Errorf("%s%s is no keyword of JSON Schema; a property goes under `properties`", path, key)
		}
	}
	// YAML reads a bare null as no value.
	if types, isList := schema["type"].([]any); isList && slices.Contains(types, nil) {
		types[slices.Index(types, nil)] = "null"
	}
	inner := map[string]any{"items": schema["items"], "additionalProperties": schema["additionalProperties"]}
	properties, _ := schema["properties"].(map[string]any)
	for key, property := range properties {
		if property == nil {
			properties[key] = true
		}
		inner["properties."+key] = property
	}
	for _, key := range slices.Sorted(maps.Keys(inner)) {
		if within, isObject := inner[key].(map[string]any); isObject {
			if err := tidyOwn(within, path+key+"."); err != nil {
				return err
			}
		}
	}
	return nil
}

// compile takes draft 7 for a schema that names none. It loads no file or URL that the schema refers to.
func compile(text []byte, tidy func(map[string]any) error) (*jsonschema.Schema, error) {
	decoded, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	tree, isObject := decoded.(map[string]any)
	if err != nil || !isObject {
		return nil, errors.New("must be a JSON Schema, such as {properties: {price: {type: number}}}")
	}
	if err := tidy(tree); err != nil {
		return nil, err
	}
	const address = "plan:///schema"
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft7)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	if err := compiler.AddResource(address, tree); err != nil {
		return nil, err
	}
	schema, err := compiler.Compile(address)
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("refers to %s, and a plan must hold all of its schemas itself", strings.TrimPrefix(unloaded.URL, "plan:///"))
	}
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if mistake, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			for len(mistake.Causes) > 0 {
				mistake = mistake.Causes[0]
			}
			return nil, fmt.Errorf("is not a valid JSON Schema: %w", mistake)
		}
	}
	return schema, err
}
