package step

import (
	"bytes"
	"fmt"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/event"
)

// An Outcome is something that a step has done to an event.
type Outcome uint8

// The outcomes. A step may both fail and have one of the others.
const (
	WasChanged Outcome = iota
	WasDiscarded
	WasBlocked
	HasFailed
	outcomes
)

func (o Outcome) String() string { return [...]string{"changed", "discarded", "blocked", "failed"}[o] }

// A Note says what a step has done.
type Note struct {
	Step    *Named
	Outcome Outcome
	// Reason is for an event that was blocked, or that the step failed on.
	Reason string
}

var errTooLarge = fmt.Errorf("the event would be over %d KiB", event.MaxEventSize>>10)

// A Named step is one of the user's. It counts what its action does, and takes back a change that
// would leave no valid event.
type Named struct {
	// Name is the step's own, and Owner is "ingest", "source NAME" or "sink NAME".
	Name, Owner string
	// When, if set, chooses the events.
	When   func(e *Event) bool
	Action Step

	counters atomic.Pointer[[outcomes]prometheus.Counter]
}

// CountIn has the step counted from now on. The labels are the given one, its name and the outcome.
func (n *Named) CountIn(counters *prometheus.CounterVec, label string) {
	var own [outcomes]prometheus.Counter
	for outcome := range outcomes {
		own[outcome] = counters.WithLabelValues(label, n.Name, outcome.String())
	}
	n.counters.Store(&own)
}

// Apply implements Step.
func (n *Named) Apply(e *Event) Verdict {
	if e.SkipsSteps || n.When != nil && !n.When(e) {
		return Pass
	}
	e.begin()
	added := len(e.family.added)
	verdict := n.Action.Apply(e)
	switch {
	case verdict == Discarded:
		n.note(e, WasDiscarded, "")
	case verdict == Blocked:
		n.note(e, WasBlocked, e.blockReason)
	case e.settle(), len(e.family.added) > added:
		n.note(e, WasChanged, "")
	}
	if e.failure != "" {
		n.note(e, HasFailed, e.failure)
	}
	return verdict
}

// settle brings the line back into the stored form, or else undoes the step. It reports whether the
// line is another than the step began with.
func (e *Event) settle() (changed bool) {
	if &e.Line[0] == &e.origin[0] {
		return false
	}
	var err error
	if e.isUnchecked {
		err = e.Rewrite(e.Line)
	} else if len(e.Line) > max(len(e.origin), event.MaxEventSize) {
		err = errTooLarge
	}
	if err != nil {
		e.Fail(err.Error())
		e.undo()
	}
	return !bytes.Equal(e.Line, e.origin)
}

func (n *Named) note(e *Event, outcome Outcome, reason string) {
	if counters := n.counters.Load(); counters != nil && !e.IsUncounted {
		counters[outcome].Inc()
	}
	if e.Trace != nil {
		e.Trace(Note{n, outcome, reason})
	}
}

// MayBlock implements Blocker.
func (n *Named) MayBlock() bool { return Of(n.Action).MayBlock() }

// MayWait implements Waiter.
func (n *Named) MayWait() bool { return Of(n.Action).MayWait() }
