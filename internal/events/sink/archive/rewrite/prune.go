package rewrite

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
)

// A Pruner is an archive's [sink.Pruner]. It reads only the hours that the conditions touch.
type Pruner struct {
	*Archive
	// Lease says how to wait for it.
	Lease Options
}

// Prune implements sink.Pruner.
func (p Pruner) Prune(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	if err := p.checkFolder(); err != nil {
		return sink.Erasure{}, err
	}
	lease, err := p.Acquire(ctx, p.Lease)
	if err != nil {
		return sink.Erasure{}, err
	}
	result, err := p.prune(ctx, &c, &remover{lease: lease})
	return result, errors.Join(err, lease.Release())
}

// CountPrunable implements sink.Pruner.
func (p Pruner) CountPrunable(ctx context.Context, c sink.Conditions) (sink.Erasure, error) {
	if err := p.checkFolder(); err != nil {
		return sink.Erasure{}, err
	}
	return p.prune(ctx, &c, &remover{})
}

// checkFolder comes before the lease, which would make the folder, perhaps in place of a volume.
func (p Pruner) checkFolder() error {
	if _, err := os.Stat(p.folder); err != nil && p.folder != "" {
		return fmt.Errorf("%w; unless the sink has never had an event, mount its folder or mend its URL", err)
	}
	return nil
}

func (p Pruner) prune(ctx context.Context, c *sink.Conditions, r *remover) (sink.Erasure, error) {
	lastOf := func(hour time.Time) time.Time { return hour.Add(time.Hour - time.Millisecond) }
	r.drop = c.Match
	r.dropsAll = func(file File) bool { return file.Own && c.Covers(file.Hour, lastOf(file.Hour)) }

	var problems []error
	hours := map[time.Time]bool{}
	files := func(yield func(File, error) bool) {
		for file, err := range p.AllLinked(ctx, func(err error) { problems = append(problems, err) }) {
			if err == nil && !file.Hour.IsZero() && !c.Overlaps(file.Hour, lastOf(file.Hour)) {
				continue
			}
			if r.dropsAll(file) {
				hours[file.Hour] = true
			}
			if !yield(file, err) {
				return
			}
		}
	}
	done, err := r.run(ctx, p.Archive, files)
	if r.lease != nil {
		p.removeEmptyFolders(hours)
	}

	result := sink.Erasure{Events: int64(done.Events), Files: done.Files}
	if p.folder == "" {
		result.Remains = "old versions of the objects, if the bucket keeps versions"
	}
	for _, failure := range done.Failed {
		if errors.Is(failure, ErrUnknownFormat) {
			result.Skipped = append(result.Skipped, failure.Key)
		} else {
			problems = append(problems, failure)
		}
	}
	return result, errors.Join(append(problems, err)...)
}

// removeEmptyFolders spares a link, and a folder that a node may be about to write to.
func (p Pruner) removeEmptyFolders(hours map[time.Time]bool) {
	for hour := range hours {
		if p.folder == "" || time.Since(hour) < 2*time.Hour {
			continue
		}
		ofHour := filepath.Join(p.folder, archive.Partition(hour))
		for _, dir := range []string{ofHour, filepath.Dir(ofHour)} {
			if info, err := os.Lstat(dir); err == nil && info.IsDir() {
				_ = os.Remove(dir) // It stays unless it is empty.
			}
		}
	}
}
