package maintain

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/sink/archive/merge"
	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
)

// targetSize is the most that files are merged into. One of under half that size is small.
const targetSize = 128 << 20

func isSmall(f *icetable.File) bool { return f.Size < targetSize/2 }

// A dayMerger merges the files of one day.
type dayMerger struct {
	*icetable.Contents
	day manifest.Day
	// isNextSettled says that the next day will not be merged after this one.
	isNextSettled bool
	repeats       *merge.Repeats
}

// An input is one of the day's files.
type input struct {
	*icetable.File
	deleted icetable.Deleted
	fits    bool
	// The rows that are not deleted are numbered from first. Some of them are repeats.
	first         uint64
	rows, repeats int
}

func (m *dayMerger) merge(ctx context.Context, t *icetable.Table) (done merge.Compaction, err error) {
	m.repeats = merge.NewRepeats()
	defer m.repeats.Close()
	inputs, err := m.survey(ctx)
	if err != nil {
		return done, err
	}
	w := swap{replace: map[string]*manifest.File{}}
	for _, group := range groupsOf(inputs) {
		kept := 0
		for _, in := range group {
			w.replace[in.Path] = nil
			kept += in.rows - in.repeats
			done.Repeats += in.repeats
		}
		if kept == 0 {
			continue
		}
		merged, err := m.write(ctx, group)
		if err != nil {
			return done, err
		}
		merged.SetDay(m.day)
		w.add = append(w.add, merged)
		done.Events += kept
	}
	done.Removed, done.Added, w.keepsEvents = len(w.replace), len(w.add), done.Repeats == 0
	return done, w.commit(ctx, t, m.Contents)
}

// survey reads the day's files, and finds their repeats.
func (m *dayMerger) survey(ctx context.Context) (inputs []*input, err error) {
	for _, f := range m.Data {
		if f.IsByDay && f.Day == m.day {
			inputs = append(inputs, &input{File: f})
		} else if m.isNeighbour(f) {
			if err := m.exclude(ctx, f); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(inputs, func(a, b *input) int {
		return cmp.Or(a.First.Compare(b.First), cmp.Compare(a.Sequence, b.Sequence), strings.Compare(a.Path, b.Path))
	})
	var next uint64
	for _, in := range inputs {
		if err := m.read(ctx, in); err != nil {
			return nil, err
		}
		in.first, next = next, next+uint64(in.rows)
	}
	if err := m.repeats.Resolve(ctx); err != nil {
		return nil, err
	}
	for _, in := range inputs {
		for i := range uint64(in.rows) {
			if m.repeats.Has(in.first + i) {
				in.repeats++
			}
		}
	}
	return inputs, nil
}

// isNeighbour is for a file of another day, since two nodes may get an event on either side of midnight.
// Of two days that are both merged, the first keeps it.
func (m *dayMerger) isNeighbour(f *icetable.File) bool {
	start, end := m.day.Start(), (m.day + 1).Start()
	return f.IsByDay && f.IsParquet && (f.Day == m.day-1 && f.MayHave(start.Add(-time.Hour), start) ||
		f.Day == m.day+1 && m.isNextSettled && f.MayHave(end, end.Add(time.Hour)))
}

func (m *dayMerger) exclude(ctx context.Context, f *icetable.File) error {
	tags, err := m.Tags(ctx, f)
	for _, tag := range tags {
		err = cmp.Or(err, m.repeats.Exclude(tag))
	}
	return err
}

func (m *dayMerger) read(ctx context.Context, in *input) (err error) {
	if in.deleted, err = m.Deleted(ctx, in.File); err != nil {
		return err
	}
	return m.Open(ctx, in.File, func(rows *parquetfile.IcebergFile) (err error) {
		if in.fits, err = rows.Fits(); err != nil {
			return err
		}
		tags, err := icetable.Tags(rows, in.deleted)
		in.rows = len(tags)
		for _, tag := range tags {
			err = cmp.Or(err, m.repeats.Add(tag))
		}
		return err
	})
}

// groupsOf returns the inputs of each new file. One that does not fit the fixed table is never merged with another.
func groupsOf(inputs []*input) (groups [][]*input) {
	var open []*input
	var size int64
	for _, in := range inputs {
		switch {
		case in.fits && isSmall(in.File):
			if size+in.Size > targetSize {
				groups, open, size = append(groups, open), nil, 0
			}
			open, size = append(open, in), size+in.Size
		case in.repeats > 0 || len(in.deleted) > 0:
			groups = append(groups, []*input{in})
		}
	}
	isSettled := len(open) == 1 && icetable.KindOf(open[0].Path) == icetable.Merged && open[0].repeats+len(open[0].deleted) == 0
	if len(open) > 0 && !isSettled {
		groups = append(groups, open)
	}
	return groups
}

func (m *dayMerger) write(ctx context.Context, group []*input) (*manifest.File, error) {
	sources := make([]source, len(group))
	for i, in := range group {
		next := in.first
		sources[i] = source{in.File, func(position int64, _ *table.Row) bool {
			if in.deleted.Has(position) {
				return false
			}
			next++
			return !m.repeats.Has(next - 1)
		}}
	}
	location := m.NewDataPath(m.day, icetable.Merged)
	if group[0].fits {
		return writeFixed(ctx, m.State, location, sources...)
	}
	return writeWide(ctx, m.State, location, sources[0])
}
