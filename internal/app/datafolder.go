package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
)

// A dataFolder is data_dir, locked and with its spool open.
type dataFolder struct {
	config   *Config
	log      *slog.Logger
	registry prometheus.Registerer
	spool    *spool.Log
	erased   *erased.Store
	unlock   func() error
}

func (c *Config) spoolDir() string { return filepath.Join(c.DataDir, "spool") }

func (c *Config) sinkListFile() string { return filepath.Join(c.DataDir, "sinks.json") }

func (c *Config) openDataFolder(ctx context.Context, patience time.Duration, log *slog.Logger, registry prometheus.Registerer) (*dataFolder, error) {
	unlock, err := disk.Lock(ctx, c.DataDir, patience, log)
	if _, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("%w; set data_dir or HOTPATH_DATA_DIR to a folder that this user can write to", err)
	} else if err != nil {
		return nil, err
	}
	f := &dataFolder{config: c, log: log, registry: registry, unlock: unlock}
	f.erased, err = erased.Open(disk.WithTimeout(disk.OS, disk.Patience), c.DataDir)
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	f.spool, err = spool.Open(spool.Options{Config: c.Ingest.Spool, FS: disk.OS, Dir: c.spoolDir(), Log: log, Registry: registry})
	if err != nil {
		return nil, errors.Join(err, unlock())
	}
	return f, nil
}

func (f *dataFolder) close() {
	f.erased.Close()
	f.spool.Close()
	_ = f.unlock() // The lock also ends with the process.
}

func (f *dataFolder) startDelivery() (*deliver.Service, error) {
	return deliver.Start(f.deliveryOptions())
}

func (f *dataFolder) deliveryOptions() deliver.Options {
	return deliver.Options{
		Spool: f.spool, Erased: f.erased, Sinks: f.config.Ingest.Sinks, AckSinks: f.config.Ingest.Ack == ingest.AckSinks,
		FS: disk.OS, ListFile: f.config.sinkListFile(),
		SetAsideDir: filepath.Join(f.config.DataDir, "set-aside"), MaxSetAside: f.config.Ingest.MaxSetAside,
		Log: f.log, Registry: f.registry,
	}
}

var errNoIngest = errors.New("ingest is not configured in these settings")

// openIdleFolder is for commands that run in place of a server. It makes no spool, since an empty
// one would hide a mistyped data_dir.
func (c *Config) openIdleFolder(ctx context.Context, log *slog.Logger) (*dataFolder, error) {
	if c.Ingest == nil {
		return nil, errNoIngest
	}
	if _, err := os.Stat(c.spoolDir()); err != nil {
		return nil, fmt.Errorf("data_dir has no spool: %w", err)
	}
	f, err := c.openDataFolder(ctx, 0, log, nil)
	if errors.Is(err, disk.ErrLocked) {
		err = fmt.Errorf("%w; stop the server first", err)
	}
	return f, err
}

// Drain delivers what the spool holds, without listening, until ctx ends. It returns what is left.
func (c *Config) Drain(ctx context.Context, log *slog.Logger) ([]deliver.Status, error) {
	f, err := c.openIdleFolder(ctx, log)
	if err != nil {
		return nil, err
	}
	defer f.close()
	sinks, err := f.startDelivery()
	if err != nil {
		return nil, err
	}
	sinks.Drain(ctx)
	return sinks.Status(), nil
}

// Forget drops a removed sink's claim on the spool, and returns how many events it had not got.
func (c *Config) Forget(ctx context.Context, sink string, log *slog.Logger) (uint64, error) {
	f, err := c.openIdleFolder(ctx, log)
	if err != nil {
		return 0, err
	}
	defer f.close()
	return deliver.Forget(f.deliveryOptions(), sink)
}
