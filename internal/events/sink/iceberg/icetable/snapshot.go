package icetable

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/manifest"
)

// A manifest ends at maxEntries, which take some megabytes of memory. One with under half as many is small.
const maxEntries = 2000

// A snapshotWriter writes the manifests of one change.
type snapshotWriter struct {
	*State
	*Change
	snapshot *catalog.Snapshot
	list     []manifest.Listed

	// pending are entries that are partitioned by day, and wait for their manifest.
	pending        []manifest.Entry
	layout         *manifest.Layout
	added, removed tally
}

type tally struct{ files, rows, bytes int64 }

func (t *tally) count(f *manifest.File) {
	t.files++
	t.rows += f.Rows
	t.bytes += f.Size
}

func (s *State) writeSnapshot(ctx context.Context, id int64, change *Change) (_ *catalog.Snapshot, err error) {
	w := &snapshotWriter{State: s, Change: change, snapshot: &catalog.Snapshot{
		ID: id, SequenceNumber: s.LastSequenceNumber + 1, SchemaID: s.schema.ID,
		TimestampMillis: max(time.Now().UnixMilli(), s.LastUpdatedMillis), // A catalog refuses time that runs backwards.
		ManifestList:    s.metadataDir() + "/" + s.newName("list", ".avro"),
	}}
	if head := s.Head(); head != nil {
		w.snapshot.ParentID = &head.ID
	}
	if w.layout, err = manifest.ByDay(s.schema, s.byDay); err != nil {
		return nil, err
	}
	if err := w.writeManifests(ctx); err != nil {
		return nil, err
	}
	w.snapshot.Summary = w.summary()
	list, err := manifest.EncodeList(w.snapshot, w.list)
	if err != nil {
		return nil, err
	}
	return w.snapshot, s.Put(ctx, w.snapshot.ManifestList, list)
}

func (s *State) isSmall(l *manifest.Listed) bool {
	return l.Content == manifest.Data && l.SpecID == s.byDay.ID && l.LiveFiles() > 0 && l.LiveFiles() < maxEntries/2
}

// SmallManifests counts those that a change would merge.
func (c *Contents) SmallManifests() (small int) {
	for _, m := range c.manifests {
		if c.isSmall(&m.Listed) {
			small++
		}
	}
	return small
}

func (w *snapshotWriter) writeManifests(ctx context.Context) error {
	before, err := w.readList(ctx, w.Head())
	if err != nil {
		return err
	}
	small := 0
	for i := range before {
		if w.isSmall(&before[i]) {
			small++
		}
	}
	var kept, changed []manifest.Listed
	for _, l := range before {
		switch {
		case w.holders[l.Path], w.MergeFrom > 0 && small >= w.MergeFrom && w.isSmall(&l):
			changed = append(changed, l)
		case l.LiveFiles() > 0 || l.DeletedFiles == 0: // Any other only told what its own snapshot removed.
			kept = append(kept, l)
		}
	}
	// The oldest go first, so that each merged manifest spans few days.
	slices.SortStableFunc(changed, func(a, b manifest.Listed) int { return cmp.Compare(a.MinSequenceNumber, b.MinSequenceNumber) })
	for some := range slices.Chunk(changed, parallelManifests) {
		if err := w.rewrite(ctx, some); err != nil {
			return err
		}
	}
	for _, f := range w.Add {
		w.pending = append(w.pending, w.addition(*f))
	}
	err = w.write(ctx, w.layout, w.pending)
	w.list = append(w.list, kept...)
	return err
}

func (w *snapshotWriter) rewrite(ctx context.Context, manifests []manifest.Listed) error {
	entries, layouts := make([][]*manifest.Entry, len(manifests)), make([]*manifest.Layout, len(manifests))
	var reads errgroup.Group
	for i := range manifests {
		reads.Go(func() (err error) {
			layouts[i], err = w.readManifest(ctx, &manifests[i], func(e *manifest.Entry) { entries[i] = append(entries[i], e) })
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return err
	}
	for i, l := range manifests {
		if l.SpecID == w.byDay.ID {
			w.pending = w.carry(w.pending, entries[i])
		} else if err := w.write(ctx, layouts[i], w.carry(nil, entries[i])); err != nil {
			return err
		}
	}
	full := len(w.pending) / maxEntries * maxEntries
	err := w.write(ctx, w.layout, w.pending[:full])
	w.pending = slices.Delete(w.pending, 0, full)
	return err
}

// carry appends what becomes of the entries of an earlier snapshot.
func (w *snapshotWriter) carry(to []manifest.Entry, entries []*manifest.Entry) []manifest.Entry {
	for _, e := range entries {
		e.Status = manifest.Existing
		successor, leaves := w.replace[e.File.Path]
		if leaves {
			w.removed.count(&e.File)
			// Other engines look for this entry, to see a conflict. Its bounds could have an erased id.
			e.Status, e.SnapshotID, e.File.Statistics = manifest.Deleted, &w.snapshot.ID, manifest.Statistics{}
		}
		to = append(to, *e)
		if successor != nil {
			added := w.addition(*successor)
			added.File.Partition = e.File.Partition
			to = append(to, added)
		}
	}
	return to
}

func (w *snapshotWriter) addition(f manifest.File) manifest.Entry {
	w.added.count(&f)
	return manifest.Entry{Status: manifest.Added, SnapshotID: &w.snapshot.ID, File: f}
}

func (w *snapshotWriter) write(ctx context.Context, layout *manifest.Layout, entries []manifest.Entry) error {
	for some := range slices.Chunk(entries, maxEntries) {
		file, listed, err := layout.Encode(w.snapshot, some)
		if err != nil {
			return err
		}
		listed.Path = w.metadataDir() + "/" + w.newName("manifest", ".avro")
		if err := w.Put(ctx, listed.Path, file); err != nil {
			return err
		}
		w.list = append(w.list, listed)
	}
	return nil
}

func (w *snapshotWriter) operation() string {
	switch {
	case w.KeepsEvents:
		return "replace"
	case w.removed.files == 0:
		return "append"
	case w.added.files == 0:
		return "delete"
	}
	return "overwrite"
}

// summary has exact totals or none, since some engines answer count(*) from them.
func (w *snapshotWriter) summary() map[string]string {
	summary := map[string]string{"operation": w.operation(), "engine-name": "hotpath"}
	for name, n := range map[string]int64{
		"added-data-files": w.added.files, "added-records": w.added.rows, "added-files-size": w.added.bytes,
		"deleted-data-files": w.removed.files, "deleted-records": w.removed.rows, "removed-files-size": w.removed.bytes,
	} {
		if n > 0 {
			summary[name] = strconv.FormatInt(n, 10)
		}
	}
	for name, growth := range map[string]int64{
		"total-data-files": w.added.files - w.removed.files, "total-records": w.added.rows - w.removed.rows,
		"total-files-size": w.added.bytes - w.removed.bytes, "total-delete-files": 0, "total-position-deletes": 0, "total-equality-deletes": 0,
	} {
		before := "0"
		if head := w.Head(); head != nil {
			before = head.Summary[name]
		}
		if total, err := strconv.ParseInt(before, 10, 64); err == nil {
			summary[name] = strconv.FormatInt(total+growth, 10)
		}
	}
	return summary
}
