package step

import "slices"

// Unblocked is the step that keeps blocked events from a sink.
type Unblocked struct{}

// Apply implements Step.
func (Unblocked) Apply(e *Event) Verdict {
	if e.Line.IsBlocked() {
		return Filtered
	}
	return Pass
}

// Spares implements Sparer.
func (Unblocked) Spares(s Span) bool { return !s.HasBlocked }

// OnlyBlocked is the step that keeps all other events from a sink.
type OnlyBlocked struct{}

// Apply implements Step.
func (OnlyBlocked) Apply(e *Event) Verdict {
	if e.Line.IsBlocked() {
		return Pass
	}
	return Filtered
}

// TakesOnlyBlocked reports whether the chain filters out every event that is not blocked.
func (c Chain) TakesOnlyBlocked() bool {
	return slices.ContainsFunc(c.steps, func(s Step) bool {
		_, is := s.(OnlyBlocked)
		return is
	})
}
