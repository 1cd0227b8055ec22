//go:build unix

package disk

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

func (osFS) SyncDir(dir string) error {
	f, err := os.Open(dir)
	if err == nil {
		err = errors.Join(f.Sync(), f.Close())
	}
	// The folders above ours may be unreadable or on a read-only root, and some network file
	// systems have no such call. None of these can be made to sync.
	for _, impossible := range []error{fs.ErrPermission, unix.EROFS, unix.EINVAL, errors.ErrUnsupported} {
		if errors.Is(err, impossible) {
			return nil
		}
	}
	return err
}

func (osFS) Free(dir string) (int64, error) {
	var stat unix.Statfs_t
	if err := unix.Statfs(dir, &stat); err != nil {
		return 0, &os.PathError{Op: "statfs", Path: dir, Err: err}
	}
	return int64(min(float64(stat.Bavail)*float64(stat.Bsize), 1<<62)), nil
}

// OwnerOf returns the id of the user who owns a file.
func OwnerOf(name string) (uid int, isKnown bool) {
	var stat unix.Stat_t
	err := unix.Stat(name, &stat)
	return int(stat.Uid), err == nil
}
