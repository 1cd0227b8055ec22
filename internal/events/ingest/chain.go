package ingest

import (
	"slices"
	"sync"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/budget"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/edit"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/events/step/steps"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/jsonpath"
)

// Chain is the order of the steps before the spool, for a source's events. Import runs it too.
func (c *Config) Chain(source string, list *erased.List) step.Chain {
	erasure, rules := step.Erasure{List: list}, c.rulesFor(source)
	own := step.Join(c.StepsBeforePlan(source), c.PlanOf(source).Chain())
	chain := erasure.Around(step.Join(own, rules.AtIntake()))
	if !own.MayBlock() {
		return chain
	}
	hide := edit.ForBlocked(c.builtFor(source), rules)
	return chain.WhenBlocked(erasure.Around(step.Of(hide)))
}

// StepsBeforePlan is the source's steps, and then ingest's.
func (c *Config) StepsBeforePlan(source string) step.Chain {
	return step.Join(c.StepsOf(source).Chain(), c.Steps.Chain())
}

// builtFor is what the actions of those steps have made.
func (c *Config) builtFor(source string) []step.Step {
	return append(c.StepsOf(source).Built(), c.Steps.Built()...)
}

func (c *Config) checkSteps(at config.Place) {
	c.Steps.Check(at.Key("steps"), "ingest", step.Scope{})
	for i, source := range c.Sources {
		if at := at.Key("sources").Index(i).Key("steps"); at.IsSet() {
			source.Steps.Check(at, "source "+source.Name, step.Scope{})
		}
	}
}

// CheckMoves refuses a move that would take a value of those sources' out of the reach of privacy rules:
// those that apply before the spool, and then those of a sink if one is given.
func (c *Config) CheckMoves(sources []string, whose string, atSink step.Chain, sinkGroups ...*privacy.Config) {
	groups := append(c.PrivacyGroups(), sinkGroups...)
	checked := map[*privacy.Rules]bool{} // Most sources have the same.
	for _, source := range sources {
		own := c.rulesFor(source)
		rules := step.Join(own.AtIntake(), atSink)
		c.StepsOf(source).CheckPrivacy(whose, rules, groups...)
		if !checked[own] {
			c.Steps.CheckPrivacy(whose, rules, groups...)
		}
		checked[own] = true
	}
}

// CheckWebhookUsers is CheckMoves for the value that a webhook's user_id copies out of its body.
func (c *Config) CheckWebhookUsers(at config.Place, sources []string, whose string, atSink step.Chain) {
	for i, source := range c.Sources {
		if source.Hooks.UserID.IsZero() || !slices.Contains(sources, source.Name) {
			continue
		}
		from := source.Hooks.UserID.Within("properties").Example()
		if edit.CopyReveals(from, jsonpath.Location{"userId"}, step.Join(c.Hiding(source.Name), atSink)) {
			at.Key("sources").Index(i).Key("user_id").Failf(
				"copies a value that the privacy rules of %s hide to userId, where they do not; add $.userId to their hash", whose)
		}
	}
}

// StepsOf returns a source's own steps.
func (c *Config) StepsOf(source string) steps.List {
	for i := range c.Sources {
		if c.Sources[i].Name == source {
			return c.Sources[i].Steps
		}
	}
	return nil
}

// A chainRunner passes one request's events through their sources' chains.
type chainRunner struct {
	*budget.Loan
	receivedAt int64
	event      step.Event
	// chain was made from the rest. It is kept, since the next event mostly has the same.
	chain    step.Chain
	settings *settings
	list     *erased.List
	source   string
}

var chainRunners = sync.Pool{New: func() any { return new(chainRunner) }}

// buildLines has the parser make the lines to store.
func (sub *submission) buildLines() (err error) {
	if list := sub.service.options.Erased.List(); sub.settings.hasSteps || !list.IsEmpty() {
		r := chainRunners.Get().(*chainRunner)
		defer chainRunners.Put(r)
		if r.settings != sub.settings || r.list != list {
			r.settings, r.list, r.source = sub.settings, list, ""
		}
		r.Loan, r.receivedAt = &sub.loan, sub.arrival.ReceivedAt.UnixMilli()
		sub.arrival.Steps = r
	}
	sub.events, sub.invalid, err = sub.parser.Build(sub.lines.Bytes, &sub.arrival)
	return err
}

var fates = [...]event.Fate{step.Blocked: event.Blocked, step.Discarded: event.Discarded, step.Erased: event.Erased, step.TooLarge: event.TooLarge}

// Run implements event.Steps.
func (r *chainRunner) Run(e *event.Event, ids event.IDs) (extra [][]byte) {
	if e.Source != r.source {
		r.source, r.chain = e.Source, r.settings.Chain(e.Source, r.list)
	}
	return runChain(r.chain, &r.event, e, ids, r.receivedAt)
}

// runChain is [event.Steps.Run], with the memory of work.
func runChain(chain step.Chain, work *step.Event, e *event.Event, ids event.IDs, receivedAt int64) (extra [][]byte) {
	work.Reset(e.Line, receivedAt)
	work.SetIDs(ids)
	e.Fate = fates[chain.Run(work)]
	e.Line = work.Line
	return work.Extra()
}

// dropUnwanted leaves out the events that were discarded or are of erased users. They are acknowledged
// like any other.
func (sub *submission) dropUnwanted() {
	for i := range sub.events {
		if !sub.events[i].IsExtra {
			sub.accepted++
		}
	}
	sub.events = slices.DeleteFunc(sub.events, func(e event.Event) bool {
		switch e.Fate {
		case event.Erased:
			sub.settings.byName[e.Source].counters.erased.Inc()
		case event.Discarded:
			sub.settings.byName[e.Source].counters.discarded.Inc()
		default:
			return false
		}
		return true
	})
}
