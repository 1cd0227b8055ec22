package disk

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// Lock makes dir and takes it for this process, waiting up to patience for another to let go.
func Lock(ctx context.Context, dir string, patience time.Duration, log *slog.Logger) (unlock func() error, err error) {
	if err := MkdirAll(OS, dir); err != nil {
		return nil, err
	}
	// NFS gives an exclusive lock only on a file that is open for writing.
	lock := flock.New(filepath.Join(dir, "lock"), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o660))
	locked, err := lock.TryLock()
	if err == nil && !locked && patience > 0 {
		log.Info("waiting for another process to leave the data folder", "folder", dir, "limit", patience)
		waiting, cancel := context.WithTimeout(ctx, patience)
		defer cancel()
		locked, err = lock.TryLockContext(waiting, 20*time.Millisecond)
		if errors.Is(err, context.DeadlineExceeded) {
			err = nil
		}
	}
	if err == nil && !locked {
		err = fmt.Errorf("%w: %s", ErrLocked, dir)
	}
	return lock.Unlock, err
}

// ErrLocked means that another process has the folder.
var ErrLocked = errors.New("another hotpath process is using the data folder")
