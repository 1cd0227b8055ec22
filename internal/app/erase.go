package app

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"hotpath/internal/events/erase"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/admin"
)

// EraseOptions says where these settings keep events. dial finds their server, and wait is as in the options.
func (c *Config) EraseOptions(dial func() (*admin.Client, error), wait time.Duration, log *slog.Logger) (erase.Options, error) {
	if c.Ingest == nil {
		return erase.Options{}, errNoIngest
	}
	return erase.Options{
		Node:    &eraseNode{config: c, dial: dial, patience: min(wait, lockPatience), log: log},
		DataDir: c.DataDir, Spool: c.Ingest.Spool, Sinks: c.Ingest.Sinks, Forms: c.Ingest.IDHasher().Forms, Wait: wait, Log: log,
	}, nil
}

// An eraseNode chooses for each call between the data folder and its server, which may start, stop or be
// upgraded during an erasure.
type eraseNode struct {
	config   *Config
	dial     func() (*admin.Client, error)
	patience time.Duration
	log      *slog.Logger
}

// Apply implements erase.Node.
func (n *eraseNode) Apply(ctx context.Context, changes *erased.List) (applied erase.Applied, err error) {
	direct := func() error {
		unlock, err := disk.Lock(ctx, n.config.DataDir, 0, n.log)
		if err != nil {
			return err
		}
		defer unlock() //nolint:errcheck // The lock also ends with the process.
		list, err := erased.Open(disk.OS, n.config.DataDir)
		if err != nil {
			return err
		}
		if err := list.Merge(changes); err != nil {
			return err
		}
		applied.Sinks, err = n.config.listedSinks()
		if err != nil {
			return err
		}
		applied.RejectedFiles, err = disk.OS.List(filepath.Join(n.config.DataDir, "rejected"))
		if errors.Is(err, fs.ErrNotExist) {
			return nil
		}
		return err
	}
	err = n.call(ctx, direct, "/api/erased", jsontext.Value(changes.Marshal()), &applied)
	return applied, err
}

// listedSinks names the sinks that the last server had. Like a server, it does without a list that is damaged.
func (c *Config) listedSinks() (names []string, err error) {
	list, err := os.ReadFile(c.sinkListFile())
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, name := range gjson.GetBytes(list, "sinks.@values.#.name").Array() {
		names = append(names, name.Str)
	}
	slices.Sort(names)
	return names, err
}

// CheckNotRoot refuses to leave files in a data folder that its server could not read, and so not start.
func (c *Config) CheckNotRoot() error {
	owner, isKnown := disk.OwnerOf(c.spoolDir())
	if isKnown && owner != 0 && os.Geteuid() == 0 {
		return fmt.Errorf("the data folder is that of the user %d, whose server could not read what root writes; run this as that user, with sudo -u '#%[1]d'", owner)
	}
	return nil
}

// Search implements erase.Node.
func (n *eraseNode) Search(ctx context.Context, search erase.Search) (found erase.Found, err error) {
	if _, err := os.Stat(n.config.spoolDir()); errors.Is(err, fs.ErrNotExist) {
		return erase.Found{Done: true}, nil
	}
	// No sink is here to hold the spool if its cursor is lost, so retention must not run.
	settings, in := *n.config, *n.config.Ingest
	in.Spool.MaxSize, in.Spool.RetainSize, in.Spool.MinFree = 100*config.TiB, 100*config.TiB, 0
	in.Spool.RetainAge = 10 * 365 * 24 * time.Hour
	settings.Ingest = &in
	direct := func() error {
		folder, err := settings.openDataFolder(ctx, 0, n.log, nil)
		if err != nil {
			return err
		}
		defer folder.close()
		found, err = erase.SearchSpool(ctx, folder.spool, search)
		return err
	}
	err = n.call(ctx, direct, "/api/erased/search", search, &found)
	return found, err
}

// call runs direct or, if the folder is locked, asks the server. Either may be repeated.
func (n *eraseNode) call(ctx context.Context, direct func() error, path string, in, out any) error {
	deadline := time.Now().Add(n.patience)
	for ctx.Err() == nil {
		err := direct()
		if !errors.Is(err, disk.ErrLocked) {
			return err
		}
		client, err := n.dial()
		if err == nil {
			err = client.Call(ctx, http.MethodPost, path, in, out)
		}
		refusal, isRefusal := errors.AsType[*route.Error](err)
		if err == nil || isRefusal && refusal.Code != "draining" {
			return err
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("another process has the data folder, such as `hotpath drain`, and no server answers for it: %w", err)
		}
		time.Sleep(200 * time.Millisecond)
	}
	return ctx.Err()
}
