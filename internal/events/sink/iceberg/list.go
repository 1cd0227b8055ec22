package iceberg

import (
	"context"
	"errors"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
)

// locationLife is how long the table's location is taken to stay, so that a look every few seconds
// does not load all of its metadata.
const locationLife = time.Minute

// A list keeps the erased ids under the table's location, as an archive does under its own.
type list struct {
	table *icetable.Table
	// store was found at that time.
	store sink.ListStore
	found time.Time
}

// OpenList implements sink.ListKeeper.
func (c *Config) OpenList(ctx context.Context, o sink.OpenOptions) (sink.ListStore, error) {
	t, err := c.OpenTable(ctx, o.URL)
	return &list{table: t}, err
}

func listOf(ctx context.Context, state *icetable.State) (sink.ListStore, error) {
	root, err := state.Root(ctx)
	if root.Bucket != nil {
		return archive.ListInBucket(root.Bucket), nil
	}
	return archive.ListInFolder(root.Folder), err
}

func (l *list) Read(ctx context.Context, known string) (sink.StoredList, error) {
	if time.Since(l.found) > locationLife {
		state, err := l.table.Load(ctx)
		if errors.Is(err, catalog.ErrNoTable) {
			return sink.StoredList{}, nil
		}
		if err != nil {
			return sink.StoredList{}, err
		}
		if l.store, err = listOf(ctx, state); err != nil {
			return sink.StoredList{}, err
		}
		l.found = time.Now()
	}
	return l.store.Read(ctx, known)
}

// Write also moves the head, which fails every commit that was prepared under the old list.
func (l *list) Write(ctx context.Context, over string, data []byte) (string, error) {
	state, err := l.table.LoadOrCreate(ctx)
	if err != nil {
		return "", err
	}
	store, err := listOf(ctx, state)
	if err != nil {
		return "", err
	}
	l.store, l.found = store, time.Now()
	version, err := store.Write(ctx, over, data)
	if err != nil {
		return "", err
	}
	return version, icetable.Update(ctx, l.table.Load, func(*icetable.State) (*icetable.Change, error) { return new(icetable.Change), nil })
}

func (*list) Deadline() time.Duration { return 0 }
func (l *list) Close()                { l.table.Close() }

// confirmList gives sink.ErrListChanged unless the list is of that version, or may not be read.
func confirmList(ctx context.Context, state *icetable.State, version string) error {
	store, err := listOf(ctx, state)
	if err != nil {
		return err
	}
	found, err := store.Read(ctx, version)
	switch {
	case errors.Is(err, sink.ErrListDenied):
		return nil
	case err == nil && found.Version != version:
		return sink.ErrListChanged
	}
	return err
}
