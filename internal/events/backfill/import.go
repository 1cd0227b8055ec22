package backfill

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/step"
)

// ImportOptions say where events go, and whom to tell how it is going.
type ImportOptions struct {
	ReadOptions
	Sinks []*deliver.Config
	// Source is for the events that name none. Without it they are bad.
	Source string
	// Intake returns the chain that a source's events pass before any sink's.
	Intake func(source string, list *erased.List) step.Chain
	// Erased reads the list of erased ids, whose events are left out. It may be nil.
	Erased       func() (*erased.List, error)
	Placeholders people.Placeholders
	// DryRun counts what would be written. It reads archives, and touches no other sink.
	DryRun bool
	// RetryFor is how long one batch is tried at a sink that is not an archive.
	RetryFor time.Duration
	Retrying func(cause error)
	// Wait is how long to wait for an archive's lease.
	Wait    time.Duration
	Waiting func(sink string, holder rewrite.Holder)
	// Flush has a running server publish the events that it holds for an archive. It may be nil.
	Flush func(ctx context.Context, sink string) error
	// Writing is told how far an archive has come, which is written once all has been read.
	Writing func(sink string, events, total int)
	Log     *slog.Logger
}

// An ImportSummary counts what became of the events.
type ImportSummary struct {
	// Read counts the valid events in the range.
	Read, OutOfRange, Erased, Discarded, Bad int
	Sinks                                    []*SinkSummary
}

// A SinkSummary counts what became of the events that were read, at one sink.
type SinkSummary struct {
	Name      string
	IsArchive bool
	// Written counts the events that the sink has for certain, without its Duplicates.
	Written, Filtered int
	// Duplicates counts the events that an archive or a warehouse had already. Other sinks take them again.
	Duplicates int
	// Files is an archive's.
	Files int
}

// A destination is a sink as an import uses it.
type destination interface {
	add(ctx context.Context, e *imported) error
	// finish returns once the sink has all that was added.
	finish(ctx context.Context) error
	close() error
}

type target struct {
	destination
	settings *deliver.Config
	chain    step.Chain
	event    step.Event
	summary  *SinkSummary
	// erased is nil unless the sink keeps the list of erased ids.
	erased *mirror.Mirror
}

type importer struct {
	ImportOptions
	within Range
	// erasures has the list of erased ids as it grows, and erased is the one that the chains were made for.
	erasures *erased.Store
	erased   *erased.List
	summary  ImportSummary
	reader   *reader
	targets  []target
	chains   sourceChains
	// These are reused from event to event.
	line    []byte
	event   step.Event
	current []imported
}

// Import writes the events of the files to the sinks. It goes on past bad records and damaged files.
func Import(ctx context.Context, in *Inputs, o ImportOptions) (ImportSummary, error) {
	im := &importer{ImportOptions: o, within: in.options.Range, erasures: erased.InMemory(new(erased.List).Ignoring(o.Placeholders))}
	im.reader = newReader(o.ReadOptions, func(r *record) error { return im.add(ctx, r) })
	err := im.run(ctx, in)
	if err != nil && ctx.Err() != nil {
		err = errInterrupted
	}
	for _, t := range im.targets {
		err = cmp.Or(err, t.explain(t.close()))
		t.erased.Close()
	}
	im.summary.Bad = im.reader.bad
	return im.summary, err
}

// run takes the leases before it reads anything, so that no event is read before an erasure and
// written after it.
func (im *importer) run(ctx context.Context, in *Inputs) (err error) {
	// Two imports that took their leases in different orders would wait for each other.
	sinks := slices.SortedStableFunc(slices.Values(im.Sinks), func(a, b *deliver.Config) int { return cmp.Compare(a.URL, b.URL) })
	for _, sink := range sinks {
		if err := im.open(ctx, sink); err != nil {
			return fmt.Errorf("sink %s: %w", sink.Name, err)
		}
	}
	own, err := im.readErased()
	if err != nil {
		return err
	}
	stop, err := im.followErasures(ctx, own)
	if err != nil {
		return err
	}
	defer stop()
	if err := im.reader.readAll(ctx, in); err != nil {
		return err
	}
	for _, t := range im.targets {
		if err := t.finish(ctx); err != nil {
			return t.explain(err)
		}
	}
	return im.checkNoErasureSince(own)
}

func (im *importer) open(ctx context.Context, sink *deliver.Config) error {
	t := target{settings: sink, summary: &SinkSummary{Name: sink.Name}}
	var err error
	t.erased, err = sink.Mirror(ctx, im.erasures, im.Log)
	if err != nil {
		return err
	}
	archive, err := rewrite.Open(ctx, sink)
	if errors.Is(err, rewrite.ErrNotAnArchive) {
		t.destination, err = im.openSink(ctx, sink, t.erased, t.summary)
	} else if err == nil {
		t.destination, err = im.openArchive(ctx, archive, merge.BufferSize/len(im.Sinks), t.summary)
	}
	if err != nil {
		return err
	}
	im.targets = append(im.targets, t)
	im.summary.Sinks = append(im.summary.Sinks, t.summary)
	return nil
}

func (t *target) explain(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("sink %s: %w", t.summary.Name, err)
}

func (im *importer) add(ctx context.Context, r *record) error {
	im.adoptErasures()
	events := im.admit(r)
	if len(events) > 0 {
		im.summary.Read++
	}
	for i := range events {
		if err := im.deliver(ctx, &events[i]); err != nil {
			return err
		}
	}
	return nil
}

func (im *importer) deliver(ctx context.Context, e *imported) error {
	for i := range im.targets {
		t := &im.targets[i]
		t.event.Reset(e.line, im.event.ReceivedAt)
		t.event.MayBeHashed = im.event.MayBeHashed
		if t.chain.Run(&t.event) != step.Pass {
			t.summary.Filtered++
			continue
		}
		forSink := *e
		forSink.line = t.event.Line
		if err := t.add(ctx, &forSink); err != nil {
			return t.explain(err)
		}
	}
	return nil
}
