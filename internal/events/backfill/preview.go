package backfill

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/step"
)

// A sink that shows its requests is given this many events, or bytes, at once.
const previewEvents, previewBytes = 1000, 4 << 20

// PreviewOptions say which chains to run, and whom to show the result.
type PreviewOptions struct {
	ReadOptions
	// Source, if set, is that of every event. Otherwise DefaultSource is for those that name none.
	Source, DefaultSource string
	Intake                func(source string, list *erased.List) step.Chain
	// Sink may be nil.
	Sink   *deliver.Config
	Erased *erased.List
	// Show is given each event that would be stored or sent, or each request of a [sink.Previewer].
	Show func(json []byte) error
	// Tell is told what became of an event, and by which step.
	Tell func(at Place, what string)
	Log  *slog.Logger
}

// A PreviewSummary counts the events.
type PreviewSummary struct {
	// Read has the valid ones, and Stored those among them on which import would run no steps.
	Read, Stored, Shown, Bad int
}

type previewer struct {
	PreviewOptions
	summary PreviewSummary
	reader  *reader
	chains  sourceChains
	// atSink is empty without a sink.
	atSink step.Chain
	// requests is nil unless the sink shows those. The events then wait in pending.
	requests    sink.Previewer
	pending     []sink.Record
	pendingSize int

	line           []byte
	event, forSink step.Event
}

// Preview shows what the files' events would become if they were sent now. It writes nothing anywhere.
func Preview(ctx context.Context, in *Inputs, o PreviewOptions) (PreviewSummary, error) {
	p := &previewer{PreviewOptions: o, chains: sourceChains{make: o.Intake, erased: o.Erased}}
	p.reader = newReader(o.ReadOptions, func(r *record) error { return p.add(ctx, r) })
	p.event.Trace, p.forSink.Trace = p.note, p.note
	if o.Sink != nil {
		p.atSink = o.Sink.Chain(o.Erased)
		p.requests, _ = o.Sink.BackEnd.(sink.Previewer)
	}
	err := p.reader.readAll(ctx, in)
	if err == nil {
		err = p.showRequests(ctx)
	}
	p.summary.Bad = p.reader.bad
	return p.summary, err
}

func (p *previewer) tell(format string, args ...any) {
	p.Tell(p.reader.record.at, fmt.Sprintf(format, args...))
}

func (p *previewer) note(n step.Note) {
	what := fmt.Sprintf("%s by step %s of %s", n.Outcome, n.Step.Name, n.Step.Owner)
	if n.Outcome == step.HasFailed {
		what = fmt.Sprintf("step %s of %s failed", n.Step.Name, n.Step.Owner)
	}
	if n.Reason != "" {
		what += ": " + n.Reason
	}
	p.tell("%s", what)
}

func (p *previewer) add(ctx context.Context, r *record) error {
	line, reason := r.storedNow(p.line[:0], p.Source, p.DefaultSource)
	if reason != "" {
		p.reader.report(r.at, reason)
		return nil
	}
	p.line = line
	p.summary.Read++
	if r.hasPassedSteps() {
		p.summary.Stored++
	}

	e := &p.event
	e.Reset(line, r.ReceivedAt.UnixMilli())
	e.MayBeHashed = r.hasMetRules()
	switch p.chains.of(r.Source).Run(e) {
	case step.TooLarge:
		p.reader.report(r.at, reasonOutgrown)
	case step.Erased:
		p.tell("left out, since its user was erased")
	case step.Pass, step.Blocked:
		for _, line := range append([][]byte{e.Line}, e.Extra()...) {
			if err := p.deliver(ctx, line); err != nil {
				return err
			}
		}
	default: // The step has said so.
	}
	return nil
}

func (p *previewer) deliver(ctx context.Context, line event.Line) error {
	e := &p.forSink
	e.Reset(line, p.event.ReceivedAt)
	e.MayBeHashed = p.event.MayBeHashed
	switch p.atSink.Run(e) {
	case step.Pass:
		return p.show(ctx, e.Line)
	case step.Discarded:
	case step.Erased:
		p.tell("left out, since its user was erased")
	case step.OptedOut:
		p.tell("left out, since its integrations opt out of sink %s", p.Sink.Name)
	case step.NoConsent:
		p.tell("left out, since its user has not consented to sink %s", p.Sink.Name)
	default:
		p.tell("left out by the filter of sink %s", p.Sink.Name)
	}
	return nil
}

func (p *previewer) show(ctx context.Context, line event.Line) error {
	p.summary.Shown++
	if p.requests == nil {
		return p.Show(line)
	}
	p.pending = append(p.pending, sink.Record{Line: bytes.Clone(line), Seq: uint64(p.summary.Shown)})
	p.pendingSize += len(line)
	if len(p.pending) < previewEvents && p.pendingSize < previewBytes {
		return nil
	}
	return p.showRequests(ctx)
}

func (p *previewer) showRequests(ctx context.Context) error {
	records := p.pending
	if len(records) == 0 {
		return nil
	}
	p.pending, p.pendingSize = nil, 0
	o := sink.OpenOptions{Name: p.Sink.Name, URL: p.Sink.URL, ID: "preview", Log: p.Log, Counter: sink.Unregistered}
	return p.requests.Preview(ctx, o, records, p.Show)
}
