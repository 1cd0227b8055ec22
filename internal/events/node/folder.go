package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"hotpath/internal/platform/disk"
)

// A Folder is the path of data_dir. docs/storage.md describes what is in it.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

func (f Folder) spool() string    { return f.path("spool") }
func (f Folder) sinkList() string { return f.path("sinks.json") }
func (f Folder) rejected() string { return f.path("rejected") }
func (f Folder) setAside() string { return f.path("set-aside") }

// Catalog is the file with the counts of events.
func (f Folder) Catalog() string { return f.path("catalog.json") }

// DefaultArchive is where events go if no sink is configured.
func (f Folder) DefaultArchive() string { return f.path("events") }

// BlockedArchive is where blocked events go if no sink asks for them.
func (f Folder) BlockedArchive() string { return f.path("blocked") }

// makeBlockedArchive comes before any event is blocked, since later settings keep the sink only if
// they find its folder.
func (f Folder) makeBlockedArchive(c *Config) error {
	if !c.HasBlockedArchive {
		return nil
	}
	return disk.MkdirAll(disk.OS, f.BlockedArchive())
}

// CheckUsed says why the folder is not one in which a node has run, or is nil.
func (f Folder) CheckUsed() error {
	if _, err := os.Stat(f.spool()); err != nil {
		return fmt.Errorf("data_dir has no spool: %w", err)
	}
	return nil
}

// CheckNotRoot refuses to leave files in a folder whose server could not read them, and so not start.
func (f Folder) CheckNotRoot() error {
	owner, isKnown := disk.OwnerOf(f.spool())
	if isKnown && owner != 0 && os.Geteuid() == 0 {
		return fmt.Errorf("the data folder is that of the user %d, whose server could not read what root writes; run this as that user, with sudo -u '#%[1]d'", owner)
	}
	return nil
}

// lock fails with disk.ErrLocked if another process still has the folder after patience.
func (f Folder) lock(ctx context.Context, patience time.Duration, log *slog.Logger) (unlock func(), err error) {
	release, err := disk.Lock(ctx, string(f), patience, log)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; set data_dir or HOTPATH_DATA_DIR to a folder that this user can write to", err)
	}
	if err != nil {
		return nil, err
	}
	return func() { _ = release() }, nil // The lock also ends with the process.
}
