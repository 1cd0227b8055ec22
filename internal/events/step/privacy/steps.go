package privacy

import (
	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
)

// AtIntake is the step for events that can still be refused, as one is that hashes make too long.
func (r *Rules) AtIntake() step.Chain {
	if r == nil {
		return step.Chain{}
	}
	return step.Of(atIntake{r})
}

// AtSink is the step for events that can no longer be refused. If its hashes would make one too
// long, it loses those values instead.
func (r *Rules) AtSink() step.Chain {
	if r == nil {
		return step.Chain{}
	}
	return step.Of(atSink{r})
}

// KeepsIDs implements step.IDKeeper.
func (r *Rules) KeepsIDs() bool {
	for _, field := range idFields {
		if state := r.root.Key([]byte(field)); state != nil && len(state.Selected) > 0 {
			return false
		}
	}
	return true
}

type atIntake struct{ *Rules }

func (s atIntake) Apply(e *step.Event) step.Verdict {
	e.Replace(s.edit(e.Scratch(), e.Line, s.root, options{keepHashes: e.MayBeHashed}))
	if len(e.Line) > event.MaxEventSize {
		return step.TooLarge
	}
	return step.Pass
}

type atSink struct{ *Rules }

func (s atSink) Apply(e *step.Event) step.Verdict {
	edited := s.edit(e.Scratch(), e.Line, s.root, options{keepHashes: e.MayBeHashed})
	if len(edited) > max(len(e.Line), event.MaxEventSize) {
		edited = s.edit(e.Scratch(), e.Line, s.root, options{keepHashes: e.MayBeHashed, dropForHash: true})
	}
	e.Replace(edited)
	return step.Pass
}
