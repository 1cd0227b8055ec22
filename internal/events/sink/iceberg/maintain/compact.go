package maintain

import (
	"context"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
)

// orphanAge is Iceberg's usual bound on how long any engine takes to commit a file that it has written.
const orphanAge = 3 * 24 * time.Hour

// writerMemory is how long the table remembers the last batch of a node that commits no more.
const writerMemory = 365 * 24 * time.Hour

func isOldEnough(f icetable.Stored) bool {
	return !f.Modified.IsZero() && time.Since(f.Modified) > orphanAge
}

// CompactOptions say which days to merge, and whom to tell.
type CompactOptions struct {
	Lease rewrite.Options
	// Since, if set, is in the first day.
	Since time.Time
	// Merged is told of each day that was changed, and Failed of each that could not be. The others go on.
	Merged func(day string, c merge.Compaction)
	Failed func(day string, err error)
}

// A Cleanup is what compact does beside merging data files.
type Cleanup struct {
	ManifestsBefore, ManifestsAfter int
	Snapshots, Orphans              int
}

// Compact merges each day's small files without their repeats, merges the manifests, expires the snapshots
// that the table's properties let go, and deletes orphans. After an error, the result has what is done.
func Compact(ctx context.Context, t *icetable.Table, o CompactOptions) (done Cleanup, err error) {
	s, err := t.Load(ctx)
	if err != nil {
		return done, err
	}
	err = underLease(ctx, s, o.Lease, func() error {
		var days []manifest.Day
		err := onHead(ctx, t, func(c *icetable.Contents) error {
			days, done.ManifestsBefore = unsettledDays(c, o.Since), c.Manifests()
			done.ManifestsAfter = done.ManifestsBefore
			return nil
		})
		if err != nil {
			return err
		}
		if err := mergeDays(ctx, t, days, &o); err != nil {
			return err
		}
		if done.ManifestsAfter, err = mergeManifests(ctx, t); err != nil {
			return err
		}
		return done.clean(ctx, t, s)
	})
	return done, err
}

// unsettledDays leaves out those that have had no new file since they were last merged.
func unsettledDays(c *icetable.Contents, since time.Time) []manifest.Day {
	newest, days := map[manifest.Day]*icetable.File{}, map[manifest.Day]bool{}
	for _, f := range c.Data {
		if !f.IsByDay || !(f.Day + 1).Start().After(since) {
			continue
		}
		if newest[f.Day] == nil || f.Sequence > newest[f.Day].Sequence {
			newest[f.Day] = f
		}
		if isSmall(f) && icetable.KindOf(f.Path) != icetable.Merged {
			days[f.Day] = true
		}
	}
	for day, f := range newest {
		if icetable.KindOf(f.Path) != icetable.Merged {
			days[day] = true
		}
	}
	return slices.Sorted(maps.Keys(days))
}

func mergeDays(ctx context.Context, t *icetable.Table, days []manifest.Day, o *CompactOptions) error {
	for _, day := range days {
		var done merge.Compaction
		isLoaded := false
		err := onHead(ctx, t, func(c *icetable.Contents) (err error) {
			isLoaded = true
			m := &dayMerger{Contents: c, day: day, isNextSettled: !slices.Contains(days, day+1)}
			done, err = m.merge(ctx, t)
			return err
		})
		switch {
		case err != nil && (!isLoaded || ctx.Err() != nil):
			return err
		case err != nil:
			o.Failed(day.String(), err)
		case done.Removed > 0:
			o.Merged(day.String(), done)
		}
	}
	return nil
}

// mergeManifests also forgets old writers, and returns how many manifests are left.
func mergeManifests(ctx context.Context, t *icetable.Table) (left int, err error) {
	err = icetable.Update(ctx, t.LoadHistory, func(s *icetable.State) (*icetable.Change, error) {
		change := &icetable.Change{KeepsEvents: true, MergeFrom: 2, Properties: map[string]string{}}
		for key, w := range s.Writers() {
			if time.Since(w.At) > writerMemory {
				change.Properties[key] = ""
			}
		}
		c, err := s.Contents(ctx)
		if err != nil || c.SmallManifests() < change.MergeFrom && len(change.Properties) == 0 {
			return nil, err
		}
		return change, nil
	})
	if err != nil {
		return 0, err
	}
	err = onHead(ctx, t, func(c *icetable.Contents) error {
		left = c.Manifests()
		return nil
	})
	return left, err
}

func (done *Cleanup) clean(ctx context.Context, t *icetable.Table, s *icetable.State) error {
	h, err := t.History(ctx, nil)
	if err != nil {
		return err
	}
	left, err := h.Expire(ctx, expired(h.State, time.Now()))
	if err != nil {
		return err
	}
	for _, snapshot := range h.Snapshots {
		if left.Snapshot(snapshot.ID) == nil {
			done.Snapshots++
		}
	}
	stored, _, err := left.List(ctx)
	if err != nil {
		return err
	}
	// An old file may have been brought in while the folders were listed.
	if left, err = t.History(ctx, left); err != nil {
		return err
	}
	if left.UUID != s.UUID {
		return icetable.ErrOvertaken
	}
	needs := left.Needs()
	var orphans []string
	for _, f := range stored {
		if !needs(f.Path) && isOldEnough(f) && left.MayDelete(f.Path) {
			orphans = append(orphans, f.Path)
		}
	}
	if err := left.Delete(ctx, orphans...); err != nil {
		return err
	}
	done.Orphans = len(orphans)
	return nil
}
