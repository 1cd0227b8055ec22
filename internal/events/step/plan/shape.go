package plan

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

var jsonTypes = []string{"string", "number", "integer", "boolean", "object", "array", "null"}

// A shape is all that some schemas say of one value. Its structure is checked on the event's own bytes,
// since decoding each event would take longer than all the rest of intake. The library checks whatever
// else the schemas say, on just the values that they say it of.
type shape struct {
	// types has those of jsonTypes that the value may have. With "number" there is no "integer".
	types []string
	// members has the keys that are planned, and required those among them that must be there.
	members  map[string]member
	required []string
	// others is for the remaining keys, and items for an array's. Either is nil if anything will do.
	others, items *shape
	// isOpen says that the remaining keys are planned too. Otherwise those are that match a pattern.
	isOpen   bool
	patterns []jsonschema.Regexp
	// rest is for the library.
	rest []*jsonschema.Schema
	// bounds, if set, says the same as rest.
	bounds *bounds
}

type member struct {
	*shape
	isRequired bool
}

var nothing = &jsonschema.Schema{Bool: new(false)}

// A shapeMaker remembers the shapes that it has begun, since a schema may refer to itself.
type shapeMaker map[string]*shape

// of makes the shape of a value that must meet some schemas. The optional ones, such as those of an anyOf,
// only make their keys planned.
func (m shapeMaker) of(must, optional []*jsonschema.Schema) *shape {
	must, optional = unfold(must, optional)
	var addresses []byte
	for _, schema := range slices.Concat(must, []*jsonschema.Schema{nil}, optional) {
		addresses = fmt.Appendf(addresses, "%p", schema)
	}
	id := string(addresses)
	if known := m[id]; known != nil {
		return known
	}
	s := &shape{types: jsonTypes, members: map[string]member{}}
	m[id] = s

	for _, schema := range must {
		s.types = commonTypes(s.types, schema)
		s.required = append(s.required, schema.Required...)
		if rest := beyondStructure(schema); rest != nil {
			s.rest = append(s.rest, rest)
		}
	}
	s.bounds = boundsOf(s.rest)
	if slices.Contains(s.types, "number") {
		s.types = slices.DeleteFunc(slices.Clone(s.types), func(name string) bool { return name == "integer" })
	}
	s.required = slices.Compact(slices.Sorted(slices.Values(s.required)))

	keys := slices.Clone(s.required)
	for _, schema := range slices.Concat(must, optional) {
		keys = slices.AppendSeq(keys, maps.Keys(schema.Properties))
		s.patterns = slices.AppendSeq(s.patterns, maps.Keys(schema.PatternProperties))
		s.isOpen = s.isOpen || schema.AdditionalProperties != nil && schema.AdditionalProperties != false
	}
	within := func(pick func(*jsonschema.Schema) *jsonschema.Schema) *shape {
		innerMust, innerOptional := pickEach(must, pick), pickEach(optional, pick)
		if len(innerMust)+len(innerOptional) == 0 {
			return nil
		}
		return m.of(innerMust, innerOptional)
	}
	for _, key := range keys {
		inner := within(func(schema *jsonschema.Schema) *jsonschema.Schema {
			if own := schema.Properties[key]; own != nil {
				return own
			}
			return otherMembers(schema)
		})
		s.members[key] = member{inner, slices.Contains(s.required, key)}
	}
	s.others, s.items = within(otherMembers), within(everyItem)
	return s
}

// unfold adds the schemas that some refer to, and that are about the same value.
func unfold(must, optional []*jsonschema.Schema) (allMust, allOptional []*jsonschema.Schema) {
	add := func(to []*jsonschema.Schema, more ...*jsonschema.Schema) []*jsonschema.Schema {
		for _, schema := range more {
			if schema != nil && !slices.Contains(to, schema) {
				to = append(to, schema)
			}
		}
		return to
	}
	branches := func(s *jsonschema.Schema) []*jsonschema.Schema {
		return append(slices.Concat(s.AnyOf, s.OneOf), s.Then, s.Else)
	}

	allMust, allOptional = add(nil, must...), add(nil, optional...)
	for i := 0; i < len(allMust); i++ {
		s := allMust[i]
		allMust, allOptional = add(add(allMust, s.Ref), s.AllOf...), add(allOptional, branches(s)...)
	}
	for i := 0; i < len(allOptional); i++ {
		s := allOptional[i]
		allOptional = add(add(add(allOptional, s.Ref), s.AllOf...), branches(s)...)
	}
	return allMust, allOptional
}

func pickEach(schemas []*jsonschema.Schema, pick func(*jsonschema.Schema) *jsonschema.Schema) (picked []*jsonschema.Schema) {
	for _, schema := range schemas {
		if inner := pick(schema); inner != nil {
			picked = append(picked, inner)
		}
	}
	return picked
}

// otherMembers is the schema of every key beside the listed ones, or nil.
func otherMembers(s *jsonschema.Schema) *jsonschema.Schema {
	if len(s.PatternProperties) > 0 {
		return nil
	}
	if s.AdditionalProperties == false {
		return nothing
	}
	others, _ := s.AdditionalProperties.(*jsonschema.Schema)
	return others
}

// everyItem is the schema of all of an array's items, or nil.
func everyItem(s *jsonschema.Schema) *jsonschema.Schema {
	if items, isForAll := s.Items.(*jsonschema.Schema); isForAll {
		return items
	}
	if len(s.PrefixItems) > 0 {
		return nil
	}
	return s.Items2020
}

func commonTypes(types []string, s *jsonschema.Schema) []string {
	if s.Bool != nil && !*s.Bool {
		return nil
	}
	if s.Types == nil {
		return types
	}
	allowed := s.Types.ToStrings()
	if slices.Contains(allowed, "number") {
		allowed = append(allowed, "integer")
	}
	return slices.DeleteFunc(slices.Clone(types), func(name string) bool { return !slices.Contains(allowed, name) })
}

// beyondStructure returns a schema less what a shape checks itself, or nil if that leaves nothing. It goes
// by what is left and not by a list of keywords, so no keyword can be overlooked.
func beyondStructure(s *jsonschema.Schema) *jsonschema.Schema {
	if s.UnevaluatedProperties != nil || s.UnevaluatedItems != nil {
		return s // These depend on all the others.
	}
	rest := *s
	rest.Bool, rest.Ref, rest.AllOf, rest.Types, rest.Required = nil, nil, nil, nil, nil
	if len(s.PatternProperties) == 0 {
		rest.Properties, rest.AdditionalProperties = nil, nil
	}
	if everyItem(s) != nil {
		rest.Items, rest.Items2020 = nil, nil
	}
	annotations := []string{"DraftVersion", "Location", "ID", "Anchor", "Title", "Description", "Default", "Comment", "Examples", "Deprecated"}
	for field, value := range reflect.ValueOf(rest).Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains(annotations, field.Name) {
			return &rest
		}
	}
	return nil
}
