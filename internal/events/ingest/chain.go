package ingest

import (
	"slices"
	"sync"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/step"
)

// Chain is the order of the steps before the spool, for a source's events. Import runs it too.
func (c *Config) Chain(source string, list *erased.List) step.Chain {
	return step.Erasure{List: list}.Around(c.rulesFor(source).AtIntake())
}

// A chainRunner passes one request's events through their sources' chains.
type chainRunner struct {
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
		r.receivedAt = sub.arrival.ReceivedAt.UnixMilli()
		sub.arrival.Steps = r
	}
	sub.events, sub.invalid, err = sub.parser.Build(sub.lines.Bytes, &sub.arrival)
	return err
}

// Run implements event.Steps. The parser rejects a line that has become too large.
func (r *chainRunner) Run(e *event.Event, ids event.IDs) {
	if e.Source != r.source {
		r.source, r.chain = e.Source, r.settings.Chain(e.Source, r.list)
	}
	r.event.Reset(e.Line, r.receivedAt)
	r.event.SetIDs(ids)
	e.Erased = r.chain.Run(&r.event) == step.Erased
	e.Line = r.event.Line
}

// dropErased leaves out the events of erased users, which are acknowledged like any other.
func (sub *submission) dropErased() {
	sub.events = slices.DeleteFunc(sub.events, func(e event.Event) bool {
		if e.Erased {
			sub.settings.byName[e.Source].counters.erased.Inc()
		}
		return e.Erased
	})
}
