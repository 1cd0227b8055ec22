package erase

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
	"hotpath/internal/events/people"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/privacy"
	"hotpath/internal/platform/disk"
)

// An archivePlace is a folder or S3 sink.
type archivePlace struct {
	*erasure
	files   *rewrite.Archive
	writers writers
	// lease is nil in a dry run. Held from before the first listing, it keeps compact from renaming
	// files, and an import from adding events that it read before the erasure.
	lease *rewrite.Lease
	// staging is nil for a bucket.
	staging *stagingFolder
	report  *Report
}

func (e *erasure) openArchive(ctx context.Context, sink *deliver.Config, files *rewrite.Archive, report *Report) (err error) {
	a := &archivePlace{erasure: e, files: files, writers: writers{}, report: report}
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
	if !e.DryRun && !e.onlyReads {
		a.lease, err = files.Acquire(ctx, e.leaseOptions(sink))
		if err != nil {
			return err
		}
	}
	e.add(a, report)
	return nil
}

func (e *erasure) leaseOptions(sink *deliver.Config) rewrite.Options {
	waiting := func(holder rewrite.Holder) { e.Waiting(fmt.Sprintf("%v, which has the sink %s", holder, sink.Name)) }
	return rewrite.Options{Command: "erase", Wait: e.Wait, Waiting: waiting}
}

func (a *archivePlace) sightings(ctx context.Context, wanted IDSet, visit func(people.Sighting)) error {
	if a.staging != nil {
		a.staging.await(ctx)
	}
	var mu sync.Mutex
	var hasHashes atomic.Bool
	failed, err := a.files.Scan(ctx, a.allFiles(ctx), func(_ rewrite.File, line event.Line) {
		ids := line.IDs()
		if !hasHashes.Load() && privacy.LooksHashed(ids.User) {
			hasHashes.Store(true)
		}
		if wanted.links(ids) {
			sighting := people.SightingOf(line)
			mu.Lock()
			defer mu.Unlock()
			visit(sighting)
		}
	})
	a.reportFiles(failed)
	if hasHashes.Load() {
		a.reportHashes(a.report)
	}
	return err
}

func (a *archivePlace) remove(ctx context.Context, wanted *Selection) error {
	if a.isEmpty(ctx) {
		a.report.cannotReach("it has no file at all; if it should have, check its URL and that its volume is mounted")
	}
	if a.staging != nil {
		a.staging.clear(ctx, wanted)
	}
	ownID, _ := spool.ReadID(disk.OS, a.SpoolDir) // Without a spool, every writer is another.
	defer a.writers.reportOthers(a.report, ownID)
	if a.lease == nil {
		return a.count(ctx, wanted)
	}
	done, err := a.lease.Remove(ctx, a.allFiles(ctx), func(line event.Line) bool {
		isWanted := wanted.owns(line)
		if isWanted {
			a.ahead.notice(wanted, line.IDs(), receivedAtOf(line))
		}
		return isWanted
	})
	a.report.Events, a.report.Files = int64(done.Events), done.Files
	a.reportFiles(done.Failed)
	return err
}

// allFiles also notes who wrote them.
func (a *archivePlace) allFiles(ctx context.Context) rewrite.Files {
	return func(yield func(rewrite.File, error) bool) {
		for file, err := range a.files.AllLinked(ctx, a.report.fail) {
			a.writers.notice(file)
			if !yield(file, err) {
				return
			}
		}
	}
}

func (a *archivePlace) isEmpty(ctx context.Context) bool {
	for range a.files.All(ctx) {
		return false // If it is an error, the next listing reports it.
	}
	return true
}

func (a *archivePlace) count(ctx context.Context, wanted *Selection) error {
	var mu sync.Mutex
	holders, foreign := map[string]bool{}, map[string]bool{}
	failed, err := a.files.Scan(ctx, a.allFiles(ctx), func(file rewrite.File, line event.Line) {
		if !wanted.owns(line) {
			return
		}
		mu.Lock()
		defer mu.Unlock()
		if !file.Own {
			foreign[file.Key] = true
			return
		}
		holders[file.Key] = true
		a.report.Events++
	})
	a.report.Files = len(holders)
	for _, key := range slices.Sorted(maps.Keys(foreign)) {
		failed = append(failed, &rewrite.FileError{Key: key, Err: rewrite.ErrForeign})
	}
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
