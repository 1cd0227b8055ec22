package maintain

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/objstore"
)

// Erase deletes the selected events from the head, from every earlier snapshot and from the files that no
// snapshot has. With dryRun it counts those of the head.
func Erase(ctx context.Context, t *icetable.Table, selection sink.Selection, lease rewrite.Options, dryRun bool) (sink.Erasure, error) {
	s, err := t.Load(ctx)
	if err != nil {
		return unlessAbsent(t, err)
	}
	wanted := newSubjects(selection)
	e := &erasure{removal: newRemoval(t, wanted, dryRun)}
	if dryRun {
		err = e.run(ctx, e.checkHead)
	} else {
		err = underLease(ctx, s, lease, func() error { return e.erase(ctx, s) })
	}
	done := e.result()
	done.HasHashedUsers, done.OtherWriters = wanted.sawHash.Load(), otherWriters(s)
	if !strings.HasPrefix(icetable.Canonical(s.Location), "/") {
		e.remains = append(e.remains, "old versions of the objects, if the bucket keeps versions, and any replica of it")
	}
	done.Remains = strings.Join(slices.Compact(e.remains), "; ")
	return done, err
}

func unlessAbsent(t *icetable.Table, err error) (sink.Erasure, error) {
	if errors.Is(err, catalog.ErrNoTable) {
		return sink.Erasure{Remains: fmt.Sprintf("the catalog has no table %s; if it should have, check the sink's URL", t)}, nil
	}
	return sink.Erasure{}, err
}

func (r *removal) result() sink.Erasure {
	return sink.Erasure{Events: r.rows, Files: r.files, Rows: map[string]int64{r.table.String(): r.rows}}
}

// recentWriters is how long after its last commit a node is named as a writer.
const recentWriters = 30 * 24 * time.Hour

func otherWriters(s *icetable.State) []string {
	thisHost, _ := os.Hostname() // Without it, every writer is another.
	hosts := map[string]bool{}
	for _, w := range s.Writers() {
		if w.Host != thisHost && time.Since(w.At) < recentWriters {
			hosts["the host "+w.Host] = true
		}
	}
	return slices.Sorted(maps.Keys(hosts))
}

type erasure struct {
	*removal
	remains []string
}

func (e *erasure) checkHead(c *icetable.Contents) error {
	if len(c.Data) == 0 && e.files == 0 {
		e.remains = append(e.remains, "the table has no file at all; if it should have, check the sink's URL")
	}
	return c.CheckDeletes()
}

func (e *erasure) erase(ctx context.Context, s *icetable.State) error {
	// Of these, what Hotpath wrote is in a snapshot by the time of the new epoch, or never will be. Nor
	// can a writer still commit what it chose before the ids were on the list.
	stored, isShared, err := s.List(ctx)
	if err != nil {
		return err
	}
	if isShared {
		e.remains = append(e.remains, "files in the table's folders that no snapshot has and that may be another table's")
	}
	err = icetable.Update(ctx, e.table.LoadHistory, func(*icetable.State) (*icetable.Change, error) { return icetable.NewEpoch(), nil })
	if err != nil {
		return err
	}
	if err := e.run(ctx, e.checkHead); err != nil {
		return err
	}
	left, err := e.expire(ctx)
	if err != nil {
		return err
	}
	return e.sweep(ctx, left, stored)
}

var errFound = errors.New("the file has a selected row")

// holds is true of a file with a selected row, and also with an error.
func (e *erasure) holds(ctx context.Context, s *icetable.State, f *icetable.File) (bool, error) {
	err := s.Open(ctx, f, func(rows *parquetfile.IcebergFile) error {
		return rows.Read(e.columns(), func(_ int64, row *table.Row) error {
			if e.selects(row) {
				return errFound
			}
			return nil
		})
	})
	if errors.Is(err, errFound) {
		return true, nil
	}
	return err != nil, err
}

