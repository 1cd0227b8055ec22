package icetable

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/platform/backoff"
	"hotpath/internal/platform/objstore"
)

// A Change makes a new head. It does so even if it is empty, and no commit that was prepared on the
// old head can then be made.
type Change struct {
	// Add has files that are partitioned by day.
	Add []*manifest.File
	// replace has, by the path of a file that leaves, the file that takes its place in its partition, or nil.
	// Only [Contents.Replace] sets it, with the manifests that have those files.
	replace map[string]*manifest.File
	holders map[string]bool
	// KeepsEvents says that the table has the same events afterwards.
	KeepsEvents bool
	// MergeFrom, if set, merges the small manifests once there are that many.
	MergeFrom int
	// Properties are set, or removed if they are "".
	Properties map[string]string
}

// ErrOvertaken means that another engine has changed files since they were read.
var ErrOvertaken = errors.New("another engine keeps changing the same files")

// Replace returns a change by which each of these files gives way to another in its partition, or
// with nil to none. They were read from before, and it gives [ErrOvertaken] unless they still have the same rows.
func (c *Contents) Replace(before *Contents, files map[string]*manifest.File) (*Change, error) {
	change := &Change{replace: files, holders: map[string]bool{}}
	found := map[string]bool{}
	for _, m := range c.manifests {
		for _, f := range m.Files {
			if _, leaves := files[f.Path]; leaves {
				found[f.Path], change.holders[m.Path] = true, true
			}
		}
	}
	if len(found) != len(files) || c.Epoch() != before.Epoch() || !samePaths(c.Deletes, before.Deletes) {
		return nil, ErrOvertaken
	}
	return change, nil
}

func samePaths(a, b []*File) bool {
	paths := map[string]bool{}
	for _, f := range a {
		paths[f.Path] = true
	}
	for _, f := range b {
		if !paths[f.Path] {
			return false
		}
	}
	return len(a) == len(b)
}

// epochProperty changes when the files that no snapshot has are about to be deleted.
const epochProperty = "hotpath.epoch"

// Epoch is to be noted before a file is written. The file may be committed only while it is the same.
func (s *State) Epoch() string { return s.UUID + " " + s.Properties[epochProperty] }

// NewEpoch is a change after which no file that Hotpath has written so far can still be committed.
func NewEpoch() *Change {
	return &Change{Properties: map[string]string{epochProperty: time.Now().UTC().Format(time.RFC3339Nano)}}
}

// Each conflict has let another commit through, so there may be many. Other failures are mostly outages.
const maxConflicts, maxDoubts = 30, 2

var conflictPauses = backoff.Policy{First: 20 * time.Millisecond, Max: 2 * time.Second}

// Update commits what plan makes of the table, which load gives it anew after each conflict. With a nil
// change there is nothing to do.
//
// A commit whose answer is lost is known by its snapshot. If load leaves out the history, plan must know it too.
func Update(ctx context.Context, load func(context.Context) (*State, error), plan func(*State) (*Change, error)) error {
	var offered []int64
	for conflicts, doubts := 0, 0; ; {
		s, err := load(ctx)
		if err != nil || slices.ContainsFunc(offered, func(id int64) bool { return s.Snapshot(id) != nil }) {
			return err
		}
		// No id is offered twice: a catalog that had it already could set the head back to that snapshot.
		id := 1 + rand.Int64N(math.MaxInt64)
		offered = append(offered, id)
		commit, err := s.prepare(ctx, id, plan)
		if commit != nil {
			err = s.table.catalog.Commit(ctx, commit)
		}
		switch {
		case err == nil:
			return nil
		case errors.Is(err, catalog.ErrConflict) && conflicts < maxConflicts:
			conflicts++
		// A file is missing if the head that was loaded has expired since.
		case (commit != nil && !catalog.IsRefusal(err) || errors.Is(err, objstore.ErrMissing)) && doubts < maxDoubts:
			doubts++
		default:
			return err
		}
		if backoff.Sleep(ctx, rand.N(conflictPauses.Pause(conflicts))) != nil {
			return err
		}
	}
}

// prepare writes the manifests of a change. Those of a commit that fails are left as orphans, since no
// answer proves that it was not made.
func (s *State) prepare(ctx context.Context, id int64, plan func(*State) (*Change, error)) (*catalog.Commit, error) {
	change, err := plan(s)
	if change == nil || err != nil {
		return nil, err
	}
	snapshot, err := s.writeSnapshot(ctx, id, change)
	if err != nil {
		return nil, err
	}
	commit := catalog.NewCommit(&s.Metadata)
	commit.AddSnapshot(&s.Metadata, snapshot)
	commit.SetProperties(change.Properties)
	return commit, nil
}
