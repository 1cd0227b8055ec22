package icetable

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/sync/errgroup"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/objstore"
)

// parallelFiles bounds the memory that reading takes.
const parallelFiles = 4

// EachFile works on several files at once, until one fails.
func EachFile(ctx context.Context, files []*File, work func(context.Context, *File) error) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelFiles)
	for _, f := range files {
		group.Go(func() error {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			return work(ctx, f)
		})
	}
	return group.Wait()
}

func (s *State) open(ctx context.Context, location string) (objstore.File, error) {
	root, key, err := s.table.storage.locate(ctx, location)
	if err != nil {
		return objstore.File{}, err
	}
	return root.Store().Open(ctx, key)
}

// Open lets use read a data file, with the rows that delete files hide.
func (s *State) Open(ctx context.Context, f *File, use func(*parquetfile.IcebergFile) error) (err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("%s: %w", f.Path, err)
		}
	}()
	if !f.IsParquet {
		return errors.New("it is not a plain Parquet file, and Hotpath reads no other kind")
	}
	content, err := s.open(ctx, f.Path)
	if err != nil {
		return err
	}
	defer content.Close()
	rows, err := parquetfile.OpenIceberg(cancellable{ctx, content}, content.Size(), &s.IDs)
	if err != nil {
		return err
	}
	return use(rows)
}

// cancellable ends the reading of a large file soon after its context.
type cancellable struct {
	ctx context.Context
	io.ReaderAt
}

func (c cancellable) ReadAt(p []byte, offset int64) (int, error) {
	if c.ctx.Err() != nil {
		return 0, c.ctx.Err()
	}
	return c.ReaderAt.ReadAt(p, offset)
}

// TagOf is equal for two copies of one event.
func TagOf(row *table.Row) merge.Tag {
	var line event.Line
	if !merge.Identifies(row[table.MessageID].Bytes) {
		line = row.AppendLine(nil)
	}
	return merge.TagOf(row[table.SourceName].Bytes, row[table.MessageID].Bytes, line)
}

var errNoID = errors.New("an event has no usable messageId")

// Tags returns those of the rows that are not deleted, in order.
func Tags(rows *parquetfile.IcebergFile, deleted Deleted) (tags []merge.Tag, err error) {
	read := func(columns []int) error {
		tags = tags[:0]
		return rows.Read(columns, func(position int64, row *table.Row) error {
			if columns != nil && !merge.Identifies(row[table.MessageID].Bytes) {
				return errNoID
			}
			if !deleted.Has(position) {
				tags = append(tags, TagOf(row))
			}
			return nil
		})
	}
	err = read([]int{table.SourceName, table.MessageID})
	if errors.Is(err, errNoID) { // Such an event is known by all of its columns.
		err = read(nil)
	}
	return tags, err
}

// Tags is the function of that name for one of the head's files.
func (c *Contents) Tags(ctx context.Context, f *File) (tags []merge.Tag, err error) {
	deleted, err := c.Deleted(ctx, f)
	if err != nil {
		return nil, err
	}
	err = c.Open(ctx, f, func(rows *parquetfile.IcebergFile) (err error) {
		tags, err = Tags(rows, deleted)
		return err
	})
	return tags, err
}

// Upload stores a data file of any size, and returns its entry without a partition.
func (s *State) Upload(ctx context.Context, location string, write func(io.Writer) (parquetfile.Summary, error)) (*manifest.File, error) {
	root, key, err := s.table.storage.locate(ctx, location)
	if err != nil {
		return nil, err
	}
	var summary parquetfile.Summary
	var size counter
	err = root.Store().Upload(ctx, key, func(w io.Writer) (err error) {
		buffered := bufio.NewWriterSize(io.MultiWriter(w, &size), 256<<10) // Pages are written one by one, and many are small.
		if summary, err = write(buffered); err != nil {
			return err
		}
		return buffered.Flush()
	})
	return manifest.Describe(location, int64(size), &summary, &s.IDs), err
}

type counter int64

func (c *counter) Write(p []byte) (int, error) {
	*c += counter(len(p))
	return len(p), nil
}
