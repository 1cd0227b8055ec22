// Package step is the chain that an event passes on its way into the spool, and again on its way to
// each sink. Intake, delivery and import all run this one type.
package step

import "slices"

// A Step looks at an event, and may change it. It is safe for many goroutines.
type Step interface {
	Apply(e *Event) Verdict
}

// A Verdict is Pass, or why an event goes no further.
type Verdict uint8

// The verdicts.
const (
	Pass Verdict = iota
	// Filtered is an event that is not meant for this sink.
	Filtered
	// Erased is an event of an erased user.
	Erased
	// TooLarge is an event that a step has made longer than may be stored.
	TooLarge
)

// A Chain is steps in order. It never changes, and the zero Chain passes every event as it is.
type Chain struct{ steps []Step }

// Of is the chain of one step.
func Of(s Step) Chain { return Chain{[]Step{s}} }

// Join is the chains one after the other.
func Join(chains ...Chain) (joined Chain) {
	for _, c := range chains {
		joined.steps = append(joined.steps, c.steps...)
	}
	return joined
}

// IsEmpty reports whether the chain has no step.
func (c Chain) IsEmpty() bool { return len(c.steps) == 0 }

// Run applies the steps until one does not pass the event.
func (c Chain) Run(e *Event) Verdict {
	for _, s := range c.steps {
		if verdict := s.Apply(e); verdict != Pass {
			return verdict
		}
	}
	return Pass
}

// A Span is all that is known of a block of the spool without reading it.
type Span struct {
	// From is the number of its first record.
	From uint64
	// Earliest and Latest are of receivedAt, in Unix milliseconds.
	Earliest, Latest int64
}

// A Sparer is a step that can tell of some blocks that it would pass all their events unchanged.
type Sparer interface {
	Spares(s Span) bool
}

// MaySpare reports whether the chain can spare any block at all.
func (c Chain) MaySpare() bool {
	return !slices.ContainsFunc(c.steps, func(s Step) bool {
		_, isSparer := s.(Sparer)
		return !isSparer
	})
}

// Spares reports whether a block may go round the chain. Every step has to say so, which keeps that
// fast path right whatever steps are added.
func (c Chain) Spares(span Span) bool {
	return !slices.ContainsFunc(c.steps, func(s Step) bool {
		sparer, isSparer := s.(Sparer)
		return !isSparer || !sparer.Spares(span)
	})
}
