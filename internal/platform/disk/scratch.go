package disk

import (
	"fmt"
	"os"
	"sync/atomic"
)

// A Scratch is a temporary file. Where the system allows, it has no name, so that a process that
// is killed leaves no events behind.
type Scratch struct {
	*os.File
	named bool
}

var spareFolder atomic.Pointer[string]

// SetSpareFolder names where the process's scratch files go if the system's folder for such files is
// absent or read-only, as in many containers.
func SetSpareFolder(dir string) { spareFolder.Store(&dir) }

// NewScratch makes one in the system's folder for such files, or else in the spare one.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "hotpath-")
	if spare := spareFolder.Load(); err != nil && spare != nil {
		file, err = createIn(*spare, err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	err = os.Remove(file.Name()) // Windows refuses while it is open.
	return &Scratch{File: file, named: err != nil}, nil
}

func createIn(spare string, firstErr error) (file *os.File, err error) {
	err = os.MkdirAll(spare, 0o750)
	if err == nil {
		file, err = os.CreateTemp(spare, ".scratch-")
	}
	if err != nil {
		return nil, fmt.Errorf("%w, and %w", firstErr, err)
	}
	return file, nil
}

// Close gives the file's room back.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.named {
		return os.Remove(s.Name())
	}
	return err
}
