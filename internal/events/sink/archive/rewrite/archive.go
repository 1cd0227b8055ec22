// Package rewrite changes the files of an archive without ever losing an event, while servers go
// on adding theirs.
//
// A command takes the archive's one [Lease], stages new files in a folder of its own, and commits a
// [Change] by writing it into the lease. From then on the change is certain: the new files are moved
// into place, the manifest records the old ones, and those are deleted. If the command is killed,
// the next holder of the lease finishes a committed change and discards whatever else was staged.
//
// Safety does not rest on clocks. A holder that was given up for dead cannot commit, since its
// write to the lease is conditional.
//
// All of this is under the archive's .rewrite/ folder:
//
//	lease.json                  version 1: the holder, and a committed change that may be unfinished
//	staging/RUN/                one run's files, before they appear
//	manifests/dt=…/hour=….json  version 1: the names of nodes' files that were replaced
//	erased.list                 version 2, in gzip: the list of erased ids
package rewrite

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/platform/objstore"
	"hotpath/internal/platform/objstore/folder"
	"hotpath/internal/platform/objstore/s3"
)

// An Archive is the files of a folder or S3 sink. Reading it needs no lease.
type Archive struct {
	Store objstore.Store
	// Format is the one that the sink writes now. Older files may have another.
	Format archive.Format
	// Parallel is how many files Scan and Remove work on at once. By default it is one for each core,
	// and at least 8, since a bucket's files are mostly waited for.
	Parallel int
	// folder is "" for a bucket.
	folder string
}

// ErrNotAnArchive is Open's error for another kind of sink.
var ErrNotAnArchive = errors.New("only a folder or S3 sink has files to rewrite")

// Open returns a sink's archive. It touches no network.
func Open(ctx context.Context, sink *deliver.Config) (*Archive, error) {
	place, isArchive := archive.PlaceOf(sink.BackEnd, sink.URL)
	if !isArchive {
		return nil, ErrNotAnArchive
	}
	if place.Bucket == "" {
		return &Archive{Store: folder.NewStore(place.Folder), Format: place.Format, folder: place.Folder}, nil
	}
	bucket, err := s3.Open(ctx, sink.URL, place.AWS)
	if err != nil {
		return nil, err
	}
	return &Archive{Store: bucket.Store(), Format: place.Format}, nil
}

// Files is a sequence of files, which an error ends.
type Files = iter.Seq2[File, error]

// These is a sequence of files that are in hand.
func These(files ...File) Files {
	return func(yield func(File, error) bool) {
		for _, file := range files {
			if !yield(file, nil) {
				return
			}
		}
	}
}

// All lists every file that is not hidden, Hotpath's or not, in the order of their keys.
func (a *Archive) All(ctx context.Context) Files { return a.list(ctx, "", "") }

// InHour lists the folder of one hour.
func (a *Archive) InHour(ctx context.Context, hour time.Time) Files {
	return a.list(ctx, archive.Partition(hour), "")
}

func (a *Archive) list(ctx context.Context, dir, from string) Files {
	return func(yield func(File, error) bool) {
		for entry, err := range a.Store.List(ctx, dir, from) {
			if err != nil {
				yield(File{}, fmt.Errorf("cannot list the archive: %w", err))
				return
			}
			if !yield(FileOf(entry), nil) {
				return
			}
		}
	}
}

// Hours yields the files of each hour that has any, oldest first, from the hour that holds since.
func (a *Archive) Hours(ctx context.Context, since time.Time) iter.Seq2[[]File, error] {
	return func(yield func([]File, error) bool) {
		var files []File
		for file, err := range a.list(ctx, "", archive.Partition(since)) {
			if err != nil {
				yield(nil, err)
				return
			}
			if file.Hour.IsZero() {
				continue
			}
			if len(files) > 0 && !file.Hour.Equal(files[0].Hour) {
				if !yield(files, nil) {
					return
				}
				files = nil
			}
			files = append(files, file)
		}
		if len(files) > 0 {
			yield(files, nil)
		}
	}
}
