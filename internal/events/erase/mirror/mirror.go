// Package mirror keeps a process's list of erased ids the same as the copy in a sink, and keeps the
// process from committing there what it has chosen under an older one.
//
// An erasure writes the copy, waits for [Mirror.Settle], and only then searches. So whatever a writer
// commits is either there for the search to find, or was chosen under the new list.
package mirror

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/backoff"
)

const (
	// Interval is how often a writer looks at the copy, besides before each commit.
	Interval = 5 * time.Second
	// pushPause spares a sink that does not take the list from being sent all of it at every look.
	pushPause = time.Minute
	// pushAttempts is generous, since each that fails has let another writer's through.
	pushAttempts = 10
)

// A Mirror joins a list to one sink's copy. It is safe for concurrent use. A nil *Mirror is that of
// a sink that keeps no copy, and does nothing.
type Mirror struct {
	own   *erased.Store
	store sink.ListStore
	log   *slog.Logger

	// version is the copy's, and is set only once own has all of that.
	version atomic.Pointer[string]
	denial  atomic.Pointer[error]

	// turn is held while the store is used, and guards stored.
	turn chan struct{}
	// stored is the copy's fingerprint, or "" unless it has just one part.
	stored string
}

// Open returns nil for a back end that keeps no list. It touches no network.
func Open(ctx context.Context, backEnd sink.BackEnd, o sink.OpenOptions, own *erased.Store) (*Mirror, error) {
	keeper, ok := backEnd.(sink.ListKeeper)
	if !ok || own == nil {
		return nil, nil
	}
	store, err := keeper.OpenList(ctx, o)
	if err != nil {
		return nil, err
	}
	m := &Mirror{own: own, store: store, log: o.Log, turn: make(chan struct{}, 1)}
	m.version.Store(new(string))
	return m, nil
}

func (m *Mirror) inTurn(ctx context.Context, work func() error) error {
	if m == nil {
		return nil
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return work()
}

// Look merges the copy into the list. To be denied it is no error, and shows in [Mirror.Denial].
func (m *Mirror) Look(ctx context.Context) error {
	err := m.inTurn(ctx, func() error { return m.look(ctx) })
	if errors.Is(err, sink.ErrListDenied) {
		return nil
	}
	return err
}

func (m *Mirror) look(ctx context.Context) error {
	known := *m.version.Load()
	found, err := m.store.Read(ctx, known)
	if err == nil && found.Version != known {
		err = m.adopt(found)
	}
	if err == nil {
		m.denial.Store(nil)
		return nil
	}
	err = fmt.Errorf("cannot read the list of erased ids: %w", err)
	if errors.Is(err, sink.ErrListDenied) {
		m.denial.Store(&err)
	}
	return err
}

func (m *Mirror) adopt(found sink.StoredList) error {
	before := m.own.List()
	unsaved := func(err error) {
		m.log.Warn("the sink's list of erased ids is in force, but not in the data folder", "error", err)
	}
	var fingerprint string
	for _, part := range found.Parts {
		list, err := m.own.List().Decompress(part)
		if err != nil {
			return fmt.Errorf("%w; delete the sink's copy, and a node that has the list writes it again", err)
		}
		if err := m.own.Adopt(list, unsaved); err != nil {
			return err
		}
		if len(found.Parts) == 1 {
			fingerprint = list.Fingerprint()
		}
	}
	if after := m.own.List(); after != before {
		m.log.Info("the list of erased ids has changed, by the sink's copy", "ids", after.Summary().IDs)
	}
	m.stored = fingerprint
	m.version.Store(new(found.Version))
	return nil
}

// Denial says why the last look was denied, and is nil if it was not.
func (m *Mirror) Denial() error {
	if m == nil {
		return nil
	}
	if denial := m.denial.Load(); denial != nil {
		return *denial
	}
	return nil
}

// Push returns nil once the copy has all that the list has.
func (m *Mirror) Push(ctx context.Context) error {
	return m.inTurn(ctx, func() (err error) {
		for range pushAttempts {
			if err := m.look(ctx); err != nil {
				return err
			}
			err = m.write(ctx)
			if !errors.Is(err, sink.ErrListChanged) {
				break
			}
		}
		return err
	})
}

// write follows a look, after which the list has all that the copy has.
func (m *Mirror) write(ctx context.Context) error {
	list := m.own.List()
	if list.Fingerprint() == m.stored {
		return nil
	}
	data := list.Compress()
	if len(data) > sink.MaxListSize {
		return fmt.Errorf("the list of erased ids has %d MiB, and a sink keeps up to %d", len(data)>>20, sink.MaxListSize>>20)
	}
	version, err := m.store.Write(ctx, *m.version.Load(), data)
	if err != nil {
		return fmt.Errorf("cannot write the list of erased ids: %w", err)
	}
	m.stored = list.Fingerprint()
	m.version.Store(&version)
	return nil
}

// Watch looks at every [Interval] until ctx ends, and writes the copy when the list has more. It calls
// looked after each look. One that fails needs no report, since the next commit meets the same.
func (m *Mirror) Watch(ctx context.Context, looked func()) {
	var pushFailed time.Time
	for {
		_ = m.inTurn(ctx, func() error {
			err := m.look(ctx)
			looked()
			if err == nil && time.Since(pushFailed) >= pushPause {
				pushFailed = m.writeOrWarn(ctx, pushFailed)
			}
			return err
		})
		if backoff.Sleep(ctx, Interval) != nil {
			return
		}
	}
}

// writeOrWarn returns the time of a failure, and logs only the first of a series.
func (m *Mirror) writeOrWarn(ctx context.Context, lastFailure time.Time) time.Time {
	err := m.write(ctx)
	if err == nil || ctx.Err() != nil || errors.Is(err, sink.ErrListChanged) {
		return time.Time{}
	}
	if lastFailure.IsZero() {
		m.log.Warn("the sink lacks part of this node's list of erased ids, which other writers therefore may not obey", "error", err)
	}
	return time.Now()
}

// Close waits for the call in hand. The contexts of all later ones must have ended.
func (m *Mirror) Close() {
	_ = m.inTurn(context.Background(), func() error {
		m.store.Close()
		return nil
	})
}
