package plan

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
)

// An enforcer is the step that holds a source's events to its plan.
type enforcer struct {
	Controls
	plan   *Plan
	source string
	hidden hidden
	// counts is nil for a command.
	counts atomic.Pointer[sourceCounts]
}

// A verdict is what a plan makes of one event. Its walker must be released.
type verdict struct {
	*walker
	// kind is nil unless the plan has a rule for the event.
	kind            *kind
	eventType, name []byte
}

func (p *Plan) judge(e *step.Event, seeksUnplanned bool, keys hidden) (v verdict) {
	v.walker = walkers.Get().(*walker)
	v.kind, v.eventType, v.name = p.kindOf(e.Line)
	v.isTrack = string(v.eventType) == "track"
	v.own, v.seeksUnplanned, v.hidden = ownKey(string(v.eventType)), seeksUnplanned && v.kind != nil, keys
	if k := cmp.Or(v.kind, p.common); k != nil {
		v.checkEvent(e, k.versionFor(e))
	}
	return v
}

// isUnplanned is never true of a change of consent, which must reach the sinks whether or not the plan's author knew of it.
func (v verdict) isUnplanned() bool {
	return v.kind == nil && v.isTrack && string(v.name) != consent.UpdateEvent
}

// title is what findings call the event. A page's name is left out unless the plan has it, since privacy may hide it.
func (v verdict) title() string {
	if v.kind != nil {
		return v.kind.title()
	}
	return cmp.Or(string(v.name), string(v.eventType))
}

// all lists what was found.
func (v verdict) all() []Violation {
	if v.isUnplanned() {
		return append([]Violation{unplannedEvent}, v.violations...)
	}
	return slices.Concat(v.violations, v.unplannedProperties())
}

// Check lists all the ways in which an event departs from the plan, whatever the controls would do about them.
func (p *Plan) Check(e *step.Event) (title string, found []Violation) {
	v := p.judge(e, true, hidden{})
	defer v.release()
	return v.title(), v.all()
}

// MayBlock implements step.Blocker.
func (s *enforcer) MayBlock() bool { return s.UnplannedEvents == Block || s.Violations == Block }

// Apply implements step.Step.
func (s *enforcer) Apply(e *step.Event) step.Verdict {
	keys := s.hidden
	keys.isApplied = e.MayBeHashed
	v := s.plan.judge(e, s.UnplannedProperties == Omit, keys)
	defer v.release()
	blocksUnplanned := v.isUnplanned() && s.UnplannedEvents == Block
	if counts := s.counts.Load(); counts != nil {
		counts.add(v, blocksUnplanned || len(v.violations) > 0)
	}
	switch {
	case blocksUnplanned:
		return e.Block(unplannedEvent.Description)
	case len(v.violations) > 0 && s.Violations == Block:
		return e.Block(describe(v.violations))
	case len(v.violations)+len(v.unplanned) > 0:
		s.mend(e, &v.findings)
	}
	return step.Pass
}

func describe(violations []Violation) string {
	texts := make([]string, len(violations))
	for i, v := range violations {
		texts[i] = v.Description
	}
	return strings.Join(texts, "; ")
}

// protocols is context.protocols.
type protocols struct {
	SourceID           string      `json:"sourceId"`
	Violations         []Violation `json:"violations,omitempty"`
	Omitted            []string    `json:"omitted,omitempty"`
	OmittedOnViolation []string    `json:"omitted_on_violation,omitempty"`
	// EventVersion is the sender's.
	EventVersion jsontext.Value `json:"event_version,omitempty"`
}

// mend omits what the controls say, and writes the findings into the event.
func (s *enforcer) mend(e *step.Event, f *findings) {
	found := protocols{SourceID: s.source, Violations: f.violations, Omitted: withoutRoot(f.unplannedNames)}
	omitted := f.unplanned
	if s.Violations == Omit {
		omitted, found.OmittedOnViolation = append(omitted, f.offending...), withoutRoot(f.offendingNames)
	}
	e.Splice(removals(omitted)...)

	found.EventVersion = e.Get("context", "protocols", "event_version")
	text, err := json.Marshal(found, jsontext.AllowInvalidUTF8(true))
	// A step that makes an event too large is undone, and that would bring back what was omitted.
	fits := len(e.Line)+len(text)+len(`,"context":{"protocols":}`) <= event.MaxEventSize
	if err != nil || !fits || !e.Set(text, "context", "protocols") {
		e.Fail("the event has no room for context.protocols")
	}
}

// withoutRoot names properties as Segment does in these lists: price, and not properties.price.
func withoutRoot(paths []string) (names []string) {
	for _, path := range paths {
		names = append(names, strings.TrimPrefix(path[max(0, strings.IndexAny(path, ".[")):], "."))
	}
	return names
}

// removals leaves out the fields that go with one around them.
func removals(fields []step.Field) (changes []step.Change) {
	slices.SortFunc(fields, func(a, b step.Field) int { return cmp.Compare(a.Key, b.Key) })
	end := 0
	for _, f := range fields {
		if f.Key >= end {
			changes, end = append(changes, step.Removal(f)), f.End
		}
	}
	return changes
}
