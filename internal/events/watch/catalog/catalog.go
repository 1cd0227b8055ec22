// Package catalog knows which events each source has sent: their counts by day, and their properties'
// types. It sees only what is stored, so after the steps and privacy, and it keeps no values.
//
// Events are counted in memory as they are stored. The file says which of the spool's records it covers,
// so whatever a crash kept from it is read from the spool at the next start, and none is counted twice.
package catalog

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/disk"
)

const saveEvery = time.Minute

// Options say where a catalog is kept, and what it is of.
type Options struct {
	FS    disk.FS
	File  string
	Spool spool.Readable
	Hides Hider
	Log   *slog.Logger
}

// A Catalog is safe for many goroutines.
type Catalog struct {
	options Options
	// caughtUp is closed once the records from before the start are counted.
	caughtUp chan struct{}
	stop     func()

	mu       sync.Mutex
	contents *contents
	counter  counter
	hides    Hider
	isSaved  bool
	saveErr  error
}

// Open must be called before anything is added to the spool. A file that cannot be read is moved aside,
// since events matter more than their counts.
func Open(o Options) (*Catalog, error) {
	loaded, err := load(o.FS, o.File)
	if errors.Is(err, errNewerFormat) {
		return nil, err
	}
	if err != nil {
		err = errors.Join(err, o.FS.Rename(o.File, o.File+".damaged"))
		o.Log.Warn("the catalog starts again from what the spool holds", "error", err)
		loaded = newContents()
	}
	c, missed := newCatalog(o, loaded)

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { c.run(ctx, missed) })
	c.stop = func() {
		cancel()
		running.Wait()
	}
	return c, nil
}

// Read reports on the catalog of a node that is not running, and changes no file.
func Read(ctx context.Context, o Options, q Query) (*Report, error) {
	loaded, err := load(o.FS, o.File)
	if err != nil {
		return nil, err
	}
	c, missed := newCatalog(o, loaded)
	if err := c.catchUp(ctx, missed); err != nil {
		return nil, err
	}
	return c.Report(ctx, q)
}

// newCatalog also returns the records that the spool has had, and the contents lack.
func newCatalog(o Options, loaded *contents) (c *Catalog, missed ranges) {
	head, _ := o.Spool.Head()
	loaded.Counted.dropFrom(head.Seq) // A spool that was deleted numbers its records from 0 again.
	loaded.dropBefore(firstKeptDay())
	c = &Catalog{options: o, caughtUp: make(chan struct{}), contents: loaded, hides: o.Hides}
	return c, loaded.Counted.missingBelow(head.Seq)
}

func firstKeptDay() int64 { return dayOf(time.Now().UnixMilli()) - KeptDays + 1 }

// Expect implements store.Observer.
func (c *Catalog) Expect(records []spool.Record) (stored func(first uint64)) {
	b := batches.Get().(*batch)
	b.fill(records)
	return func(first uint64) {
		defer b.release()
		c.mu.Lock()
		defer c.mu.Unlock()
		if n := c.counter.count(c.contents, b); n > 0 {
			c.contents.Counted.add(first, first+n)
			c.isSaved = false
		}
	}
}

// SetHider takes new privacy rules, and forgets what they hide.
func (c *Catalog) SetHider(hides Hider) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hides, c.isSaved = hides, false
	c.contents.dropHidden(hides)
}

// Close saves the catalog.
func (c *Catalog) Close() { c.stop() }

func (c *Catalog) run(ctx context.Context, missed ranges) {
	if err := c.catchUp(ctx, missed); err != nil && ctx.Err() == nil {
		c.options.Log.Warn("the catalog lacks some events until the next start", "error", err)
	}
	ticker := time.NewTicker(saveEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			c.save()
		case <-ctx.Done():
			c.save()
			return
		}
	}
}

// catchUp counts the missed records that the spool still has.
func (c *Catalog) catchUp(ctx context.Context, missed ranges) error {
	defer func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.contents.dropHidden(c.hides)
		close(c.caughtUp)
	}()
	reader := c.options.Spool.NewReader(spool.Position{})
	defer reader.Close()
	var past counter
	var one batch
	for _, span := range missed {
		reader.MoveTo(spool.Position{Seq: span[0]})
		for more := true; more; {
			e, found, err := reader.NextKept(spool.Position{Seq: span[1]})
			if err := errors.Join(err, ctx.Err()); err != nil {
				return err
			}
			one.fill([]spool.Record{e.Record})
			c.mu.Lock()
			if found {
				past.count(c.contents, &one)
			}
			c.contents.Counted.add(span[0], reader.Position().Seq)
			c.mu.Unlock()
			more = found
		}
	}
	return nil
}

func (c *Catalog) save() {
	c.mu.Lock()
	if c.isSaved {
		c.mu.Unlock()
		return
	}
	c.contents.dropBefore(firstKeptDay())
	saved := c.contents.clone()
	c.isSaved = true
	c.mu.Unlock()

	err := saved.save(c.options.FS, c.options.File)

	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil && c.saveErr == nil {
		c.options.Log.Warn("cannot save the catalog", "error", err)
	}
	c.isSaved, c.saveErr = c.isSaved && err == nil, err
}
