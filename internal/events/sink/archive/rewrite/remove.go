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
	r := &remover{lease: l, drop: drop}
	failed, err := l.each(ctx, files, r.copyIfNeeded)
	if err == nil {
		err = r.commit(ctx)
	}
	r.done.Failed = failed
	return r.done, err
}

type remover struct {
	lease *Lease
	drop  func(event.Line) bool

	mu sync.Mutex
	// change is waiting for its commit, and takes away that many events.
	change Change
	events int
	done   Removal
}

var errFound = errors.New("the file has an event to drop")

func (r *remover) copyIfNeeded(ctx context.Context, file File, content objstore.File) error {
	err := file.Read(ctx, content, func(line event.Line) error {
		if r.drop(line) {
			return errFound
		}
		return nil
	})
	if !errors.Is(err, errFound) {
		return err
	}
	if !file.Own {
		return &FileError{file.Key, ErrForeign}
	}

	kept, dropped := 0, 0
	staged, err := r.lease.Stage(ctx, r.lease.copyKey(file), func(encoder archive.Encoder) error {
		return file.Read(ctx, content, func(line event.Line) error {
			if r.drop(line) {
				dropped++
				return nil
			}
			kept++
			return encoder.Add(line)
		})
	})
	if err != nil {
		return err
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if kept > 0 {
		r.change.Add = append(r.change.Add, staged)
	}
	r.change.Remove = append(r.change.Remove, file.Key)
	r.events += dropped
	if len(r.change.Remove) < filesPerCommit {
		return nil
	}
	return r.commit(ctx)
}

func (r *remover) commit(ctx context.Context) error {
	if err := r.lease.Commit(ctx, r.change); err != nil {
		return err
	}
	r.done.Events += r.events
	r.done.Files += len(r.change.Remove)
	r.change, r.events = Change{}, 0
	return nil
}
