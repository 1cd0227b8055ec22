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
	// Set maps paths to the values to put there. It makes the objects on the way, but only behind a path's last `*`,
	// index or `..`, and fails at a value that is not an object. A `${VARIABLE}` is always text.
	Set *edit.Set `yaml:"set"`
	// Move maps each path to the one where its value goes, in the order written, and replaces what is there. Both are
	// paths of keys, or lie within each element of one array, as `$.products[*].sku` and `$.products[*].id` do. A move
	// out of the reach of a privacy rule is refused. So is one from `userId`, `anonymousId` or `previousId` to any but
	// another of those, since erasure would miss the event.
	Move *edit.Move `yaml:"move"`
	// Cast maps paths to `string`, `number` or `boolean`. It converts only what is exact: "19.90" to a number but not
	// "007" or "1,5", and "true", "false", 1 and 0 to a boolean. Null stays. Any other value stays too, and counts as
	// a failure.
	Cast *edit.Cast `yaml:"cast"`
	// Remove lists paths whose values are removed. An event that is left with no id gets the `anonymousId`
	// `anonymous`.
	Remove *edit.Remove `yaml:"remove"`
	// Discard drops the event if it is true. The sender still gets a 200.
	Discard *edit.Discard `yaml:"discard"`

	// UserAgent reads the first 512 bytes of `context.userAgent` if it is true. It fills `context.browser` and
	// `context.os` with `name` and `version`, and `context.device` with `model` and a `type` of desktop, mobile or
	// tablet.
	UserAgent *enrich.UserAgent `yaml:"user_agent"`
	// Campaign reads the `utm_` parameters in `context.page`, or in a page's `properties`, if it is true. It fills
	// `context.campaign` with `source`, `medium`, `name`, `term`, `content` and `id`. A privacy rule for a parameter
	// also covers that copy.
	Campaign *enrich.Campaign `yaml:"campaign"`
	// GeoIP is the file of a City or Country database in MaxMind's layout, which is held in memory. From `context.ip`
	// it fills `context.location` with `city`, `region`, `country`, `countryCode`, `latitude` and `longitude`. A new
	// file is taken up within a second, and the last good one stays in use while it is broken. A sink cannot have this
	// step.
	GeoIP *enrich.GeoIP `yaml:"geoip"`
	// Bots is `tag` to set `context.bot` on a bot's events, or `discard` to drop them. A bot is a crawler, previewer,
	// monitor or headless browser that says so in its user agent. Events from servers' SDKs and from apps never count.
	Bots *enrich.Bots `yaml:"bots"`
	// Script is a JavaScript file with a RudderStack transformation or a Segment insert function. A sink cannot have
	// this step.
	Script *script.File `yaml:"script"`
}

// Config is one step.
type Config struct {
	// Name is how metrics and `hotpath preview` know the step. The default is its action and its number, as in
	// `set-1`.
	Name string `yaml:"name"`
	// If maps paths to the values that an event must have there for the step to run.
	If match.Condition `yaml:"if"`
	// Unless is a condition that keeps the step from running.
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
