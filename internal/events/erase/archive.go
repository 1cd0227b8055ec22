package erase

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/rewrite"
)

// An archivePlace is a folder or S3 sink.
type archivePlace struct {
	files *rewrite.Archive
	// lease is nil in a dry run. Held from before the first listing, it keeps compact from renaming
	// files, and an import from adding events that it read before the erasure.
	lease *rewrite.Lease
	// staging is nil for a bucket.
	staging *stagingFolder
	report  *Report
}

func (e *erasure) openArchive(ctx context.Context, sink *deliver.Config, files *rewrite.Archive, report *Report) (err error) {
	a := &archivePlace{files: files, report: report}
	switch {
	case !sink.BackEnd.Traits().Local:
		report.cannotReach("old versions of the objects, if the bucket keeps versions, and any replica of it")
	case isAbsent(sink.URL.FilePath()): // The lease would make the folder, perhaps in place of a volume.
		report.Status = Unreachable
		report.cannotReach("the folder does not exist; unless the sink has never had an event, mount it or mend the URL, and run this again")
		return nil
	default:
		a.staging = &stagingFolder{erasure: e, root: sink.URL.FilePath(), report: report}
	}
	if !e.DryRun {
		waiting := func(holder rewrite.Holder) { e.Waiting(fmt.Sprintf("%v, which has the sink %s", holder, sink.Name)) }
		a.lease, err = files.Acquire(ctx, rewrite.Options{Command: "erase", Wait: e.Wait, Waiting: waiting})
		if err != nil {
			return err
		}
	}
	e.add(a, report)
	return nil
}

func (a *archivePlace) discover(ctx context.Context, _ []string, found *devices) error {
	failed, err := a.files.Scan(ctx, a.files.All(ctx), func(_ rewrite.File, line event.Line) { found.notice(line.IDs()) })
	a.reportFiles(failed)
	return err
}

func (a *archivePlace) remove(ctx context.Context, ids IDs) error {
	if a.isEmpty(ctx) {
		a.report.cannotReach("it has no file at all; if it should have, check its URL and that its volume is mounted")
	}
	wanted := ids.set()
	if a.staging != nil {
		a.staging.clear(ctx, wanted)
	}
	if a.lease == nil {
		return a.count(ctx, wanted)
	}
	done, err := a.lease.Remove(ctx, a.files.All(ctx), func(line event.Line) bool { return ownsLine(wanted, line) })
	a.report.Events, a.report.Files = int64(done.Events), done.Files
	a.reportFiles(done.Failed)
	return err
}

func (a *archivePlace) isEmpty(ctx context.Context) bool {
	for range a.files.All(ctx) {
		return false // If it is an error, the next listing reports it.
	}
	return true
}

// ownsLine goes by the bytes of a line that is not an event, as someone's edit may have left.
func ownsLine(wanted erased.Set, line event.Line) bool {
	ids := line.IDs()
	if len(ids.User)+len(ids.Anonymous) == 0 {
		return wanted.OwnsSent(line, nil)
	}
	return wanted.Owns(ids)
}

func (a *archivePlace) count(ctx context.Context, wanted erased.Set) error {
	var mu sync.Mutex
	holders := map[string]bool{}
	failed, err := a.files.Scan(ctx, a.files.All(ctx), func(file rewrite.File, line event.Line) {
		if !ownsLine(wanted, line) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if !file.Own {
			a.report.fail(&rewrite.FileError{Key: file.Key, Err: rewrite.ErrForeign})
			return
		}
		holders[file.Key] = true
		a.report.Events++
	})
	a.report.Files = len(holders)
	a.reportFiles(failed)
	return err
}

func (a *archivePlace) reportFiles(failed []*rewrite.FileError) {
	for _, failure := range failed {
		if errors.Is(failure, rewrite.ErrUnknownFormat) {
			a.report.cannotReach("%v", failure)
		} else {
			a.report.fail(failure)
		}
	}
}

func (a *archivePlace) close() error {
	if a.lease == nil {
		return nil
	}
	return a.lease.Release()
}