// expire removes each snapshot that has a file with a selected row, and returns what is left.
func (e *erasure) expire(ctx context.Context) (*icetable.History, error) {
	h, err := e.table.History(ctx, nil)
	if err != nil {
		return nil, err
	}
	holders := map[string]bool{}
	unknown := slices.DeleteFunc(h.Files(), func(f *icetable.File) bool { return e.clean[f.Path] || f.Content == manifest.PositionDeletes })
	err = icetable.EachFile(ctx, unknown, func(ctx context.Context, f *icetable.File) (err error) {
		holds := true // An equality delete may name the user.
		if f.Content == manifest.Data {
			holds, err = e.holds(ctx, h.State, f)
		}
		if holds && !errors.Is(err, objstore.ErrMissing) {
			e.mu.Lock()
			defer e.mu.Unlock()
			holders[f.Path] = true
			return err
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	isHolder := func(f *icetable.File) bool { return holders[f.Path] }
	left, err := h.Expire(ctx, h.Showing(isHolder))
	if err != nil {
		return nil, err
	}
	if showing := left.Showing(isHolder); len(showing) > 0 {
		return nil, stillShown(left.State, showing)
	}
	for path := range holders {
		if !left.MayDelete(path) {
			return nil, fmt.Errorf("no snapshot has the events now, but Hotpath deletes no file outside the table's folders, and none if gc.enabled is false; delete these: %q", slices.Sorted(maps.Keys(holders)))
		}
	}
	return left, nil
}

func stillShown(s *icetable.State, snapshots []int64) error {
	for _, name := range slices.Sorted(maps.Keys(s.Refs)) {
		if ref := s.Refs[name]; name != catalog.MainBranch && slices.Contains(snapshots, ref.SnapshotID) {
			return fmt.Errorf("the %s %.100q of the table still shows the events; drop it, and run this again", ref.Type, name)
		}
	}
	return errors.New("another writer has committed some of the events meanwhile; run this again")
}

// sweep deletes what writers and commands that were killed have left.
func (e *erasure) sweep(ctx context.Context, h *icetable.History, stored []icetable.Stored) error {
	needs := h.Needs()
	var dead, doubtful []string
	for _, f := range stored {
		if needs(f.Path) {
			continue
		}
		if h.IsOwn(f.Path) && h.MayDelete(f.Path) {
			dead = append(dead, f.Path)
			continue
		}
		if !strings.HasSuffix(f.Path, ".parquet") {
			continue
		}
		holds, err := e.holds(ctx, h.State, &icetable.File{Path: f.Path, IsParquet: true})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case !holds, errors.Is(err, objstore.ErrMissing):
		case isOldEnough(f) && h.MayDelete(f.Path):
			dead = append(dead, f.Path)
		case err != nil:
			e.remains = append(e.remains, "a file that no snapshot has, and that cannot be read: "+err.Error())
		default:
			doubtful = append(doubtful, f.Path)
		}
	}
	if err := h.Delete(ctx, dead...); err != nil || len(doubtful) == 0 {
		return err
	}
	return fmt.Errorf("files that no snapshot has still hold some of the events, and may be another engine's unfinished work; "+
		"delete them once that has ended, and run this again: %q", doubtful)
}

// subjects select as every other place of an erasure does.
type subjects struct {
	sink.Selection
	users, anonymous, shared map[string]bool
	sawHash                  atomic.Bool
}

func newSubjects(s sink.Selection) *subjects {
	setOf := func(ids []string) map[string]bool {
		set := make(map[string]bool, len(ids))
		for _, id := range ids {
			set[id] = true
		}
		return set
	}
	return &subjects{Selection: s, users: setOf(s.Users), anonymous: setOf(s.Anonymous), shared: setOf(s.Shared)}
}

func (*subjects) judge(*icetable.File) verdict { return some }

func (*subjects) columns() []int {
	return []int{table.UserID, table.AnonymousID, table.PreviousID, table.ReceivedAt}
}

func (s *subjects) selects(row *table.Row) bool {
	ids := event.IDs{User: row[table.UserID].Bytes, Anonymous: row[table.AnonymousID].Bytes, Previous: row[table.PreviousID].Bytes}
	var hash [32]byte
	if len(ids.User) == hex.EncodedLen(len(hash)) && !s.sawHash.Load() {
		if _, err := hex.Decode(hash[:], ids.User); err == nil {
			s.sawHash.Store(true)
		}
	}
	has := func(kind erased.Kind, id []byte) bool {
		if kind == erased.User {
			return s.users[string(id)]
		}
		return s.anonymous[string(id)] || s.shared[string(id)] && time.UnixMilli(row[table.ReceivedAt].Millis).Before(s.SharedBefore)
	}
	return erased.Set{Has: has, Placeholders: s.Placeholders}.Owns(ids)
}
