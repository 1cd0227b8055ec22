package maintain

import (
	"context"
	"slices"
	"sync"

	"hotpath/internal/events/sink/archive/parquetfile"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
)

// copiesPerCommit spreads the cost of a commit, and bounds what a kill or a conflict can undo.
const copiesPerCommit = 64

// A selector says which rows are to go. It is safe for concurrent use.
type selector interface {
	// judge goes by a file's statistics alone.
	judge(f *icetable.File) verdict
	// columns are those that selects reads.
	columns() []int
	selects(row *table.Row) bool
}

// A verdict says how many of a file's rows are selected.
type verdict int

const (
	some verdict = iota
	none
	all
)

// A removal takes the selected rows out of the head.
type removal struct {
	selector
	table  *icetable.Table
	dryRun bool

	mu sync.Mutex
	// clean has the files that are known to have no selected row, even among those that delete files hide.
	clean map[string]bool
	// rows and files count what is committed, or in a dry run what would be.
	rows  int64
	files int
}

func newRemoval(t *icetable.Table, s selector, dryRun bool) *removal {
	return &removal{selector: s, table: t, dryRun: dryRun, clean: map[string]bool{}}
}

// A finding is what a file has.
type finding struct {
	source
	// selected and kept count the rows that queries see.
	selected, kept int64
	fits           bool
}

// run goes on until a look at the head finds nothing, since another engine may have copied rows meanwhile.
func (r *removal) run(ctx context.Context, check func(*icetable.Contents) error) error {
	for range maxStarts {
		before := r.files
		err := onHead(ctx, r.table, func(c *icetable.Contents) error {
			if err := check(c); err != nil {
				return err
			}
			return r.pass(ctx, c)
		})
		if err != nil || r.dryRun || r.files == before {
			return err
		}
	}
	return nil // What is left has come since, from a node that has such events to send.
}

func (r *removal) pass(ctx context.Context, c *icetable.Contents) error {
	var toDrop, toCopy []*finding
	unknown := slices.DeleteFunc(slices.Clone(c.Data), func(f *icetable.File) bool { return r.clean[f.Path] || r.judge(f) == none })
	err := icetable.EachFile(ctx, unknown, func(ctx context.Context, f *icetable.File) error {
		found, err := r.search(ctx, c, f)
		r.mu.Lock()
		defer r.mu.Unlock()
		switch {
		case err != nil:
		case found == nil:
			r.clean[f.Path] = true
		case found.kept == 0:
			toDrop = append(toDrop, found)
		default:
			toCopy = append(toCopy, found)
		}
		return err
	})
	if err != nil {
		return err
	}
	for _, batch := range slices.AppendSeq([][]*finding{toDrop}, slices.Chunk(toCopy, copiesPerCommit)) {
		if err := r.remove(ctx, c, batch); err != nil {
			return err
		}
	}
	return nil
}

// search returns nil for a file that is clean.
func (r *removal) search(ctx context.Context, c *icetable.Contents, f *icetable.File) (*finding, error) {
	deleted, deletesErr := c.Deleted(ctx, f)
	found := &finding{source: source{f, func(position int64, row *table.Row) bool { return !r.selects(row) && !deleted.Has(position) }}}
	if r.judge(f) == all {
		found.selected = f.Rows - int64(len(deleted))
		return found, deletesErr
	}
	isClean := true
	err := c.Open(ctx, f, func(rows *parquetfile.IcebergFile) error {
		err := rows.Read(r.columns(), func(position int64, row *table.Row) error {
			isSelected := r.selects(row)
			isClean = isClean && !isSelected
			switch {
			case deleted.Has(position):
			case isSelected:
				found.selected++
			default:
				found.kept++
			}
			return nil
		})
		if err == nil && !isClean && !r.dryRun {
			found.fits, err = rows.Fits()
		}
		return err
	})
	if err != nil || isClean {
		return nil, err
	}
	return found, deletesErr
}

func (r *removal) remove(ctx context.Context, c *icetable.Contents, findings []*finding) error {
	if !r.dryRun {
		w := swap{replace: map[string]*manifest.File{}}
		for _, found := range findings {
			successor, err := found.copy(ctx, c.State)
			if err != nil {
				return err
			}
			if w.replace[found.Path] = successor; successor != nil {
				r.clean[successor.Path] = true
			}
		}
		if err := w.commit(ctx, r.table, c); err != nil {
			return err
		}
	}
	for _, found := range findings {
		r.rows += found.selected
		r.files++
	}
	return nil
}

// copy returns nil if no row is kept.
func (f *finding) copy(ctx context.Context, s *icetable.State) (*manifest.File, error) {
	if f.kept == 0 {
		return nil, nil
	}
	location := s.NewDataPath(f.Day, icetable.Copy)
	if f.fits {
		return writeFixed(ctx, s, location, f.source)
	}
	return writeWide(ctx, s, location, f.source)
}
