package erased

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"hotpath/internal/events/people"
	"hotpath/internal/platform/disk"
)

// Dir is the list's folder within a data folder.
func Dir(dataDir string) string { return filepath.Join(dataDir, "erased") }

func fileIn(dataDir string) string { return filepath.Join(Dir(dataDir), "list.json") }

// Read returns a data folder's list, which is empty if it has none. It needs no lock.
func Read(dataDir string) (*List, error) {
	return read(dataDir, func(name string) (io.ReadCloser, error) { return os.Open(name) })
}

func read(dataDir string, open func(name string) (io.ReadCloser, error)) (*List, error) {
	file, err := open(fileIn(dataDir))
	if errors.Is(err, fs.ErrNotExist) {
		return new(List), nil
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the list of erased ids: %w", err)
	}
	defer file.Close()
	list, err := Decode(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w; without it erased users would come back, so put an exported copy in its place", fileIn(dataDir), err)
	}
	return list, nil
}

// A Store is the list of the process that has the data folder. A nil *Store has an empty list.
type Store struct {
	// fs is nil for a list that is only in memory.
	fs      disk.FS
	dataDir string
	list    atomic.Pointer[List]

	mu     sync.Mutex // held through a merge
	closed bool
}

// Open reads a data folder's list. The caller has locked the folder.
func Open(files disk.FS, dataDir string) (*Store, error) {
	list, err := read(dataDir, func(name string) (io.ReadCloser, error) {
		file, err := files.Open(name)
		return struct {
			io.Reader
			io.Closer
		}{io.NewSectionReader(file, 0, MaxSize), file}, err
	})
	if err != nil {
		return nil, err
	}
	s := &Store{fs: files, dataDir: dataDir}
	s.list.Store(list)
	return s, nil
}

// InMemory returns a Store that saves nothing, for a command.
func InMemory(list *List) *Store {
	s := new(Store)
	s.list.Store(list)
	return s
}

var empty List

// List returns the list in force. It is the same pointer until something changes.
func (s *Store) List() *List {
	if s == nil {
		return &empty
	}
	return s.list.Load()
}

// ErrClosed is Merge's error once the process has given up the data folder.
var ErrClosed = errors.New("the server is stopping, or handing over to another")

// Merge makes the changes durable, and then puts them in force.
func (s *Store) Merge(changes *List) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return ErrClosed
	}
	merged, err := s.List().Merge(changes)
	if err != nil || merged.IsEmpty() {
		return err
	}
	// It is written even if nothing is new, since the file may have been deleted or never synced.
	if err := s.save(merged); err != nil {
		return err
	}
	s.list.Store(merged)
	return nil
}

// Adopt merges a list that a sink keeps. That is in force even if it cannot be saved, which goes to
// unsaved, since the sink may be what empties a full disk.
func (s *Store) Adopt(other *List, unsaved func(error)) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	merged, err := s.List().Merge(other)
	if err != nil || merged == s.List() {
		return err
	}
	s.list.Store(merged)
	if s.closed {
		return nil
	}
	if err := s.save(merged); err != nil {
		unsaved(err)
	}
	return nil
}

func (s *Store) save(list *List) error {
	if s.fs == nil {
		return nil
	}
	err := disk.MkdirAll(s.fs, Dir(s.dataDir))
	if err == nil {
		err = disk.ReplaceWith(s.fs, fileIn(s.dataDir), list.Encode)
	}
	if err != nil {
		return fmt.Errorf("cannot save the list of erased ids: %w", err)
	}
	return nil
}

// SetPlaceholders is [List.Ignoring] for this list and all later ones.
func (s *Store) SetPlaceholders(placeholders people.Placeholders) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.list.Store(s.List().Ignoring(placeholders))
}

// Close ends all changes. The list can still be read.
func (s *Store) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}
