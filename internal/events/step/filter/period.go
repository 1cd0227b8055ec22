package filter

import "hotpath/internal/events/step"

// A Period is the step that chooses a replay's events.
type Period struct {
	// Since and Until bound receivedAt, in Unix milliseconds. Until is exclusive, and 0 for no end.
	Since, Until int64
}

func (p Period) has(receivedAt int64) bool {
	return p.Since <= receivedAt && (p.Until == 0 || receivedAt < p.Until)
}

// Apply implements step.Step.
func (p Period) Apply(e *step.Event) step.Verdict {
	if p.has(e.ReceivedAt) {
		return step.Pass
	}
	return step.Filtered
}

// Spares implements step.Sparer.
func (p Period) Spares(s step.Span) bool { return p.has(s.Earliest) && p.has(s.Latest) }
