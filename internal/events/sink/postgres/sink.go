// Package postgres is the sink that loads Segment's warehouse tables, as package warehouse lays them out.
//
// A batch is cut into groups. For each, the catalog is read (catalog.go) and what it lacks is made
// (migrate.go). Then one transaction writes the rows (load.go), while the next group is planned.
package postgres

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
	"hotpath/internal/events/sink/warehouse"
)

// A batch has several groups, so that planning and writing can overlap. Each COPY has a cost of its own,
// which speaks for large groups. Their limit in events bounds the NULLs in the rows of a wide table.
const (
	maxBatchSize   = 36 << 20
	maxGroupSize   = 6 << 20
	maxGroupEvents = 10_000
)

// A Sink writes to one database.
type Sink struct {
	config  Config
	db      database
	planner warehouse.Planner
	log     *slog.Logger
	warned  map[string]bool

	extraValues prometheus.Counter

	pending []*group
	// expectRepeats says that the last rows had some that were there already, as in a replay.
	expectRepeats bool
}

// A group is events of one source that are tried in one transaction.
type group struct {
	source string
	lines  []string
	size   int
}

// New makes a sink, which connects when it is first used.
func New(c Config, o deliver.OpenOptions) *Sink {
	s := &Sink{
		config:      c,
		db:          database{url: o.URL, tls: c.TLS, timeout: c.Wait.Timeout},
		log:         o.Log,
		warned:      map[string]bool{},
		extraValues: o.Counter("hotpath_sink_extra_values_total", "Values kept in the _extra or extra column."),
	}
	tables := catalog{&s.db, c, o.Counter("hotpath_sink_columns_added_total", "Columns added to Postgres tables.")}
	s.planner = warehouse.Planner{Dialect: dialect, Catalog: tables, MaxColumns: c.MaxColumns, MaxTables: c.MaxTables, Warn: s.warnOnce}
	return s
}

// Policy implements deliver.Sink. A repeat is known by its id, so batches need not be exact.
func (s *Sink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: maxBatchSize, Linger: 500 * time.Millisecond}
}

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	g := s.groupFor(r.Source(), len(r.Line))
	g.lines = append(g.lines, string(r.Line))
	g.size += len(r.Line)
}

// groupFor returns the source's last group, or a new one if that has no room.
func (s *Sink) groupFor(source string, size int) *group {
	for _, g := range slices.Backward(s.pending) {
		if g.source != source {
			continue
		}
		if g.size+size <= maxGroupSize && len(g.lines) < maxGroupEvents {
			return g
		}
		break
	}
	g := &group{source: source}
	s.pending = append(s.pending, g)
	return g
}

// Flush implements deliver.Sink. Postgres does not say which row it refused, so a group that has such
// a row is halved until that row is alone.
func (s *Sink) Flush(ctx context.Context, _ deliver.Batch) error {
	for {
		err := s.writePending(ctx)
		if err == nil {
			return nil
		}
		lines := s.pending[0].lines
		_, refused := errors.AsType[*warehouse.RowError](err)
		// A transaction that locks thousands of tables can outgrow the server's table of locks.
		tooMany := codeOf(err) == outOfMemory
		switch {
		case refused && len(lines) == 1:
			s.removeFirst()
			return &deliver.Refused{Line: event.Line(lines[0]), Reason: err.Error()}
		case (refused || tooMany) && len(lines) > 1:
			s.halveFirst()
		default:
			return err
		}
	}
}

// writePending writes and removes groups until one fails.
func (s *Sink) writePending(ctx context.Context) (err error) {
	known := map[string]warehouse.KnownTables{} // by source
	var next *warehouse.Plan
	for len(s.pending) > 0 {
		g, current := s.pending[0], next
		if known[g.source] == nil {
			known[g.source] = warehouse.KnownTables{}
		}
		if current == nil {
			current, err = s.prepare(ctx, g, known[g.source])
			if err != nil {
				return err
			}
		}

		var planning sync.WaitGroup
		if len(s.pending) > 1 {
			following := s.pending[1]
			planning.Go(func() { next = s.planner.PlanAhead(following.lines, known[following.source]) })
		}
		err = s.write(ctx, current)
		planning.Wait()
		if err != nil {
			return err
		}
		s.removeFirst()
	}
	return nil
}

// prepare connects, makes the tables and columns that a group needs, and returns its plan.
func (s *Sink) prepare(ctx context.Context, g *group, known warehouse.KnownTables) (*warehouse.Plan, error) {
	schema, err := s.config.schemaOf(g.source)
	if err != nil {
		return nil, &warehouse.RowError{Err: err}
	}
	if err := s.db.connect(ctx); err != nil {
		return nil, err
	}
	return s.planner.Prepare(ctx, schema, g.lines, known)
}

func (s *Sink) removeFirst() { s.pending = slices.Delete(s.pending, 0, 1) }

func (s *Sink) halveFirst() {
	first := s.pending[0]
	half := len(first.lines) / 2
	front := &group{source: first.source, lines: first.lines[:half]}
	first.lines = first.lines[half:]
	s.pending = slices.Insert(s.pending, 0, front)
}

// warnOnce logs something about a table or schema that exists, which bounds how much is remembered.
func (s *Sink) warnOnce(text, name string, args ...any) {
	if !s.warned[text+name] {
		s.warned[text+name] = true
		s.log.With("name", name).Warn(text, args...)
	}
}

// Close implements deliver.Sink.
func (s *Sink) Close() {
	s.pending = nil
	s.db.close()
}
