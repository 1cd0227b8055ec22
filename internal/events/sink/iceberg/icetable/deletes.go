package icetable

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/manifest"
)

// Deleted has the positions, in rising order, of the rows that another engine has deleted from a file.
// They are still in it.
type Deleted []int64

// Has reports whether the row is one.
func (d Deleted) Has(position int64) bool {
	_, found := slices.BinarySearch(d, position)
	return found
}

// positions has all that a snapshot's position delete files say, by data file.
type positions struct {
	once   sync.Once
	byPath map[string]Deleted
	err    error
}

func canApply(deletes *File) bool {
	return deletes.Content == manifest.PositionDeletes && deletes.IsParquet
}

func cannotApply(deletes *File) error {
	return fmt.Errorf("the table has a delete file that Hotpath cannot apply, since it takes only position deletes in Parquet: %s; "+
		"have another engine rewrite the data files, as Spark's rewrite_data_files does with remove-dangling-deletes", deletes.Path)
}

// CheckDeletes fails if there is any delete file that cannot be applied. One may hold a user's id by itself.
func (c *Contents) CheckDeletes() error {
	for _, deletes := range c.Deletes {
		if !canApply(deletes) {
			return cannotApply(deletes)
		}
	}
	return nil
}

// Deleted fails if a delete file that cannot be applied may bear on f. It is safe for concurrent use.
func (c *Contents) Deleted(ctx context.Context, f *File) (Deleted, error) {
	for _, deletes := range c.Deletes {
		isOfOtherDay := deletes.IsByDay && f.IsByDay && deletes.Day != f.Day
		if !canApply(deletes) && deletes.Sequence >= f.Sequence && !isOfOtherDay {
			return nil, cannotApply(deletes)
		}
	}
	c.positions.once.Do(func() { c.positions.byPath, c.positions.err = c.readPositions(ctx) })
	return c.positions.byPath[f.Path], c.positions.err
}

func (c *Contents) readPositions(ctx context.Context) (map[string]Deleted, error) {
	byPath := map[string]Deleted{}
	for _, deletes := range c.Deletes {
		if !canApply(deletes) {
			continue
		}
		content, err := c.open(ctx, deletes.Path)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", deletes.Path, err)
		}
		err = parquetfile.ReadPositions(content, content.Size(), func(path []byte, position int64) {
			byPath[string(path)] = append(byPath[string(path)], position)
		})
		_ = content.Close() // It was only read.
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", deletes.Path, err)
		}
	}
	for path, deleted := range byPath {
		slices.Sort(deleted)
		byPath[path] = slices.Compact(deleted)
	}
	return byPath, nil
}
