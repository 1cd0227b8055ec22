package node

import (
	"context"

	"hotpath/internal/events/spool"
	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/disk"
)

func (o Options) catalogOptions(events spool.Readable) catalog.Options {
	return catalog.Options{
		FS: disk.WithTimeout(disk.OS, disk.Patience), File: o.Folder.Catalog(), Spool: events, Hides: o.Config.HidesKey, Log: o.Log,
	}
}

// ReadCatalog reports on a folder on which no server runs, or else fails with disk.ErrLocked.
func ReadCatalog(ctx context.Context, o Options, q catalog.Query) (*catalog.Report, error) {
	unlock, err := o.Folder.lock(ctx, 0, o.Log)
	if err != nil {
		return nil, err
	}
	defer unlock()
	events, err := spool.OpenReadOnly(disk.OS, o.Folder.spool(), o.Log)
	if err != nil {
		return nil, err
	}
	return catalog.Read(ctx, o.catalogOptions(events), q)
}
