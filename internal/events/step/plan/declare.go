package plan

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/jsonpath"
)

// maxDeclaredDepth ends the paths of a schema that refers to itself.
const maxDeclaredDepth = 6

// Declared lists the plan's events and values for a warehouse, always in the same order. The newest
// version of an event has the say on a type.
func (p *Plan) Declared(hides Hider) (all []sink.Declared) {
	for _, k := range p.allKinds() {
		d := declarer{hides: hides, event: sink.Declared{Type: k.eventType}}
		if k.eventType == "track" {
			d.event.Event = k.name
		}
		own := ownKey(k.eventType)
		for _, v := range slices.Backward(k.versions) {
			d.addMembers(v.shape.members[own].shape, []string{own})
		}
		all = append(append(all, d.event), d.values...)
	}
	return all
}

type declarer struct {
	hides  Hider
	event  sink.Declared
	values []sink.Declared
}

func (d *declarer) addMembers(object *shape, path []string) {
	if object == nil || len(path) > maxDeclaredDepth {
		return
	}
	for _, key := range slices.Sorted(maps.Keys(object.members)) {
		d.add(object.members[key].shape, append(slices.Clip(path), key))
	}
}

func (d *declarer) add(s *shape, path []string) {
	var at jsonpath.Location
	for _, key := range path {
		at = append(at, key)
	}
	if d.hides(at) || slices.ContainsFunc(d.values, func(known sink.Declared) bool { return slices.Equal(known.Path, path) }) {
		return
	}
	value := d.event
	value.Path = path
	switch {
	case d.hides(append(at, nil)): // It is hashed, and so is text whatever the plan says.
		value.Kind = sink.DeclaredText
	case s == nil:
	case len(s.types) == 0:
		return
	case len(s.members) > 0 || slices.Equal(s.typesBesideNull(), []string{"object"}):
		d.addMembers(s, path)
		return
	default:
		value.Kind = s.declaredKind()
	}
	d.values = append(d.values, value)
}

func (s *shape) typesBesideNull() []string {
	return slices.DeleteFunc(slices.Clone(s.types), func(name string) bool { return name == "null" })
}

// declaredKind is 0 if the first value may as well choose.
func (s *shape) declaredKind() sink.DeclaredKind {
	types := s.typesBesideNull()
	isTime := func(schema *jsonschema.Schema) bool { return schema.Format != nil && schema.Format.Name == "date-time" }
	switch {
	case len(types) == 0 || slices.Contains(types, "object"):
		return 0
	case len(types) > 1: // Only text holds them all.
		return sink.DeclaredText
	case types[0] == "string" && slices.ContainsFunc(s.rest, isTime):
		return sink.DeclaredTime
	case types[0] == "number" || types[0] == "integer":
		return sink.DeclaredNumber
	case types[0] == "boolean":
		return sink.DeclaredBoolean
	}
	return sink.DeclaredText
}
