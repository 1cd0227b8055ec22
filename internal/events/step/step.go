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
	// Discarded is an event that one of the user's steps does not want.
	Discarded
	// Blocked is an event that is stored as it came, and kept from the usual sinks. See [Event.Block].
	Blocked
	// OptedOut is an event whose `integrations` keeps it from this sink.
	OptedOut
	// NoConsent is an event whose user has not consented to this sink.
	NoConsent
)

// A Chain is steps in order. It never changes, and the zero Chain passes every event as it is.
type Chain struct {
	steps []Step
	// whenBlocked is what a blocked event passes instead.
	whenBlocked []Step
}

// Of is the chain of those steps.
func Of(steps ...Step) Chain { return Chain{steps: steps} }

// Join is the chains one after the other.
func Join(chains ...Chain) (joined Chain) {
	for _, c := range chains {
		joined.steps = append(joined.steps, c.steps...)
		joined.whenBlocked = append(joined.whenBlocked, c.whenBlocked...)
	}
	return joined
}

// WhenBlocked returns the chain with steps for an event that it blocks, which start from the line as it came.
func (c Chain) WhenBlocked(hide Chain) Chain { return Join(c, Chain{whenBlocked: hide.steps}) }

// MayBlock reports whether the chain can return Blocked.
func (c Chain) MayBlock() bool {
	return slices.ContainsFunc(c.steps, func(s Step) bool {
		blocker, ok := s.(Blocker)
		return ok && blocker.MayBlock()
	})
}

// MayWait reports whether the chain can hold its goroutine for long.
func (c Chain) MayWait() bool {
	return slices.ContainsFunc(c.steps, func(s Step) bool {
		waiter, ok := s.(Waiter)
		return ok && waiter.MayWait()
	})
}

// IsEmpty reports whether the chain has no step.
func (c Chain) IsEmpty() bool { return len(c.steps) == 0 }

// Run applies the steps until one does not pass the event. After Pass there may be [Event.Extra] events
// too, and after Blocked the line is the one to store.
func (c Chain) Run(e *Event) Verdict {
	came := e.Line
	verdict := c.runFrom(0, e)
	if e.IsSplit() {
		verdict = c.runFamily(e, verdict)
	}
	if verdict != Blocked {
		return verdict
	}
	e.take(came)
	if verdict := (Chain{steps: c.whenBlocked}).runFrom(0, e); verdict != Pass {
		return verdict
	}
	e.advance(e.Line.AppendBlocked((*e.Scratch())[:0], e.blockReason))
	return Blocked
}

func (c Chain) runFrom(first int, e *Event) Verdict {
	for i := first; i < len(c.steps); i++ {
		verdict := c.steps[i].Apply(e)
		e.family.goOnAt(i + 1)
		if verdict != Pass {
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
	// HasBlocked says that one of its events is blocked.
	HasBlocked bool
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
