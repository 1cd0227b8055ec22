// Package plan holds events to a tracking plan. docs/plans.md has the formats and the rules.
//
// The plan runs before privacy, and what it finds is stored and counted. So a finding never has a value
// in it, nor a key that a privacy rule hides.
package plan

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
)

// A Plan says which events there should be, and what they should look like. It never changes.
type Plan struct {
	// kinds is by type, and then by name. The name "" is for all others of a type, but for tracks.
	kinds map[string]map[string]*kind
	// common is for the events of no kind, and may be nil.
	common *kind
}

// A kind is the events that the same rules are for.
type kind struct {
	eventType, name string
	// versions has the oldest first.
	versions []version
}

type version struct {
	number int
	// shape is that of the whole event.
	shape *shape
	// isPartial says that the schema was of the properties or traits alone.
	isPartial bool
}

// A rule is one schema, as a file has it.
type rule struct {
	// eventType is "" for the rule that is common to all events.
	eventType, name string
	version         int
	schema          *jsonschema.Schema
	isPartial       bool
}

// ownKey is where events of a type have what their senders define.
func ownKey(eventType string) string {
	if eventType == "identify" || eventType == "group" {
		return "traits"
	}
	return "properties"
}

func newPlan(rules []rule) *Plan {
	p := &Plan{kinds: map[string]map[string]*kind{}}
	shapes := shapeMaker{}
	slices.SortStableFunc(rules, func(a, b rule) int { return cmp.Compare(a.version, b.version) })
	var common []*jsonschema.Schema
	for _, r := range rules {
		if r.eventType == "" {
			common = []*jsonschema.Schema{r.schema}
			p.common = &kind{versions: []version{{shape: shapes.of(common, nil)}}}
		}
	}
	for _, r := range rules {
		if r.eventType == "" {
			continue
		}
		whole := r.schema
		if r.isPartial {
			whole = &jsonschema.Schema{Properties: map[string]*jsonschema.Schema{ownKey(r.eventType): r.schema}}
		}
		k := p.add(r.eventType, r.name)
		k.versions = append(k.versions, version{r.version, shapes.of(append(slices.Clone(common), whole), nil), r.isPartial})
	}
	return p
}

func (p *Plan) add(eventType, name string) *kind {
	if p.kinds[eventType] == nil {
		p.kinds[eventType] = map[string]*kind{}
	}
	if p.kinds[eventType][name] == nil {
		p.kinds[eventType][name] = &kind{eventType: eventType, name: name}
	}
	return p.kinds[eventType][name]
}

// allKinds has them in the order of their types and names.
func (p *Plan) allKinds() (all []*kind) {
	for _, byName := range p.kinds {
		for _, k := range byName {
			all = append(all, k)
		}
	}
	slices.SortFunc(all, func(a, b *kind) int {
		return cmp.Or(cmp.Compare(a.eventType, b.eventType), cmp.Compare(a.name, b.name))
	})
	return all
}

// kindOf returns nil for an event that the plan has no rule of its own for. name is a track's.
func (p *Plan) kindOf(line event.Line) (_ *kind, eventType, name []byte) {
	eventType, name = line.TypeAndName()
	byName := p.kinds[string(eventType)]
	if string(eventType) == "track" {
		return byName[string(name)], eventType, name
	}
	return cmp.Or(byName[string(name)], byName[""]), eventType, nil
}

// title is what findings call the kind.
func (k *kind) title() string { return cmp.Or(k.name, k.eventType) }

// versionFor gives the oldest to an event that names none, or one that the plan lacks, as Segment does.
func (k *kind) versionFor(e *step.Event) *version {
	if len(k.versions) > 1 {
		named, err := strconv.Atoi(string(e.Get("context", "protocols", "event_version")))
		if i := slices.IndexFunc(k.versions, func(v version) bool { return v.number == named }); err == nil && i >= 0 {
			return &k.versions[i]
		}
	}
	return &k.versions[0]
}
