package iceberg

import (
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
)

const (
	// uploadLife is far less than the age at which any engine takes a file for an orphan.
	uploadLife      = time.Hour
	parallelUploads = 8
)

// An upload is a batch's files in the table's folder, which wait for their commit.
type upload struct {
	// state is the table as it was before they were written, which began at the time.
	state *icetable.State
	at    time.Time
	// entries is nil for a file that is not stored yet.
	entries []*manifest.File
	// isOffered says that a commit has named them. It may yet be made, whatever the answer was.
	isOffered bool
}

// isGoodFor reports whether the files are sure to be there still, and fit the table.
func (u *upload) isGoodFor(s *icetable.State) bool {
	return u != nil && u.state.Epoch() == s.Epoch() && u.state.IDs == s.IDs && time.Since(u.at) < uploadLife
}

// complete stores the files that an earlier attempt has not.
func (u *upload) complete(ctx context.Context, files []dayFile) error {
	var puts errgroup.Group
	puts.SetLimit(parallelUploads)
	for i, file := range files {
		if u.entries[i] == nil {
			puts.Go(func() (err error) {
				u.entries[i], err = u.put(ctx, file)
				return err
			})
		}
	}
	return puts.Wait()
}

func (u *upload) put(ctx context.Context, file dayFile) (*manifest.File, error) {
	footer, err := file.footer.Encode(&u.state.IDs)
	if err != nil {
		return nil, err
	}
	location, data := u.state.NewDataPath(max(file.day, 0), icetable.Batch), slices.Concat(file.body, footer)
	if err := u.state.Put(ctx, location, data); err != nil {
		return nil, err
	}
	entry := manifest.Describe(location, int64(len(data)), new(file.footer.Summary()), &u.state.IDs)
	if file.day != undated {
		entry.SetDay(file.day)
	}
	return entry, nil
}

// discard deletes the files if no commit can have them. Otherwise that is left to erase and compact.
func (u *upload) discard(ctx context.Context) {
	if u == nil || u.isOffered {
		return
	}
	var locations []string
	for _, entry := range u.entries {
		if entry != nil {
			locations = append(locations, entry.Path)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	_ = u.state.Delete(ctx, locations...) // What is left is an orphan.
}
