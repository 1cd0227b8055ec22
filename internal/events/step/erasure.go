package step

import "hotpath/internal/events/erase/erased"

// An Erasure is the step that stops the events of erased users.
type Erasure struct {
	List *erased.List
	// Intake has checked against this list the records from CheckedFrom on that it received after
	// CheckedAfter. The time covers a request that was under way as the list changed, and the number
	// a clock that was set back.
	CheckedFrom  uint64
	CheckedAfter int64
}

// Around puts the step before a chain, where it sees ids as they were sent, so that a new hash_key
// lifts nothing. If the chain may change ids it goes behind it too, since the operator may have had
// only a hashed id to give.
func (e Erasure) Around(inner Chain) Chain {
	if e.List.IsEmpty() {
		return inner
	}
	own := Of(new(e))
	if inner.keepsIDs() {
		return Join(own, inner)
	}
	return Join(own, inner, own)
}

// Apply implements Step.
func (e *Erasure) Apply(event *Event) Verdict {
	if e.List.HidesIDs(event.IDs(), event.ReceivedAt) {
		return Erased
	}
	return Pass
}

// Spares implements Sparer.
func (e *Erasure) Spares(s Span) bool { return s.From >= e.CheckedFrom && s.Earliest > e.CheckedAfter }

// An IDKeeper is a step that can tell that it changes no userId, anonymousId or previousId.
type IDKeeper interface {
	KeepsIDs() bool
}

func (c Chain) keepsIDs() bool {
	for _, s := range c.steps {
		if keeper, ok := s.(IDKeeper); !ok || !keeper.KeepsIDs() {
			return false
		}
	}
	return true
}
