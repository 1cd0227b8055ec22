package erase

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/platform/backoff"
)

// lists are the node's list of erased ids, its peers' and the copies that its sinks keep, as one command sees them.
type lists struct {
	// Store has all of them, merged.
	*erased.Store
	copies []*sinkCopy
	peers  []*peer
	// settled is when no writer can still commit what it chose before the last push.
	settled time.Time
}

type sinkCopy struct {
	*mirror.Mirror
	sink string
	// err is that of the first push that failed, or before any push that of the look. A later push cannot
	// make up for one, since other writers have gone on during the search.
	err       error
	wasPushed bool
}

// openLists reads the sinks' copies too. They have the key and the saved devices of other nodes' erasures.
func (o *Options) openLists(ctx context.Context) (*lists, error) {
	own, err := erased.Read(o.DataDir)
	if err != nil {
		return nil, err
	}
	l := &lists{Store: erased.InMemory(own.Ignoring(o.Placeholders))}
	quiet := slog.New(slog.DiscardHandler)
	l.peers = o.meetPeers(ctx, l.Store)
	for i := range o.Sinks {
		if o.skips(o.Sinks[i].Name) {
			continue
		}
		c := &sinkCopy{sink: o.Sinks[i].Name}
		c.Mirror, c.err = o.Sinks[i].Mirror(ctx, l.Store, quiet)
		if c.Mirror != nil {
			c.err = c.Look(ctx)
		}
		l.copies = append(l.copies, c)
	}
	return l, nil
}

// push brings every copy up to date. One that fails does not keep the others back.
func (l *lists) push(ctx context.Context) {
	for _, c := range l.copies {
		if c.Mirror == nil {
			continue
		}
		err := c.Push(ctx)
		if err == nil {
			l.settled = latest(l.settled, time.Now().Add(c.Settle()))
		}
		if errors.Is(err, fs.ErrNotExist) { // Nobody has written to that folder yet.
			err = nil
		}
		if c.err == nil || !c.wasPushed {
			c.err = err
		}
		c.wasPushed = true
	}
}

// settle waits until whatever other writers chose before the last push is there to be found.
func (l *lists) settle(ctx context.Context, waiting func(what string)) error {
	left := time.Until(l.settled)
	if left <= 0 {
		return nil
	}
	waiting(fmt.Sprintf("the batches that other nodes may be sending, for %v", left.Round(time.Second)))
	return backoff.Sleep(ctx, left)
}

// failures is nil if every copy and every peer is up to date.
func (l *lists) failures() (err error) {
	err = peersFailures(l.peers)
	for _, c := range l.copies {
		if c.err != nil {
			err = errors.Join(err, fmt.Errorf("sink %s: %w", c.sink, c.err))
		}
	}
	return err
}

func (l *lists) close() {
	for _, c := range l.copies {
		c.Close()
	}
}
