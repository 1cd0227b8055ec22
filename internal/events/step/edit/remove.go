package edit

import (
	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// Remove is the action `remove`.
type Remove []jsonpath.Path

type remover struct {
	paths *jsonpath.State
	clues clues
	// anywhere also matches below the root.
	anywhere *jsonpath.State
	// takesIDs says that it may remove the userId or the anonymousId.
	takesIDs bool
}

// Build implements step.Action.
func (r *Remove) Build(at config.Place, _ *step.Scope) step.Step {
	if len(*r) == 0 {
		at.Failf("must list paths, such as [$.properties.debug]")
	}
	built := &remover{paths: compile(at, *r...), clues: cluesOf(*r...)}
	var anywhere []jsonpath.Path
	for i, path := range *r {
		if checkPath(at.Index(i), path) {
			checkRemoval(at.Index(i), path, "event")
		}
		built.takesIDs = built.takesIDs || selects(path, "userId") || selects(path, "anonymousId")
		anywhere = append(anywhere, path.Anywhere())
	}
	built.anywhere = compile(at, anywhere...)
	return built
}

func (r *remover) Apply(e *step.Event) step.Verdict {
	if r.clues.ruleOut(e) {
		return step.Pass
	}
	changes := e.Splicer()
	e.Find(r.paths, func(f step.Field, _ []int) bool {
		changes.Add(step.Removal(f))
		return false
	})
	if changes.Done() && r.takesIDs {
		keepAnID(e)
	}
	return step.Pass
}

// keepAnID gives a placeholder to an event that has no id left. It would be invalid, and undoing the
// step would keep what was to go.
func keepAnID(e *step.Event) {
	if len(e.Text("userId"))+len(e.Text("anonymousId")) == 0 {
		e.Set([]byte(`"anonymous"`), "anonymousId")
	}
}
