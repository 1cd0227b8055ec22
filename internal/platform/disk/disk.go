// Package disk is the few file operations that durability rests on, behind an interface that tests
// can make fail or lose power.
package disk

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"path/filepath"
)

// An FS is a file system. A new, renamed or removed name is durable only after SyncDir.
type FS interface {
	// Create makes an empty file, in place of any that has the name.
	Create(name string) (File, error)
	// Open opens an existing file to read and write.
	Open(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	// Mkdir succeeds if the folder is there already.
	Mkdir(dir string) error
	// List returns the names in a folder, sorted.
	List(dir string) ([]string, error)
	SyncDir(dir string) error
	// Free is how many more bytes fit on the volume that holds dir.
	Free(dir string) (int64, error)
}

// A File is an open file. What is written is durable only after Sync. When a Sync fails, the system
// may forget that the bytes were unwritten and still serve them, so a second Sync proves nothing
// about them unless they were written again.
type File interface {
	io.ReaderAt
	io.WriterAt
	io.Closer
	Size() (int64, error)
	Truncate(size int64) error
	Sync() error
	// CheckLinked returns fs.ErrNotExist if the name that the file was opened by no longer leads to
	// it. Writes and syncs to such a file go on succeeding, and are lost when it is closed.
	CheckLinked() error
	// Uncache tells the system that the synced content will not be read soon.
	Uncache()
}

// MkdirAll makes dir and the folders above it durable. It syncs those that exist too, since whoever
// made them may have stopped before doing so.
func MkdirAll(fs FS, dir string) error {
	parent := filepath.Dir(dir)
	if parent == dir {
		return nil
	}
	if err := MkdirAll(fs, parent); err != nil {
		return err
	}
	if err := fs.Mkdir(dir); err != nil {
		return err
	}
	return fs.SyncDir(parent)
}

// largeFile is the size from which a file that is written whole, as an archive's are, gives its pages
// back. The next writes then reuse them, and push no part of the spool out of the cache.
const largeFile = 1 << 20

// WriteFile creates a file and syncs its content, but not its name.
func WriteFile(fs FS, name string, data []byte) error {
	f, err := fs.Create(name)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, 0)
	if err == nil {
		err = f.Sync()
	}
	if err == nil && len(data) >= largeFile {
		f.Uncache()
	}
	return errors.Join(err, f.Close())
}

// TempSuffix marks a file that [Replace] had not finished.
const TempSuffix = ".tmp"

// Replace gives name the content data, durably and all at once.
func Replace(fs FS, name string, data []byte) error {
	return putInPlace(fs, name, WriteFile(fs, name+TempSuffix, data))
}

// ReplaceWith is Replace for content that need not be in memory all at once.
func ReplaceWith(fs FS, name string, write func(io.Writer) error) error {
	f, err := fs.Create(name + TempSuffix)
	if err != nil {
		return err
	}
	out := bufio.NewWriterSize(io.NewOffsetWriter(f, 0), 256<<10)
	return putInPlace(fs, name, cmp.Or(write(out), out.Flush(), f.Sync(), f.Close()))
}

// putInPlace renames a temporary file, or removes it if writing it has ended in err.
func putInPlace(fs FS, name string, err error) error {
	if err == nil {
		err = fs.Rename(name+TempSuffix, name)
	}
	if err != nil {
		_ = fs.Remove(name + TempSuffix) // It only takes room.
		return err
	}
	return fs.SyncDir(filepath.Dir(name))
}

// ReadFile returns up to limit bytes from the start of a file.
func ReadFile(fs FS, name string, limit int64) ([]byte, error) {
	f, err := fs.Open(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, 0, limit))
}
