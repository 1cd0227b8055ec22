package disk

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// Patience is how long an operation may take before its disk counts as hung.
	Patience = 5 * time.Second
	// slowestDisk, in bytes a second, gives a large read, write or sync more time.
	slowestDisk = 2 << 20
	// lastMoment lets an operation on a healthy disk end after its context has.
	lastMoment = 250 * time.Millisecond
)

// ErrHung means that an operation was given up, or not begun because an earlier one still hangs.
//
// The system cannot call an operation off. So it may yet take effect, and the buffer that was given
// to it must not be used again.
var ErrHung = errors.New("the disk does not answer")

// A TimeoutFS is an FS whose operations return even if the disk hangs. While one that it gave up is
// still under way it refuses all others, so a late one never undoes what was done after it.
type TimeoutFS struct {
	fs        FS
	limit     time.Duration
	ctx       context.Context
	abandoned *atomic.Int32 // how many that were given up are still under way
}

// WithTimeout gives each operation of files the limit, and more for the bytes that it moves.
func WithTimeout(files FS, limit time.Duration) *TimeoutFS {
	return &TimeoutFS{fs: files, limit: limit, ctx: context.Background(), abandoned: new(atomic.Int32)}
}

// Until returns the same file system, whose operations are also given up when ctx ends.
func (t *TimeoutFS) Until(ctx context.Context) *TimeoutFS {
	view := *t
	view.ctx = ctx
	return &view
}

// An operation is one call to the disk.
type operation struct {
	verb, name string
	bytes      int
}

func (o operation) failed(err error) error { return &fs.PathError{Op: o.verb, Path: o.name, Err: err} }

func timed[T any](t *TimeoutFS, o operation, call func() (T, error)) (T, error) {
	var nothing T
	if t.abandoned.Load() > 0 {
		return nothing, o.failed(ErrHung)
	}
	if err := t.ctx.Err(); err != nil {
		return nothing, o.failed(err)
	}

	var value T
	result, givenUp := make(chan error), make(chan struct{})
	go func() {
		var err error
		value, err = call()
		select {
		case result <- err:
		case <-givenUp:
			if file, opened := any(value).(File); opened {
				_ = file.Close() // No one has used it.
			}
			t.abandoned.Add(-1)
		}
	}()

	expiry := time.NewTimer(t.limit + time.Duration(o.bytes/slowestDisk)*time.Second)
	defer expiry.Stop()
	for cancelled := t.ctx.Done(); ; cancelled = nil {
		select {
		case err := <-result:
			return value, err
		case <-cancelled:
			expiry.Reset(lastMoment)
		case <-expiry.C:
			t.abandoned.Add(1)
			close(givenUp)
			return nothing, o.failed(ErrHung)
		}
	}
}

func (t *TimeoutFS) do(o operation, call func() error) error {
	_, err := timed(t, o, func() (struct{}, error) { return struct{}{}, call() })
	return err
}

func (t *TimeoutFS) open(verb, name string, open func(string) (File, error)) (File, error) {
	file, err := timed(t, operation{verb: verb, name: name}, func() (File, error) { return open(name) })
	if err != nil {
		return nil, err
	}
	return &timeoutFile{fs: t, name: name, file: file}, nil
}

// Create implements FS.
func (t *TimeoutFS) Create(name string) (File, error) { return t.open("create", name, t.fs.Create) }

// Open implements FS.
func (t *TimeoutFS) Open(name string) (File, error) { return t.open("open", name, t.fs.Open) }

// Rename implements FS.
func (t *TimeoutFS) Rename(from, to string) error {
	return t.do(operation{verb: "rename", name: to}, func() error { return t.fs.Rename(from, to) })
}

// Remove implements FS.
func (t *TimeoutFS) Remove(name string) error {
	return t.do(operation{verb: "remove", name: name}, func() error { return t.fs.Remove(name) })
}

// Mkdir implements FS.
func (t *TimeoutFS) Mkdir(dir string) error {
	return t.do(operation{verb: "mkdir", name: dir}, func() error { return t.fs.Mkdir(dir) })
}

// List implements FS.
func (t *TimeoutFS) List(dir string) ([]string, error) {
	return timed(t, operation{verb: "list", name: dir}, func() ([]string, error) { return t.fs.List(dir) })
}

// SyncDir implements FS.
func (t *TimeoutFS) SyncDir(dir string) error {
	return t.do(operation{verb: "sync", name: dir}, func() error { return t.fs.SyncDir(dir) })
}

// Free implements FS.
func (t *TimeoutFS) Free(dir string) (int64, error) {
	return timed(t, operation{verb: "statfs", name: dir}, func() (int64, error) { return t.fs.Free(dir) })
}

type timeoutFile struct {
	fs       *TimeoutFS
	name     string
	file     File
	unsynced int // bytes
}

func (f *timeoutFile) ReadAt(p []byte, at int64) (int, error) {
	return timed(f.fs, operation{"read", f.name, len(p)}, func() (int, error) { return f.file.ReadAt(p, at) })
}

func (f *timeoutFile) WriteAt(p []byte, at int64) (int, error) {
	f.unsynced += len(p)
	return timed(f.fs, operation{"write", f.name, len(p)}, func() (int, error) { return f.file.WriteAt(p, at) })
}

func (f *timeoutFile) Sync() error {
	o := operation{"sync", f.name, f.unsynced}
	f.unsynced = 0
	return f.fs.do(o, f.file.Sync)
}

func (f *timeoutFile) Size() (int64, error) {
	return timed(f.fs, operation{verb: "stat", name: f.name}, f.file.Size)
}

func (f *timeoutFile) CheckLinked() error {
	return f.fs.do(operation{verb: "stat", name: f.name}, f.file.CheckLinked)
}

func (f *timeoutFile) Truncate(size int64) error {
	return f.fs.do(operation{verb: "truncate", name: f.name}, func() error { return f.file.Truncate(size) })
}

func (f *timeoutFile) Uncache() {
	_ = f.fs.do(operation{verb: "fadvise", name: f.name}, func() error { // The next operation tells of a hang.
		f.file.Uncache()
		return nil
	})
}

// Close is made even while the disk hangs, or the descriptor would leak.
func (f *timeoutFile) Close() error {
	closeOnce := sync.OnceValue(f.file.Close)
	err := f.fs.do(operation{verb: "close", name: f.name}, closeOnce)
	if err != nil {
		go func() { _ = closeOnce() }() // The caller has an error already.
	}
	return err
}
