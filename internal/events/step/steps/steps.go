// Package steps is the `steps` setting of ingest, of a source and of a sink.
package steps

import (
	"cmp"
	"fmt"
	"iter"
	"reflect"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/step"
	"hotpath/internal/events/step/edit"
	"hotpath/internal/events/step/enrich"
	"hotpath/internal/events/step/match"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/script"
	"hotpath/internal/platform/config"
)

// maxSteps bounds each list.
const maxSteps = 500

// Actions has a line for each thing that a step can do. Each is a pointer that implements step.Action.
type Actions struct {
	Set     *edit.Set     `yaml:"set"`
	Move    *edit.Move    `yaml:"move"`
	Cast    *edit.Cast    `yaml:"cast"`
	Remove  *edit.Remove  `yaml:"remove"`
	Discard *edit.Discard `yaml:"discard"`

	UserAgent *enrich.UserAgent `yaml:"user_agent"`
	Campaign  *enrich.Campaign  `yaml:"campaign"`
	GeoIP     *enrich.GeoIP     `yaml:"geoip"`
	Bots      *enrich.Bots      `yaml:"bots"`
	Script    *script.File      `yaml:"script"`
}

// Config is one step.
type Config struct {
	// Name is for metrics. The default is the action and the step's number, as in set-1.
	Name    string          `yaml:"name"`
	If      match.Condition `yaml:"if"`
	Unless  match.Condition `yaml:"unless"`
	Actions `yaml:",inline"`

	// Files lets a reload notice that a file has changed under its name.
	Files config.Fingerprint `diff:"(its files)"`
	built *step.Named
	// actionKey is the action's setting, such as set.
	actionKey string
}

// A List is steps in order.
type List []Config

// Check validates the steps, and readies them for use. owner is as in [step.Named].
func (l List) Check(at config.Place, owner string, scope step.Scope) {
	if len(l) > maxSteps {
		at.Failf("has %d steps, and the limit is %d", len(l), maxSteps)
	}
	names := map[string]bool{}
	for i := range l {
		c, at := &l[i], at.Index(i)
		c.If.Check(at.Key("if"))
		c.Unless.Check(at.Key("unless"))
		key, action := c.action(at)
		if action == nil {
			continue
		}
		own := scope
		c.built = &step.Named{Name: cmp.Or(c.Name, fmt.Sprint(key, "-", i+1)), Owner: owner, Action: action.Build(at.Key(key), &own)}
		c.Files, c.actionKey = own.Files, key
		at.Key("name").CheckName(c.built.Name, names)
		if !c.If.IsZero() || !c.Unless.IsZero() {
			c.built.When = func(e *step.Event) bool { return match.Chooses(e, &c.If, &c.Unless) }
		}
	}
}

// action returns the step's one action, or else reports that and returns nil.
func (c *Config) action(at config.Place) (key string, _ step.Action) {
	var all, given []string
	var chosen reflect.Value
	for field, value := range reflect.ValueOf(c.Actions).Fields() {
		all = append(all, field.Tag.Get("yaml"))
		if !value.IsNil() {
			given, chosen = append(given, field.Tag.Get("yaml")), value
		}
	}
	switch {
	case len(given) == 0:
		at.Failf("needs an action: one of %s", strings.Join(all, ", "))
	case len(given) > 1:
		at.Failf("has the actions %s; make a step of each", strings.Join(given, " and "))
	case chosen.Elem().IsZero():
		at.Key(given[0]).Failf("needs a value")
	default:
		return given[0], chosen.Interface().(step.Action)
	}
	return "", nil
}

// Chain is for a list that has been checked.
func (l List) Chain() step.Chain {
	var all []step.Step
	for i := range l {
		if built := l[i].built; built != nil {
			all = append(all, built)
		}
	}
	return step.Of(all...)
}

// Outline yields each step's name and action, for a list that has been checked.
func (l List) Outline() iter.Seq2[string, string] {
	return func(yield func(name, action string) bool) {
		for i := range l {
			if !yield(l[i].built.Name, l[i].actionKey) {
				return
			}
		}
	}
}

// Built has what the steps' actions have made.
func (l List) Built() (built []step.Step) {
	for i := range l {
		if named := l[i].built; named != nil {
			built = append(built, named.Action)
		}
	}
	return built
}

// CheckPrivacy refuses a move that would take a value out of the reach of some rules. Those were
// compiled from groups, and are whose.
func (l List) CheckPrivacy(whose string, rules step.Chain, groups ...*privacy.Config) {
	if len(l) == 0 {
		return
	}
	probes := edit.ProbesFor(groups...)
	for _, built := range l.Built() {
		if at, found := probes.Reveals(built, rules); found {
			at.Failf("moves a value that the privacy rules of %s hide to where they do not; add the new path to those rules", whose)
		}
	}
}

// Hiding returns the list without the steps that CheckPrivacy would refuse.
func (l List) Hiding(rules step.Chain, groups ...*privacy.Config) List {
	probes := edit.ProbesFor(groups...)
	return slices.DeleteFunc(slices.Clone(l), func(c Config) bool {
		_, found := probes.Reveals(c.built.Action, rules)
		return found
	})
}

// CountIn is [step.Named.CountIn] for each step.
func (l List) CountIn(counters *prometheus.CounterVec, label string) {
	for i := range l {
		l[i].built.CountIn(counters, label)
	}
}
