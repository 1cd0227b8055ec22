// Package postgres is the sink that loads Segment's warehouse tables, as package warehouse lays them out.
//
// A batch is cut into groups. For each, the catalog is read (catalog.go) and what it lacks is made
// (migrate.go). Then one transaction writes the rows (load.go), while the next group is planned.
package postgres

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/health"
)

// maxBatchSize is several groups, so that planning and writing can overlap.
const maxBatchSize = 36 << 20

// A Sink writes to one database.
type Sink struct {
	config  Config
	extra   sink.ExtraValues
	db      database
	planner warehouse.Planner
	log     *slog.Logger
	warned  map[string]bool

	// expectRepeats says that the last rows had some that were there already, as in a replay.
	expectRepeats bool
	duplicates    int
	// listVersion is the request's.
	listVersion string
}

// New makes a sink, which connects when it is first used.
func New(c Config, o sink.OpenOptions) *Sink {
	s := &Sink{
		config: c,
		db:     database{url: o.URL, tls: c.TLS, timeout: c.Wait.Timeout},
		log:    o.Log,
		warned: map[string]bool{},
		extra:  sink.NewExtraValues(o),
	}
	tables := catalog{&s.db, c, o.Counter("hotpath_sink_columns_added_total", "Columns added to a warehouse's tables.")}
	s.planner = c.Layout.NewPlanner(dialect, tables, o)
	return s
}

// Policy implements sink.Sink. A repeat is known by its id, so batches need not be exact.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: maxBatchSize, Linger: 500 * time.Millisecond}
}

// Send implements sink.Sink. Postgres does not say which row it refused, so all of a group are suspects.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	s.listVersion = r.ListVersion
	groups := groupsOf(r.Records)
	written, err := s.writeGroups(ctx, groups)
	if err == nil {
		return nil
	}
	failure := &sink.Failure{Cause: causeOf(err), Err: err, Suspects: groups[written].places}
	for _, g := range groups[written:] {
		failure.Unsent = append(failure.Unsent, g.places...)
	}
	slices.Sort(failure.Unsent)
	return failure
}

// writeGroups returns how many it has written before one failed.
func (s *Sink) writeGroups(ctx context.Context, groups []*group) (written int, err error) {
	known := knownBySource{}
	var next *warehouse.Plan
	for i, g := range groups {
		current := next
		if current == nil {
			current, err = s.prepare(ctx, g, known.of(g.source))
			if err != nil {
				return i, err
			}
		}

		var planning sync.WaitGroup
		if i+1 < len(groups) {
			following := groups[i+1]
			planning.Go(func() { next = s.planner.PlanAhead(following.lines(), known[following.source]) })
		}
		err = s.write(ctx, current, len(g.places))
		planning.Wait()
		if err != nil {
			return i, err
		}
	}
	return len(groups), nil
}

// knownBySource is what a request has read of the catalog.
type knownBySource map[string]warehouse.KnownTables

// of returns a source's tables, for more to be read into. It starts afresh once it takes some megabytes.
func (k knownBySource) of(source string) warehouse.KnownTables {
	const maxNames = 50_000
	names := 0
	for _, tables := range k {
		names += tables.Size()
	}
	if names > maxNames {
		clear(k)
	}
	if k[source] == nil {
		k[source] = warehouse.KnownTables{}
	}
	return k[source]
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
	return s.planner.Prepare(ctx, schema, g.lines(), known)
}

// warnOnce logs something about a table or schema that exists, which bounds how much is remembered.
func (s *Sink) warnOnce(text, name string, args ...any) {
	if !s.warned[text+name] {
		s.warned[text+name] = true
		s.log.With("name", name).Warn(text, args...)
	}
}

// Duplicates implements sink.Deduplicator.
func (s *Sink) Duplicates() int { return s.duplicates }

// Assess implements sink.Assessor.
func (s *Sink) Assess(a *health.Assessment) {
	s.extra.Assess(a)
	s.planner.Findings.Assess(a)
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.db.close() }
