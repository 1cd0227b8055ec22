package backfill

import (
	"context"
	"errors"
	"fmt"

	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/objstore"
)

const (
	// A commit ends at either count. That spreads its cost, and bounds what a kill can undo.
	filesPerCommit, eventsPerCommit = 64, 1_000_000
	// parallelReads bounds the memory that reading an archive's Parquet files takes.
	parallelReads = 4
)

// An archiveDestination gathers all events by hour, and at the end writes those that are new.
type archiveDestination struct {
	archive *rewrite.Archive
	// lease is nil in a dry run.
	lease   *rewrite.Lease
	merger  *merge.Merger
	summary *SinkSummary
	writing func(sink string, events, total int)
	// flush is nil in a dry run.
	flush func(ctx context.Context, sink string) error

	// change waits for its commit, and adds that many events.
	change rewrite.Change
	events int
}

func (im *importer) openArchive(ctx context.Context, archive *rewrite.Archive, bufferSize int, summary *SinkSummary) (_ destination, err error) {
	summary.IsArchive = true
	archive.Parallel = parallelReads
	d := &archiveDestination{archive: archive, merger: merge.New(bufferSize), summary: summary, writing: im.Writing}
	if im.DryRun {
		return d, nil
	}
	d.flush = im.Flush
	waiting := func(holder rewrite.Holder) { im.Waiting(summary.Name, holder) }
	d.lease, err = archive.Acquire(ctx, rewrite.Options{Command: "import", Wait: im.Wait, Waiting: waiting})
	return d, err
}

func (d *archiveDestination) add(_ context.Context, e *imported) error {
	tag := merge.TagOf(e.source, e.id, e.line)
	if d.lease == nil {
		return d.merger.Add(e.receivedAt, tag, nil)
	}
	return d.merger.Add(e.receivedAt, tag, e.line)
}

func (d *archiveDestination) finish(ctx context.Context) error {
	if err := d.excludeWhatIsThere(ctx); err != nil {
		return err
	}
	total, duplicates, err := d.merger.Resolve(ctx)
	if err != nil {
		return err
	}
	d.summary.Duplicates = duplicates
	if d.lease == nil {
		d.summary.Written = total
		return nil
	}
	err = d.merger.Stage(ctx, d.lease, d.archive.Format, func(file rewrite.Staged, events int) error {
		d.change.Add = append(d.change.Add, file)
		d.events += events
		d.writing(d.summary.Name, d.summary.Written+d.events, total)
		if len(d.change.Add) < filesPerCommit && d.events < eventsPerCommit {
			return nil
		}
		return d.commit(ctx)
	})
	if err != nil {
		return err
	}
	return d.commit(ctx)
}

func (d *archiveDestination) excludeWhatIsThere(ctx context.Context) error {
	// This comes after the input was read, so it covers every event that the input can have had from the server.
	if d.flush != nil {
		if err := d.flush(ctx, d.summary.Name); err != nil {
			return fmt.Errorf("cannot tell which events the running server has for this archive, so nothing was written: %w", err)
		}
	}
	failed, err := d.merger.Exclude(ctx, d.archive, d.merger.Nearby(ctx, d.archive))
	if err != nil {
		return err
	}
	for _, failure := range failed {
		// The operator may keep other files here, and move Hotpath's away at any time.
		isOwn := rewrite.FileOf(objstore.Entry{Key: failure.Key}).Own
		if isOwn && !errors.Is(failure, objstore.ErrMissing) {
			return fmt.Errorf("cannot tell which events the archive has, so nothing was written; move this file out of it, or make it readable: %w", failure)
		}
	}
	return nil
}

func (d *archiveDestination) commit(ctx context.Context) error {
	if err := d.lease.Commit(ctx, d.change); err != nil {
		return err
	}
	d.summary.Written += d.events
	d.summary.Files += len(d.change.Add)
	d.change, d.events = rewrite.Change{}, 0
	return nil
}

func (d *archiveDestination) close() error {
	d.merger.Close()
	if d.lease == nil {
		return nil
	}
	return d.lease.Release()
}
