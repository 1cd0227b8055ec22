package rewrite

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/goruntime"
	"hotpath/internal/platform/objstore"
)

// A FileError is why one file could not be dealt with. It is left as it is, and the others go on.
type FileError struct {
	Key string
	Err error
}

func (e *FileError) Error() string { return fmt.Sprintf("%s: %v", e.Key, e.Err) }
func (e *FileError) Unwrap() error { return e.Err }

var (
	// ErrUnknownFormat is the cause for a file whose name is of no format.
	ErrUnknownFormat = errors.New("it is in none of Hotpath's formats")
	// ErrForeign is the cause for a file that would have to change, and is not Hotpath's.
	ErrForeign = errors.New("it was not written by Hotpath, which changes only its own files")
)

// Read calls visit with each event of an open file. A line lasts until visit returns. Damage gives
// a [*FileError], and visit's own error comes back as it is.
func (f File) Read(ctx context.Context, content objstore.File, visit func(event.Line) error) error {
	const linesBetweenChecks = 1024
	lines := 0
	for line, err := range f.Format.Lines(content, content.Size()) {
		if err != nil {
			return &FileError{f.Key, err}
		}
		if lines%linesBetweenChecks == 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		lines++
		if err := visit(line); err != nil {
			return err
		}
	}
	return nil
}

// OpenError is the error for a file that could not be opened. It is a [*FileError] unless the
// store itself is failing, when trying every other file would only take long.
func (f File) OpenError(err error) error {
	if objstore.ConcernsOneObject(err) {
		return &FileError{f.Key, err}
	}
	return fmt.Errorf("cannot read %s: %w", f.Key, err)
}

// Scan shows visit every event of the files, and returns those that could not be read to their end.
// It reads several files at once, so visit must be safe for concurrent use.
func (a *Archive) Scan(ctx context.Context, files Files, visit func(File, event.Line)) ([]*FileError, error) {
	return a.each(ctx, files, func(ctx context.Context, file File, content objstore.File) error {
		return file.Read(ctx, content, func(line event.Line) error {
			visit(file, line)
			return nil
		})
	})
}

// each opens the files and works on several at once. A [*FileError] is noted, and any other stops all.
func (a *Archive) each(ctx context.Context, files Files, work func(context.Context, File, objstore.File) error) ([]*FileError, error) {
	var mu sync.Mutex
	var failed []*FileError
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(cmp.Or(a.Parallel, max(8, goruntime.Cores())))
	var listErr error
	for file, err := range files {
		if ctx.Err() != nil || err != nil {
			listErr = cmp.Or(ctx.Err(), err)
			break
		}
		group.Go(func() error {
			err := a.withFile(ctx, file, work)
			failure, ok := errors.AsType[*FileError](err)
			if !ok {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			failed = append(failed, failure)
			return nil
		})
	}
	err := cmp.Or(group.Wait(), listErr)
	slices.SortFunc(failed, func(a, b *FileError) int { return cmp.Compare(a.Key, b.Key) })
	return failed, err
}

func (a *Archive) withFile(ctx context.Context, file File, work func(context.Context, File, objstore.File) error) error {
	if file.Format == nil {
		return &FileError{file.Key, ErrUnknownFormat}
	}
	content, err := a.Store.Open(ctx, file.Key)
	if err != nil {
		return file.OpenError(err)
	}
	defer content.Close()
	return work(ctx, file, content)
}
