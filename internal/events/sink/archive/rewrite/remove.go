package rewrite

import (
	"context"
	"errors"
	"sync"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/objstore"
)

// filesPerCommit spreads the cost of a commit, and bounds the room that staged copies take.
const filesPerCommit = 64

// A Removal is what [Lease.Remove] did. It counts only what was committed and finished.
type Removal struct {
	Events int
	// Files were replaced by a copy, or deleted if none of their events was left.
	Files int
	// Failed may still hold events that were to go.
	Failed []*FileError
}

// Remove replaces each file that has an event for which drop is true by a copy without those
// events, in the same format. Other files are only read. drop must be safe for concurrent use, and
// is asked about some events twice.
func (l *Lease) Remove(ctx context.Context, files Files, drop func(event.Line) bool) (Removal, error) {
	r := &remover{lease: l, drop: drop, dropsAll: func(File) bool { return false }}
	return r.run(ctx, l.Archive, files)
}

type remover struct {
	// lease is nil for a run that only counts.
	lease *Lease
	drop  func(event.Line) bool
	// dropsAll picks the files that go whatever they hold.
	dropsAll func(File) bool

	mu sync.Mutex
	// change is waiting for its commit, and takes away that many events.
	change Change
	events int
	done   Removal
}

func (r *remover) run(ctx context.Context, a *Archive, files Files) (Removal, error) {
	failed, err := a.each(ctx, files, r.removeFrom)
	if err == nil {
		err = r.commit(ctx)
	}
	r.done.Failed = failed
	return r.done, err
}

var errNeedsCopy = errors.New("the file has an event to drop, and one to keep")

func (r *remover) removeFrom(ctx context.Context, file File, content objstore.File) error {
	isWhole, kept, dropped := r.dropsAll(file), 0, 0
	err := file.Read(ctx, content, func(line event.Line) error {
		if isWhole || r.drop(line) {
			dropped++
		} else {
			kept++
		}
		if kept > 0 && dropped > 0 && r.lease != nil {
			return errNeedsCopy
		}
		return nil
	})
	if _, isDamaged := errors.AsType[*FileError](err); isDamaged && isWhole {
		err = nil // It was read only for the count.
	}
	needsCopy := errors.Is(err, errNeedsCopy)
	switch {
	case err != nil && !needsCopy, dropped == 0 && !isWhole:
		return err
	case !file.Own:
		return &FileError{file.Key, ErrForeign}
	case !needsCopy:
		return r.replace(ctx, file, dropped)
	}

	dropped = 0
	staged, err := r.lease.Stage(ctx, r.lease.copyKey(file), func(encoder archive.Encoder) error {
		return file.Read(ctx, content, func(line event.Line) error {
			if r.drop(line) {
				dropped++
				return nil
			}
			return encoder.Add(line)
		})
	})
	if err != nil {
		return err
	}
	return r.replace(ctx, file, dropped, staged)
}

func (r *remover) replace(ctx context.Context, file File, dropped int, by ...Staged) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.change.Add = append(r.change.Add, by...)
	r.change.Remove = append(r.change.Remove, file.Key)
	r.events += dropped
	if len(r.change.Remove) < filesPerCommit {
		return nil
	}
	return r.commit(ctx)
}

func (r *remover) commit(ctx context.Context) error {
	if r.lease != nil {
		if err := r.lease.Commit(ctx, r.change); err != nil {
			return err
		}
	}
	r.done.Events += r.events
	r.done.Files += len(r.change.Remove)
	r.change, r.events = Change{}, 0
	return nil
}
