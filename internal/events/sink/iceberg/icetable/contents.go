package icetable

import (
	"context"
	"fmt"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/iceberg/catalog"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
)

// parallelManifests are read at once, since they are mostly waited for.
const parallelManifests = 8

// A File is a manifest's entry, less the statistics that would fill memory.
type File struct {
	Path       string
	Rows, Size int64
	// Sequence orders it among the commits.
	Sequence int64
	// Content is that of [manifest.File].
	Content int
	// IsParquet is false also for an encrypted file.
	IsParquet bool
	// Day is its partition if IsByDay.
	Day     manifest.Day
	IsByDay bool
	// First and Last bound every row's receivedAt if HasPeriod.
	First, Last time.Time
	HasPeriod   bool
}

// MayHave reports whether it may have an event that was received from first to last, both inclusive.
func (f *File) MayHave(first, last time.Time) bool {
	return !f.HasPeriod || !f.Last.Before(first) && !f.First.After(last)
}

// A Manifest has the files that are part of any snapshot which lists it.
type Manifest struct {
	manifest.Listed
	Files []*File
}

func (s *State) readList(ctx context.Context, snapshot *catalog.Snapshot) (list []manifest.Listed, err error) {
	if snapshot == nil {
		return nil, nil
	}
	const usualSize = 1 << 20
	file, err := s.table.storage.get(ctx, snapshot.ManifestList, usualSize)
	if err == nil {
		list, err = manifest.DecodeList(file)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", snapshot.ManifestList, err)
	}
	return list, nil
}

func (s *State) readManifest(ctx context.Context, listed *manifest.Listed, visit func(*manifest.Entry)) (layout *manifest.Layout, err error) {
	file, err := s.table.storage.get(ctx, listed.Path, listed.Length)
	if err == nil {
		layout, err = manifest.Decode(file, listed, visit)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", listed.Path, err)
	}
	return layout, nil
}

// fill reads the manifests' files.
func (s *State) fill(ctx context.Context, manifests []*Manifest) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelManifests)
	for _, m := range manifests {
		group.Go(func() error {
			_, err := s.readManifest(ctx, &m.Listed, func(e *manifest.Entry) { m.Files = append(m.Files, s.fileOf(m, e)) })
			return err
		})
	}
	return group.Wait()
}

func (s *State) fileOf(m *Manifest, e *manifest.Entry) *File {
	f := &File{
		Path: strings.Clone(e.File.Path), Rows: e.File.Rows, Size: e.File.Size, Sequence: *e.SequenceNumber, Content: e.File.Content,
		IsParquet: strings.EqualFold(e.File.Format, "parquet") && e.File.KeyMetadata == nil,
	}
	if m.SpecID == s.byDay.ID {
		f.Day, f.IsByDay = e.File.Day()
	}
	f.First, f.Last, f.HasPeriod = e.File.Period(s.IDs[table.ReceivedAt])
	if !f.HasPeriod && f.IsByDay {
		f.First, f.Last, f.HasPeriod = f.Day.Start(), (f.Day + 1).Start().Add(-time.Microsecond), true
	}
	return f
}

// Contents are the files of the head.
type Contents struct {
	*State
	Data, Deletes []*File

	manifests []*Manifest
	positions positions
}

// Contents reads only the manifests that are new since it was last called.
func (s *State) Contents(ctx context.Context) (*Contents, error) {
	list, err := s.readList(ctx, s.Head())
	if err != nil {
		return nil, err
	}
	c := &Contents{State: s}
	var unread []*Manifest
	byPath := make(map[string]*Manifest, len(list))
	for _, listed := range list {
		m := s.table.manifests[listed.Path]
		if m == nil {
			m = &Manifest{Listed: listed}
			unread = append(unread, m)
		}
		byPath[listed.Path] = m
		c.manifests = append(c.manifests, m)
	}
	if err := s.fill(ctx, unread); err != nil {
		return nil, err
	}
	s.table.manifests = byPath
	for _, m := range c.manifests {
		if m.Content == manifest.Data {
			c.Data = append(c.Data, m.Files...)
		} else {
			c.Deletes = append(c.Deletes, m.Files...)
		}
	}
	return c, nil
}

// Manifests counts the head's.
func (c *Contents) Manifests() int { return len(c.manifests) }
