// Package maintain rewrites an Iceberg table for `hotpath erase`, `prune` and `compact`, while nodes
// and other engines go on committing to it.
//
// Each step is one commit, so a command that is killed leaves only files that no snapshot has. The lease
// keeps one command from copying rows that another is erasing.
package maintain

import (
	"cmp"
	"context"
	"errors"
	"io"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/objstore"
)

// underLease is for a table that exists.
func underLease(ctx context.Context, s *icetable.State, o rewrite.Options, work func() error) error {
	root, err := s.Root(ctx)
	if err != nil {
		return err
	}
	lease, err := (&rewrite.Archive{Store: root.Store()}).Acquire(ctx, o)
	if err != nil {
		return err
	}
	return cmp.Or(work(), lease.Release())
}

// maxStarts is how often work is begun that another engine then overtakes.
const maxStarts = 5

// onHead gives work the head's files, and does so again if another engine changes or deletes them meanwhile.
func onHead(ctx context.Context, t *icetable.Table, work func(*icetable.Contents) error) (err error) {
	for range maxStarts {
		var s *icetable.State
		if s, err = t.Load(ctx); err != nil {
			return err
		}
		var c *icetable.Contents
		if c, err = s.Contents(ctx); err == nil {
			err = work(c)
		}
		if !errors.Is(err, icetable.ErrOvertaken) && !errors.Is(err, objstore.ErrMissing) {
			break
		}
	}
	return err
}

// A swap takes files out of the head, and puts others in.
type swap struct {
	// replace is as for [icetable.Contents.Replace].
	replace     map[string]*manifest.File
	add         []*manifest.File
	keepsEvents bool
}

// commit takes the contents that the new files were made from.
func (w *swap) commit(ctx context.Context, t *icetable.Table, before *icetable.Contents) error {
	if len(w.replace) == 0 {
		return nil
	}
	return icetable.Update(ctx, t.LoadHistory, func(s *icetable.State) (*icetable.Change, error) {
		now, err := s.Contents(ctx)
		if err != nil {
			return nil, err
		}
		change, err := now.Replace(before, w.replace)
		if err == nil {
			change.Add, change.KeepsEvents = w.add, w.keepsEvents
		}
		return change, err
	})
}

// A source is a file with the choice of its rows that go into a new one.
type source struct {
	*icetable.File
	keep parquetfile.RowFunc[bool]
}

// writeFixed writes the rows of files that fit the fixed table to one new file.
func writeFixed(ctx context.Context, s *icetable.State, location string, sources ...source) (*manifest.File, error) {
	return s.Upload(ctx, location, func(out io.Writer) (parquetfile.Summary, error) {
		w := parquetfile.NewIcebergWriter(out)
		for _, from := range sources {
			err := s.Open(ctx, from.File, func(rows *parquetfile.IcebergFile) error {
				return rows.Read(nil, func(position int64, row *table.Row) error {
					if !from.keep(position, row) {
						return nil
					}
					return w.Write(row)
				})
			})
			if err != nil {
				return parquetfile.Summary{}, err
			}
		}
		footer, err := w.End()
		if err != nil {
			return parquetfile.Summary{}, err
		}
		end, err := footer.Encode(&s.IDs)
		if err == nil {
			_, err = out.Write(end)
		}
		return footer.Summary(), err
	})
}

// writeWide copies a file that does not fit the fixed table, with all of its columns.
func writeWide(ctx context.Context, s *icetable.State, location string, from source) (*manifest.File, error) {
	return s.Upload(ctx, location, func(out io.Writer) (summary parquetfile.Summary, err error) {
		err = s.Open(ctx, from.File, func(rows *parquetfile.IcebergFile) (err error) {
			summary, err = rows.Copy(out, from.keep)
			return err
		})
		return summary, err
	})
}
