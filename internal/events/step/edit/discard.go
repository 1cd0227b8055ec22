// Package edit has the steps that set, move, cast and remove values, and the one that discards events.
package edit

import (
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
)

// Discard is the action `discard`.
type Discard struct{ step.On }

// Build implements step.Action.
func (d *Discard) Build(config.Place, *step.Scope) step.Step { return d }

// Apply implements step.Step.
func (*Discard) Apply(*step.Event) step.Verdict { return step.Discarded }
