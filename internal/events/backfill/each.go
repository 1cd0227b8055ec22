package backfill

import (
	"context"

	"hotpath/internal/events/step"
)

// EachOptions say whose the events are, and what is done to them first.
type EachOptions struct {
	ReadOptions
	// Source, if set, is that of every event. Otherwise DefaultSource is for those that name none.
	Source, DefaultSource string
	// Steps may be nil. What Hotpath has stored has passed them before, and skips them.
	Steps func(source string) step.Chain
}

// Each visits the files' events in the stored form, and returns how many records were bad. An event
// that a step blocks is one of those.
func Each(ctx context.Context, in *Inputs, o EachOptions, visit func(Place, *step.Event)) (bad int, err error) {
	var (
		reader *reader
		buffer []byte
		e      step.Event
	)
	reader = newReader(o.ReadOptions, func(r *record) error {
		line, reason := r.storedNow(buffer[:0], o.Source, o.DefaultSource)
		if reason != "" {
			reader.report(r.at, reason)
			return nil
		}
		buffer = line
		e.Reset(line, r.ReceivedAt.UnixMilli())
		verdict := step.Pass
		if o.Steps != nil && !r.hasPassedSteps() {
			verdict = o.Steps(string(r.Source)).Run(&e)
		}
		if verdict == step.Blocked {
			reader.report(r.at, "a step blocks the event: "+e.BlockReason())
		}
		if verdict == step.Pass {
			for _, line := range append([][]byte{e.Line}, e.Extra()...) {
				e.Reset(line, e.ReceivedAt)
				visit(r.at, &e)
			}
		}
		return nil
	})
	err = reader.readAll(ctx, in)
	return reader.bad, err
}
