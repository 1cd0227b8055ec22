package spool

import (
	"fmt"
	"log/slog"

	"hotpath/internal/platform/disk"
)

// A Readable is a spool as those see it who only read.
type Readable interface {
	Head() (Position, <-chan struct{})
	NewReader(from Position) *Reader
}

// OpenReadOnly opens a spool that no process is writing, and changes nothing in it: there is no
// repair, no retention, and no copy of damage. Only its readers need closing.
func OpenReadOnly(files disk.FS, dir string, log *slog.Logger) (Readable, error) {
	l := &Log{fs: disk.WithTimeout(files, disk.Patience), dir: dir, log: log, isReadOnly: true}
	l.metrics = newMetrics(nil, l)
	_, reached, err := l.load()
	if err == nil {
		_, err = l.findHead(reached)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot open the spool: %w", err)
	}
	return l, nil
}
