package icetable

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/platform/objstore"
)

// A History is the files of every snapshot.
type History struct {
	*State
	// lists has each snapshot's manifests, by the location of its list, and manifests has each by its own.
	lists     map[string][]*Manifest
	manifests map[string]*Manifest
}

// History loads the table. It reads no file again that earlier has, which may be nil.
func (t *Table) History(ctx context.Context, earlier *History) (*History, error) {
	if earlier == nil {
		earlier = &History{manifests: t.manifests}
	}
	for doubts := 0; ; doubts++ {
		s, err := t.LoadHistory(ctx)
		if err != nil {
			return nil, err
		}
		h := &History{s, map[string][]*Manifest{}, map[string]*Manifest{}}
		// Another engine may have expired a snapshot meanwhile.
		if err := h.read(ctx, earlier); !errors.Is(err, objstore.ErrMissing) || doubts == maxDoubts {
			return h, err
		}
	}
}

func (h *History) read(ctx context.Context, earlier *History) error {
	var mu sync.Mutex
	var unread []*Manifest
	var reads errgroup.Group
	reads.SetLimit(parallelManifests)
	for i := range h.Snapshots {
		snapshot := &h.Snapshots[i]
		reads.Go(func() error {
			list, isKnown := earlier.lists[snapshot.ManifestList]
			list = slices.Clone(list)
			if !isKnown {
				listed, err := h.readList(ctx, snapshot)
				if err != nil {
					return err
				}
				for _, l := range listed {
					list = append(list, &Manifest{Listed: l})
				}
			}
			mu.Lock()
			defer mu.Unlock()
			for i, m := range list {
				switch {
				case h.manifests[m.Path] != nil:
				case earlier.manifests[m.Path] != nil:
					h.manifests[m.Path] = earlier.manifests[m.Path]
				default:
					h.manifests[m.Path], unread = m, append(unread, m)
				}
				list[i] = h.manifests[m.Path]
			}
			h.lists[snapshot.ManifestList] = list
			return nil
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	return h.fill(ctx, unread)
}

// Files returns each data file and delete file once.
func (h *History) Files() []*File {
	files := map[string]*File{}
	for _, m := range h.manifests {
		for _, f := range m.Files {
			files[f.Path] = f
		}
	}
	return slices.Collect(maps.Values(files))
}

// Showing returns the snapshots that have any of these files.
func (h *History) Showing(isAmong func(*File) bool) (snapshots []int64) {
	holders := map[*Manifest]bool{}
	for _, m := range h.manifests {
		holders[m] = slices.ContainsFunc(m.Files, isAmong)
	}
	for _, s := range h.Snapshots {
		if slices.ContainsFunc(h.lists[s.ManifestList], func(m *Manifest) bool { return holders[m] }) {
			snapshots = append(snapshots, s.ID)
		}
	}
	return snapshots
}

// locations yields every file that the table needs, some more than once.
func (h *History) locations() iter.Seq[string] {
	all := slices.Concat(slices.Collect(maps.Keys(h.lists)), slices.Collect(maps.Keys(h.manifests)))
	for _, f := range h.Files() {
		all = append(all, f.Path)
	}
	for _, f := range h.PartitionStatistics {
		all = append(all, f.Path)
	}
	return slices.Values(all)
}

// Needs returns a test for whether the table needs a file. It goes by the name alone, so that no way of
// spelling a location can make a file pass for an orphan.
func (h *History) Needs() func(location string) bool {
	names := map[string]bool{}
	for location := range h.locations() {
		names[path.Base(location)] = true
	}
	return func(location string) bool { return names[path.Base(location)] }
}

// snapshotsPerCommit keeps a catalog within its time.
const snapshotsPerCommit = 500

// Expire removes snapshots that are not the head of a branch or tag, and then deletes the files that
// only they had. It returns the history that is left.
func (h *History) Expire(ctx context.Context, snapshots []int64) (*History, error) {
	if len(snapshots) == 0 {
		return h, nil
	}
	for some := range slices.Chunk(snapshots, snapshotsPerCommit) {
		if err := h.table.removeSnapshots(ctx, h.UUID, some); err != nil {
			return nil, err
		}
	}
	left, err := h.table.History(ctx, h)
	if err != nil {
		return nil, err
	}
	if left.UUID != h.UUID {
		return nil, ErrOvertaken
	}
	needs := left.Needs()
	unneeded := slices.DeleteFunc(slices.Collect(h.locations()), func(location string) bool { return needs(location) || !left.MayDelete(location) })
	return left, left.Delete(ctx, unneeded...)
}

func (t *Table) removeSnapshots(ctx context.Context, uuid string, snapshots []int64) error {
	for range maxConflicts {
		s, err := t.LoadHistory(ctx)
		if err != nil {
			return err
		}
		if s.UUID != uuid {
			return ErrOvertaken
		}
		commit := catalog.NewCommit(&s.Metadata)
		ids := slices.DeleteFunc(slices.Clone(snapshots), func(id int64) bool { return s.Snapshot(id) == nil })
		for name, ref := range s.Refs { // A catalog would drop a ref with its snapshot.
			ids = slices.DeleteFunc(ids, func(id int64) bool { return id == ref.SnapshotID })
			if name != catalog.MainBranch {
				commit.RequireRef(&s.Metadata, name)
			}
		}
		if len(ids) == 0 {
			return nil
		}
		commit.RemoveSnapshots(ids)
		if err := t.catalog.Commit(ctx, commit); !errors.Is(err, catalog.ErrConflict) {
			return err
		}
	}
	return catalog.ErrConflict
}

// A Stored file is in one of the table's folders, whether or not a snapshot has it.
type Stored struct {
	Path     string
	Modified time.Time
}

// List returns the Parquet and Avro files in the table's folders. If those may be another table's too, it
// returns only what Hotpath wrote for this one.
func (s *State) List(ctx context.Context) (files []Stored, isShared bool, err error) {
	isShared = s.dataDir() != s.Location+"/data" || s.metadataDir() != s.Location+"/metadata"
	for _, dir := range slices.Compact([]string{s.dataDir(), s.metadataDir()}) {
		place, err := s.table.storage.place(ctx, dir)
		if err != nil {
			return nil, false, err
		}
		for entry, err := range place.Store().List(ctx, "", "") {
			if err != nil {
				return nil, false, fmt.Errorf("cannot list %s: %w", dir, err)
			}
			if strings.HasSuffix(entry.Key, ".parquet") || strings.HasSuffix(entry.Key, ".avro") {
				files = append(files, Stored{dir + "/" + entry.Key, entry.Modified})
				isShared = isShared || KindOf(entry.Key) != "" && !s.IsOwn(entry.Key)
			}
		}
	}
	if isShared {
		files = slices.DeleteFunc(files, func(f Stored) bool { return !s.IsOwn(f.Path) })
	}
	return files, isShared, nil
}
