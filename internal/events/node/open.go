package node

import (
	"context"
	"errors"
	"fmt"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
)

// An openFolder is locked, and has its spool open for writing.
type openFolder struct {
	Options
	spool  *spool.Log
	erased *erased.Store
	unlock func()
}

func (o Options) open(ctx context.Context, patience time.Duration) (*openFolder, error) {
	unlock, err := o.Folder.lock(ctx, patience, o.Log)
	if err != nil {
		return nil, err
	}
	f := &openFolder{Options: o, unlock: unlock}
	f.erased, err = erased.Open(disk.WithTimeout(disk.OS, disk.Patience), string(o.Folder))
	if err == nil {
		f.erased.SetPlaceholders(o.Config.Placeholders())
		f.spool, err = spool.Open(spool.Options{Config: o.Config.Spool, FS: disk.OS, Dir: o.Folder.spool(), Log: o.Log, Registry: o.Registry})
	}
	if err != nil {
		unlock()
		return nil, err
	}
	return f, nil
}

func (f *openFolder) close() {
	f.erased.Close()
	f.spool.Close()
	f.unlock()
}

func (f *openFolder) deliveryOptions() deliver.Options {
	return deliver.Options{
		Spool: f.spool, Erased: f.erased, Sinks: f.Config.Sinks, AckSinks: f.Config.RequestsAwaitSinks(),
		FS: disk.OS, ListFile: f.Folder.sinkList(), SetAsideDir: f.Folder.setAside(), MaxSetAside: f.Config.MaxSetAside,
		Log: f.Log, Registry: f.Registry,
	}
}

// openIdle is for commands that run in place of a server. It makes no spool, since an empty one
// would hide a mistyped data_dir.
func (o Options) openIdle(ctx context.Context) (*openFolder, error) {
	if err := o.Folder.CheckUsed(); err != nil {
		return nil, err
	}
	f, err := o.open(ctx, 0)
	if errors.Is(err, disk.ErrLocked) {
		err = fmt.Errorf("%w; stop the server first", err)
	}
	return f, err
}

// Drain delivers what the spool holds, without listening, until ctx ends. It returns what is left.
func Drain(ctx context.Context, o Options) ([]deliver.Status, error) {
	f, err := o.openIdle(ctx)
	if err != nil {
		return nil, err
	}
	defer f.close()
	sinks, err := deliver.Start(f.deliveryOptions())
	if err != nil {
		return nil, err
	}
	sinks.Drain(ctx)
	return sinks.Status(), nil
}

// Forget drops a removed sink's claim on the spool, and returns how many events it had not got.
func Forget(ctx context.Context, o Options, sink string) (uint64, error) {
	f, err := o.openIdle(ctx)
	if err != nil {
		return 0, err
	}
	defer f.close()
	return deliver.Forget(f.deliveryOptions(), sink)
}
