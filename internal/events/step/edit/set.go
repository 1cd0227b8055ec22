package edit

import (
	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// Set is the action `set`: paths, and the value for each.
type Set struct{ config.JSON }

// An assignment puts a value under keys: in the event or, if within is set, in each value that it selects.
type assignment struct {
	within *jsonpath.State
	keys   []string
	value  []byte
}

type setter []assignment

// Build implements step.Action.
func (s *Set) Build(at config.Place, _ *step.Scope) step.Step {
	var all setter
	for p := range pairs(at, s.JSON, "{$.event: Checkout Started}") {
		within, keys := p.path.Keys()
		a := assignment{keys: keys, value: []byte(p.value)}
		if !within.IsRoot() {
			a.within = compile(p.at, within)
		} else if err := a.try(); err != nil {
			p.at.Failf("would leave no valid event: %v", err)
		}
		all = append(all, a)
	}
	return all
}

const sample = `{"type":"track","event":"e","userId":"u","anonymousId":"a","messageId":"m",` +
	`"timestamp":"2026-01-01T00:00:00.000Z","receivedAt":"2026-01-01T00:00:00.000Z","sourceName":"s"}`

// try makes the assignment in a sample event.
func (a *assignment) try() error {
	e := eventOf([]byte(sample))
	a.apply(e)
	_, err := event.Restore(nil, e.Line, event.Line(sample), nil)
	return err
}

func eventOf(object []byte) *step.Event {
	e := new(step.Event)
	e.Reset(object, 0)
	return e
}

func (s setter) Apply(e *step.Event) step.Verdict {
	for i := range s {
		s[i].apply(e)
	}
	return step.Pass
}

const notAnObject = "a value on the way is not an object"

func (a *assignment) apply(e *step.Event) {
	if a.within == nil {
		if !e.Set(a.value, a.keys...) {
			e.Fail(notAnObject)
		}
		return
	}
	changes := e.Splicer()
	e.Find(a.within, func(f step.Field, _ []int) bool {
		if change, ok := e.Setting(f, a.value, a.keys); ok {
			changes.Add(change)
		} else {
			e.Fail(notAnObject)
		}
		return false
	})
	changes.Done()
}
