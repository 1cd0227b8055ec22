package step

import (
	"fmt"

	"hotpath/internal/platform/config"
)

// An Action is the settings of what a step does, such as those under `set`. A reload compares them
// whole, so what is made from them belongs in the Step.
type Action interface {
	// Build validates the settings, and makes the step. It may return nil once it has reported a mistake.
	Build(at config.Place, scope *Scope) Step
}

// A Scope is what an action knows of where it stands.
type Scope struct {
	// AtSink says that the step is a sink's. It must then make the same of an event each time, and can
	// neither block events nor add any.
	AtSink bool
	// Files stands for what the action has read, so that a reload notices when that changes.
	Files config.Fingerprint
}

// On is for an action to embed whose only setting is `true`.
type On struct{ IsOn bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (o *On) UnmarshalText(text []byte) error {
	switch string(text) {
	case "true", "True", "TRUE":
		o.IsOn = true
		return nil
	}
	return fmt.Errorf("%q must be true; to turn the step off, leave it out", text)
}

// A Waiter is a step that may wait, or run for milliseconds. One that does not say so must never do it.
type Waiter interface {
	MayWait() bool
}

// A Blocker is a step that may return Blocked. One that does not say so must never do it.
type Blocker interface {
	MayBlock() bool
}
