package disk

import (
	"os"

	"golang.org/x/sys/windows"
)

// SyncDir does nothing: Windows cannot flush a folder, and NTFS journals names by itself.
func (osFS) SyncDir(string) error { return nil }

func (osFS) Free(dir string) (int64, error) {
	var free uint64
	name, err := windows.UTF16PtrFromString(dir)
	if err == nil {
		err = windows.GetDiskFreeSpaceEx(name, &free, nil, nil)
	}
	if err != nil {
		return 0, &os.PathError{Op: "GetDiskFreeSpaceEx", Path: dir, Err: err}
	}
	return int64(free), nil
}

// OwnerOf knows of no owner, since Windows has no numeric user ids.
func OwnerOf(string) (uid int, isKnown bool) { return 0, false }
