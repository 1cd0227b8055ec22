package disk

import (
	"fmt"
	"os"
)

// A Scratch is a temporary file. Where the system allows, it has no name, so that a process that
// is killed leaves no events behind.
type Scratch struct {
	*os.File
	named bool
}

// NewScratch makes one in the system's folder for such files.
func NewScratch() (*Scratch, error) {
	file, err := os.CreateTemp("", "hotpath-")
	if err != nil {
		return nil, fmt.Errorf("cannot make a temporary file; set TMPDIR to a folder with room: %w", err)
	}
	err = os.Remove(file.Name()) // Windows refuses while it is open.
	return &Scratch{File: file, named: err != nil}, nil
}

// Close gives the file's room back.
func (s *Scratch) Close() error {
	err := s.File.Close()
	if s.named {
		return os.Remove(s.Name())
	}
	return err
}
