package merge

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/archive"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/platform/objstore"
)

// A Compaction counts what [Compact] changed.
type Compaction struct {
	// Removed files were replaced by Added ones, which hold Events. Repeats were dropped.
	Removed, Added, Events, Repeats int
}

func (c *Compaction) add(other Compaction) {
	c.Removed += other.Removed
	c.Added += other.Added
	c.Events += other.Events
	c.Repeats += other.Repeats
}

// CompactOptions choose the hours, and say whom to tell.
type CompactOptions struct {
	// The hours are those from the one that holds Since to the last that ends by Until.
	Since, Until time.Time
	// Merged is told of each hour that was changed.
	Merged func(hour time.Time, c Compaction)
	// Unreadable is told once of each of Hotpath's files that could not be read, and was left alone.
	Unreadable func(*rewrite.FileError)
}

type compactor struct {
	CompactOptions
	lease *rewrite.Lease
	// unreadable has keys.
	unreadable map[string]bool
}

// Compact merges the files of each hour, one hour after another. It drops an event that the hour,
// or the hour before, has already. Every event stays in the format that it is in.
func Compact(ctx context.Context, lease *rewrite.Lease, o CompactOptions) (total Compaction, err error) {
	c := &compactor{CompactOptions: o, lease: lease, unreadable: map[string]bool{}}
	for files, err := range lease.Hours(ctx, o.Since) {
		if err != nil {
			return total, err
		}
		hour := files[0].Hour
		if hour.Add(time.Hour).After(o.Until) {
			break
		}
		files = slices.DeleteFunc(files, func(f rewrite.File) bool { return !f.Own })
		if areMerged(files) || hour.Unix() < 0 {
			continue
		}
		done, err := c.compactHour(ctx, hour, files)
		total.add(done)
		if done.Removed > 0 {
			o.Merged(hour, done)
		}
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// areMerged reports whether one run of a command wrote all the files, which makes them few and free of repeats.
func areMerged(files []rewrite.File) bool {
	return !slices.ContainsFunc(files, func(f rewrite.File) bool { return f.Run == "" || f.Run != files[0].Run })
}

func (c *compactor) compactHour(ctx context.Context, hour time.Time, files []rewrite.File) (total Compaction, err error) {
	// The sink's own format goes first, and so keeps the events that are in several.
	formats := []archive.Format{c.lease.Format}
	for _, format := range archive.Formats {
		if format != c.lease.Format {
			formats = append(formats, format)
		}
	}
	for i, format := range formats {
		group := slices.DeleteFunc(slices.Clone(files), func(f rewrite.File) bool { return f.Format != format })
		if len(group) == 0 {
			continue
		}
		others, err := c.ownFiles(ctx, hour.Add(-time.Hour), formats)
		if err != nil {
			return total, err
		}
		preferred, err := c.ownFiles(ctx, hour, formats[:i])
		if err != nil {
			return total, err
		}
		done, err := c.mergeReadable(ctx, group, append(others, preferred...))
		total.add(done)
		if err != nil {
			return total, err
		}
	}
	return total, nil
}

// ownFiles lists an hour as it is now.
func (c *compactor) ownFiles(ctx context.Context, hour time.Time, formats []archive.Format) (files []rewrite.File, err error) {
	if len(formats) == 0 {
		return nil, nil
	}
	for file, err := range c.lease.InHour(ctx, hour) {
		if err != nil {
			return nil, err
		}
		if file.Own && slices.Contains(formats, file.Format) {
			files = append(files, file)
		}
	}
	return files, nil
}

// mergeReadable starts again without the files that turn out to be damaged. The events before the
// damage must neither be copied nor count as kept.
func (c *compactor) mergeReadable(ctx context.Context, files, others []rewrite.File) (Compaction, error) {
	isUnreadable := func(f rewrite.File) bool { return c.unreadable[f.Key] }
	for {
		files = slices.DeleteFunc(files, isUnreadable)
		others = slices.DeleteFunc(others, isUnreadable)
		m := New(BufferSize)
		failed, err := c.read(ctx, m, files, others)
		if err == nil && len(failed) == 0 {
			defer m.Close()
			return c.replace(ctx, m, files)
		}
		m.Close()
		if err != nil {
			return Compaction{}, err
		}
		for _, failure := range failed {
			c.unreadable[failure.Key] = true
			c.Unreadable(failure)
		}
	}
}

func (c *compactor) read(ctx context.Context, m *Merger, files, others []rewrite.File) ([]*rewrite.FileError, error) {
	failed, err := m.Exclude(ctx, c.lease.Archive, rewrite.These(others...))
	if err != nil {
		return nil, err
	}
	open := func(ctx context.Context, file rewrite.File) (objstore.File, error) {
		return c.lease.Store.Open(ctx, file.Key)
	}
	for file, opened := range objstore.OpenEach(ctx, slices.Values(files), open) {
		if opened.Err != nil {
			err = file.OpenError(opened.Err)
		} else {
			err = file.Read(ctx, opened.File, func(line event.Line) error { return m.Add(file.Hour, tagOfStored(line), line) })
		}
		if failure, ok := errors.AsType[*rewrite.FileError](err); ok {
			failed = append(failed, failure)
		} else if err != nil {
			return nil, err
		}
	}
	return failed, nil
}

func (c *compactor) replace(ctx context.Context, m *Merger, files []rewrite.File) (Compaction, error) {
	kept, repeats, err := m.Resolve(ctx)
	areFew := len(files) == 1 || areMerged(files)
	if err != nil || areFew && repeats == 0 {
		return Compaction{}, err
	}
	var change rewrite.Change
	for _, file := range files {
		change.Remove = append(change.Remove, file.Key)
	}
	written := 0
	err = m.Stage(ctx, c.lease, files[0].Format, func(file rewrite.Staged, events int) error {
		change.Add = append(change.Add, file)
		written += events
		return nil
	})
	if err != nil {
		return Compaction{}, err
	}
	if written != kept {
		return Compaction{}, fmt.Errorf("wrote %d of %d events for %s, and so changed nothing there", written, kept, archive.Partition(files[0].Hour))
	}
	if err := c.lease.Commit(ctx, change); err != nil {
		return Compaction{}, err
	}
	return Compaction{Removed: len(change.Remove), Added: len(change.Add), Events: kept, Repeats: repeats}, nil
}
