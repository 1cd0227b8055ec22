// Package iceberg is the sink that appends the fixed table to Apache Iceberg, through a REST catalog.
//
// A batch is one commit, which also stores the batch's name in a property of the table. A writer
// loads the table, looks at that property and at the list of erased ids, and commits only if the head is
// still the one that it loaded. So no batch is added twice, and none is added after an erasure that it
// did not know of, which moves the head. Neither rests on a clock.
package iceberg

import (
	"cmp"
	"context"
	"errors"
	"os"
	"sync/atomic"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/archive/rewrite"
	"hotpath/internal/events/sink/iceberg/icetable"
	"hotpath/internal/events/sink/iceberg/manifest"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/health"
)

const (
	// maxHeld is the memory at which a batch ends before its roll_size. Ordinary events shrink far more.
	maxHeld = 24 << 20
	// mergeFrom is how many small manifests make a commit merge them, as other engines do.
	mergeFrom = 100
	// manySnapshots is about what three nodes commit in six days.
	manySnapshots = 5000
)

// A Sink writes to one table.
type Sink struct {
	sink.ExtraValues
	config  *Config
	options sink.OpenOptions
	table   *icetable.Table
	lease   rewrite.Options
	// snapshots counts the table's, as of the last batch.
	snapshots atomic.Int64

	splitter table.Splitter
	encoder  *encoder
	// backfill is nil unless the events may be in the table already. It then has them until Send.
	backfill *backfill

	// files is the batch once it is encoded, and upload what is stored of it.
	files  []dayFile
	upload *upload
	// isRetry says that a commit of the batch has been begun.
	isRetry bool
}

var _ interface {
	sink.Gatherer
	sink.Holder
	sink.Deduplicator
	sink.Eraser
	sink.Pruner
	rewrite.Leaser
} = (*Sink)(nil)

// Open implements sink.BackEnd.
func (c *Config) Open(ctx context.Context, o sink.OpenOptions) (sink.Sink, error) {
	t, err := c.OpenTable(ctx, o.URL)
	if err != nil {
		return nil, err
	}
	s := &Sink{ExtraValues: sink.NewExtraValues(o), config: c, options: o, table: t, encoder: newEncoder()}
	s.lease = rewrite.Options{Command: "erase", Wait: rewrite.DefaultWait}
	if o.Backfill {
		s.backfill = newBackfill()
	}
	return s, nil
}

// Policy implements sink.Sink.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: int(s.config.RollSize), Linger: s.config.RollAge, Exact: true}
}

// Add implements sink.Gatherer.
func (s *Sink) Add(r sink.Record) {
	row, extraValues := s.splitter.Split(r.Line)
	s.CountExtra(extraValues)
	if s.backfill != nil {
		s.backfill.add(row, r.Line)
	} else {
		s.encoder.add(row, r.Line)
	}
}

// IsFull implements sink.Holder.
func (s *Sink) IsFull() bool {
	return s.encoder.held() >= maxHeld || s.backfill != nil && s.backfill.size >= maxHeld
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	err := icetable.Update(ctx, s.table.LoadOrCreate, func(state *icetable.State) (*icetable.Change, error) {
		s.snapshots.Store(int64(len(state.SnapshotLog)))
		change, err := s.plan(ctx, state, r)
		if change != nil && !s.isRetry { // Merging must not keep a batch out, by failing or by being slow.
			change.MergeFrom, s.isRetry = mergeFrom, true
		}
		return change, err
	})
	if err == nil || errors.Is(err, sink.ErrListChanged) {
		s.upload.discard(ctx)
		s.upload = nil
	}
	if err == nil {
		s.files, s.isRetry = nil, false
		if s.backfill != nil {
			s.backfill.endBatch()
		}
	}
	return err
}

// plan returns nil if the table has all of the batch.
func (s *Sink) plan(ctx context.Context, state *icetable.State, r sink.Request) (change *icetable.Change, err error) {
	change = new(icetable.Change)
	if s.backfill != nil {
		err = s.encodeAbsent(ctx, state)
	} else {
		if s.files == nil {
			if s.files, err = s.encoder.finish(); err != nil {
				return nil, err
			}
		}
		if state.HasBatch(r.Batch.Name) {
			return nil, nil
		}
		host, _ := os.Hostname() // It only informs.
		writer := icetable.Writer{Batch: r.Batch.Name, Host: host, At: time.Now().UTC().Truncate(time.Second)}
		change.Properties, err = writer.Properties(s.options.ID)
	}
	// The encoder's failure outlasts the attempt that met it, whose files are not whole.
	if err = cmp.Or(err, s.encoder.err); err != nil || len(s.files) == 0 {
		return nil, err
	}

	if !s.upload.isGoodFor(state) {
		s.upload.discard(ctx)
		s.upload = &upload{state: state, at: time.Now(), entries: make([]*manifest.File, len(s.files))}
	}
	if err := s.upload.complete(ctx, s.files); err != nil {
		return nil, err
	}
	// This comes after the upload, so that a file with an erased user is either seen by the erasure or deleted by Send.
	if err := confirmList(ctx, state, r.ListVersion); err != nil {
		return nil, err
	}
	change.Add, s.upload.isOffered = s.upload.entries, true
	return change, nil
}

// encodeAbsent makes the files of a backfill's events that the table lacks, unless they are the same as before.
func (s *Sink) encodeAbsent(ctx context.Context, state *icetable.State) error {
	absent, hasChanged, err := s.backfill.absent(ctx, state)
	if err != nil || !hasChanged {
		return err
	}
	for _, line := range absent {
		row, _ := s.splitter.Split(line)
		s.encoder.add(row, line)
	}
	s.upload.discard(ctx)
	s.upload = nil
	s.files, err = s.encoder.finish()
	return err
}

// Duplicates implements sink.Deduplicator. Only a backfill looks for them.
func (s *Sink) Duplicates() int {
	if s.backfill == nil {
		return 0
	}
	return s.backfill.duplicates
}

// Assess implements sink.Assessor.
func (s *Sink) Assess(a *health.Assessment) {
	s.ExtraValues.Assess(a)
	if n := s.snapshots.Load(); n > manySnapshots {
		a.Note("ManySnapshots", s.options.Name, "The table of the sink “%s” has %s, which slows its commits and queries. Run `hotpath compact` daily.", s.options.Name, health.Count(n, "snapshot"))
	}
}

// Check implements sink.Sink. It makes a table that is absent, since only then does the catalog say
// where the files go.
func (s *Sink) Check(ctx context.Context) error {
	state, err := s.table.LoadOrCreate(ctx)
	if err != nil {
		return err
	}
	return state.Check(ctx)
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.table.Close() }
