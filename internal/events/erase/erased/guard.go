package erased

import (
	"context"
	"io/fs"
	"log/slog"
	"os"

	"hotpath/internal/platform/disk"
)

// A Guard is for a process that has given up the data folder, and still answers requests. It tells
// whether that process's list is still the folder's.
type Guard struct {
	dataDir string
	// stored is nil if there was no list.
	stored fs.FileInfo
}

// NewGuard is called once the Store is closed, and before the folder is unlocked.
func NewGuard(dataDir string) *Guard {
	stored, _ := os.Stat(fileIn(dataDir)) // If a list is there after all, Hold takes it for a new one.
	return &Guard{dataDir, stored}
}

// Hold keeps an erasure from starting until release is called. It fails if one is running, or if the
// list has been written since NewGuard.
func (g *Guard) Hold() (release func(), ok bool) {
	unlock, err := disk.Lock(context.Background(), Dir(g.dataDir), 0, slog.New(slog.DiscardHandler))
	if err != nil {
		return nil, false
	}
	release = func() { _ = unlock() } // The lock also ends with the process.
	if !g.isUnchanged() {
		release()
		return nil, false
	}
	return release, true
}

func (g *Guard) isUnchanged() bool {
	now, err := os.Stat(fileIn(g.dataDir))
	if g.stored == nil {
		return os.IsNotExist(err)
	}
	return err == nil && os.SameFile(g.stored, now) && g.stored.ModTime().Equal(now.ModTime())
}
