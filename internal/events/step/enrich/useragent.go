package enrich

import (
	"slices"

	"hotpath/internal/events/step"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/rawjson"
)

// UserAgent is the action `user_agent`.
type UserAgent struct{ step.On }

// Build implements step.Action.
func (*UserAgent) Build(config.Place, *step.Scope) step.Step { return describer{sharedAgents()} }

type describer struct{ agents *agentCache }

// Apply implements step.Step. It is on every event's path, so it reads the context once and copies the line once.
func (d describer) Apply(e *step.Event) step.Verdict {
	context, ok := e.Lookup(e.Root(), "context")
	if !ok || e.Line[context.Start] != '{' {
		return step.Pass
	}
	var a *agent
	var own [len(contextKeys)][]byte
	for key, value := range rawjson.Members(e.Value(context)) {
		key := string(key[1 : len(key)-1])
		if i := slices.Index(contextKeys[:], key); i >= 0 {
			own[i] = value
		} else if key == "userAgent" && value[0] == '"' {
			a = d.agents.get(rawjson.Text(value))
		}
	}
	if a == nil {
		return step.Pass
	}
	var isPlaceholder [len(contextKeys)]bool
	added := make([]byte, 0, 256)
	for i, key := range contextKeys {
		isPlaceholder[i] = own[i] != nil && isBlank(own[i])
		if own[i] == nil && a.parts[i] != nil {
			added = append(append(append(append(added, `,"`...), key...), `":`...), a.parts[i]...)
		}
	}
	if len(added) > 0 {
		e.Splice(step.Change{From: context.End - 1, To: context.End - 1, Text: added})
	}
	for i, key := range contextKeys {
		if isPlaceholder[i] {
			fill(e, key, a.parts[i])
		}
	}
	return step.Pass
}
