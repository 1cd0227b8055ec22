package disk

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Sync is fdatasync, which leaves out the file's times.
func (f osFile) Sync() error {
	for {
		if err := unix.Fdatasync(int(f.Fd())); err == nil {
			return nil
		} else if !errors.Is(err, unix.EINTR) {
			return &os.PathError{Op: "fdatasync", Path: f.Name(), Err: err}
		}
	}
}
