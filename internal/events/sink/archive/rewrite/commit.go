package rewrite

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/manifest"
	"hotpath/internal/platform/objstore"
)

const parallelMoves = 8

// A Staged is a whole file that no query sees yet.
type Staged struct {
	From string `json:"from"`
	// Key is where it is to appear.
	Key string `json:"key"`
}

// A Change adds files to an archive, and then removes others. In between, a query sees both.
type Change struct {
	Add []Staged `json:"add"`
	// Remove has the keys of files that Hotpath wrote.
	Remove []string `json:"remove"`
}

// Stage writes the file that is to appear under key, in the format that key ends in.
func (l *Lease) Stage(ctx context.Context, key string, fill func(archive.Encoder) error) (Staged, error) {
	staged := Staged{From: stagingDir + l.run + "/" + randomName() + ".part", Key: key}
	err := l.Store.Upload(ctx, staged.From, func(w io.Writer) error {
		encoder := archive.FormatOf(key).NewEncoder(w)
		if err := fill(encoder); err != nil {
			return err
		}
		return encoder.Close()
	})
	return staged, err
}

// Commit makes a change. After an error or a crash, either none of it happens or the next holder
// of the lease finishes it.
func (l *Lease) Commit(ctx context.Context, change Change) error {
	if len(change.Add) == 0 && len(change.Remove) == 0 {
		return nil
	}
	l.committing.Lock()
	defer l.committing.Unlock()
	if l.failure != nil {
		return l.failure
	}
	l.failure = l.save(ctx, func(r *record) { r.Committed = &change })
	if l.failure == nil {
		l.failure = l.finish(ctx, &change)
	}
	return l.failure
}

var errStagedFileLost = errors.New("a new file vanished before the files that it replaces were deleted, so those were kept")

// finish carries out a committed change. Each step may be repeated.
func (l *Lease) finish(ctx context.Context, change *Change) error {
	err := l.publish(ctx, change.Add)
	if err == nil {
		err = l.remove(ctx, change.Remove)
	}
	if err != nil && !errors.Is(err, errStagedFileLost) {
		return err
	}
	// The stored record may go on naming the change until its next write, which comes before any
	// other change.
	l.mu.Lock()
	defer l.mu.Unlock()
	l.record.Committed = nil
	return err
}

func (l *Lease) publish(ctx context.Context, files []Staged) error {
	var moves errgroup.Group
	moves.SetLimit(parallelMoves)
	for _, file := range files {
		moves.Go(func() error { return l.move(ctx, file) })
	}
	return moves.Wait()
}

func (l *Lease) move(ctx context.Context, file Staged) error {
	err := l.Store.Move(ctx, file.From, file.Key)
	if !errors.Is(err, objstore.ErrMissing) {
		return err
	}
	// It has been moved already, unless someone has deleted it.
	moved, err := l.Store.Open(ctx, file.Key) // Unlike Get, it follows a link to another disk.
	if errors.Is(err, objstore.ErrMissing) {
		return errStagedFileLost
	}
	if err != nil {
		return err
	}
	return moved.Close()
}

func (l *Lease) remove(ctx context.Context, keys []string) error {
	var ofNodes []string
	for _, key := range keys {
		file := FileOf(objstore.Entry{Key: key})
		if !file.Own {
			return fmt.Errorf("will not delete %q, which Hotpath did not write", key)
		}
		if file.Run == "" {
			ofNodes = append(ofNodes, key)
		}
	}
	if err := manifest.Record(ctx, l.Store, ofNodes); err != nil {
		return err
	}
	return l.Store.Delete(ctx, keys...)
}

// recover finishes the change that an earlier holder committed, and discards all that is still staged.
func (l *Lease) recover(ctx context.Context, previousRun string) error {
	l.mu.Lock()
	change := l.record.Committed
	l.mu.Unlock()
	if change != nil {
		err := l.finish(ctx, change)
		if err != nil && !errors.Is(err, errStagedFileLost) {
			return err
		}
	}
	return l.discard(ctx, stagingDir, previousRun)
}

// discard deletes the staged files below dir, and then their folders and that of run.
func (l *Lease) discard(ctx context.Context, dir, run string) error {
	var keys []string
	folders := map[string]bool{}
	if run != "" {
		folders[stagingDir+run+"/"] = true
	}
	for entry, err := range l.Store.List(ctx, dir, "") {
		if err != nil {
			return err
		}
		keys = append(keys, entry.Key)
		folders[path.Dir(entry.Key)+"/"] = true
	}
	return l.Store.Delete(ctx, slices.AppendSeq(keys, maps.Keys(folders))...)
}
