package reference

import (
	"encoding/json"
	"reflect"
	"slices"

	"hotpath/internal/platform/config"
)

// A schema is of draft 7, which is what editors know best.
type schema struct {
	Dialect     string             `json:"$schema,omitempty"`
	Description string             `json:"description,omitempty"`
	Types       []string           `json:"type,omitempty"`
	Pattern     string             `json:"pattern,omitempty"`
	Items       *schema            `json:"items,omitempty"`
	Properties  map[string]*schema `json:"properties,omitempty"`
	// Others is a *schema, or false.
	Others any       `json:"additionalProperties,omitempty"`
	AnyOf  []*schema `json:"anyOf,omitempty"`
}

// Schema is a JSON Schema for hotpath.yaml. It knows the keys and their kinds, and leaves the rest to `hotpath check`.
func Schema(root config.Setting, comments *Comments) (string, error) {
	s := schemaOf(root, comments)
	s.Dialect, s.Description = "http://json-schema.org/draft-07/schema#", "Hotpath's settings. Generated from the code by scripts/reference."
	text, err := json.MarshalIndent(s, "", " ")
	return string(text) + "\n", err
}

// schemaOf always allows null, which leaves a setting its default.
func schemaOf(s config.Setting, comments *Comments) *schema {
	// Any single value may be text that has a variable in it.
	single := func(pattern string, types ...string) *schema {
		return &schema{Types: append(types, "string", "null"), Pattern: `\$\{|^(` + pattern + `)$`}
	}
	switch s.Kind {
	case config.Group:
		return groupSchema(s, comments)
	case config.List:
		return &schema{Types: []string{"array", "null"}, Items: schemaOf(*s.Item, comments)}
	case config.Map:
		return &schema{Types: []string{"object", "null"}, Others: schemaOf(*s.Item, comments)}
	case config.Boolean:
		return single(`[tT](rue)?|[fF](alse)?|TRUE|FALSE|[01]`, "boolean")
	case config.WholeNumber:
		return single(`[-+]?[0-9_]+`, "integer")
	case config.Number:
		return single(`[-+0-9.eE]+`, "number")
	case config.Duration:
		return single(`0|([0-9.]+(ns|us|µs|ms|s|m|h))+`, "integer")
	case config.Bytes:
		return single(`[0-9.,]+ *[a-zA-Z]*`, "number")
	case config.Text:
		return &schema{Types: []string{"string", "number", "boolean", "null"}}
	case config.TextOrList:
		return &schema{Types: []string{"string", "number", "array", "null"}}
	}
	return new(schema)
}

// groupSchema allows the keys of every back end, since a variable may hide the url's scheme.
func groupSchema(s config.Setting, comments *Comments) *schema {
	members := slices.Clone(s.Members)
	for _, backEnd := range s.BackEnds {
		members = append(members, backEnd.Members...)
	}
	choices := map[string][]*schema{}
	for _, member := range members {
		choice := schemaOf(member, comments)
		choice.Description = comments.meaning(member)
		if !slices.ContainsFunc(choices[member.Key], func(other *schema) bool { return reflect.DeepEqual(other, choice) }) {
			choices[member.Key] = append(choices[member.Key], choice)
		}
	}
	group := &schema{Types: []string{"object", "null"}, Properties: map[string]*schema{}, Others: false}
	for key, schemas := range choices {
		group.Properties[key] = schemas[0]
		if len(schemas) > 1 {
			group.Properties[key] = &schema{AnyOf: schemas}
		}
	}
	return group
}
