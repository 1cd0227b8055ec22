// Package postgres is the sink that loads Segment's warehouse tables, as package warehouse lays them out.
//
// A request is cut into groups, one for each source. For each, the catalog is read (catalog.go) and what it
// lacks is made (migrate.go). Then one transaction writes the rows (load.go).
//
// A backlog goes in several lanes, so that one plans or merges profiles while another keeps the server busy.
// To the database they are so many nodes: all take their locks in one order, and none waits for another in
// this process while it is in a transaction. So they cannot deadlock.
package postgres

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/health"
)

const (
	// The lanes pause while the next batch is read, so a batch is many requests.
	maxBatchSize = 36 << 20
	// Each COPY has a cost of its own, which speaks for large requests. Their limit in events bounds the
	// NULLs in the rows of a wide table.
	maxRequestSize   = 4 << 20
	maxRequestEvents = 7000
	lanes            = 3
)

// A Sink writes to one database.
type Sink struct {
	config Config
	extra  sink.ExtraValues
	log    *slog.Logger
	warned sync.Map
	// db is the first lane's, and that of the commands.
	db          database
	connections connections

	// planning guards the planner, and its catalog, which uses the connection of the lane that plans.
	planning sync.Mutex
	planner  warehouse.Planner
	catalog  catalog
	// loads is shared by the lanes that write rows. A change of a table takes it alone, so that it does
	// not spend its short wait for the table's lock on them.
	loads sync.RWMutex

	// expectRepeats says that the last rows had some that were there already, as in a replay.
	expectRepeats atomic.Bool
	duplicates    atomic.Int64
}

// New makes a sink, which connects when it is first used.
func New(c Config, o sink.OpenOptions) *Sink {
	unconnected := database{url: o.URL, tls: c.TLS, timeout: c.Wait.Timeout}
	s := &Sink{config: c, db: unconnected, log: o.Log, extra: sink.NewExtraValues(o)}
	for range lanes - 1 {
		s.connections.put(new(unconnected))
	}
	s.connections.put(&s.db)
	s.catalog = catalog{config: c, loads: &s.loads, columnsAdded: warehouse.ColumnsAdded(o)}
	s.planner = c.Layout.NewPlanner(dialect, &s.catalog, o)
	return s
}

// Policy implements sink.Sink. A repeat is known by its id, so batches need not be exact.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{
		MaxBytes: maxBatchSize, Linger: 500 * time.Millisecond,
		RequestBytes: maxRequestSize, RequestEvents: maxRequestEvents, Lanes: lanes,
	}
}

// Send implements sink.Sink. Postgres does not say which row it refused, so all of a group are suspects.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	db := s.connections.take()
	defer s.connections.put(db)
	groups := groupsOf(r.Records)
	for i, g := range groups {
		p, err := s.prepare(ctx, db, g)
		if err == nil {
			err = s.write(ctx, load{plan: p, db: db, events: len(g.places), listVersion: r.ListVersion})
		}
		if err != nil {
			return &sink.Failure{Cause: causeOf(err), Err: err, Suspects: g.places, Unsent: placesOf(groups[i:])}
		}
	}
	return nil
}

// prepare connects, makes the tables and columns that a group needs, and returns its plan.
func (s *Sink) prepare(ctx context.Context, db *database, g *group) (*warehouse.Plan, error) {
	schema, err := s.config.schemaOf(g.source)
	if err != nil {
		return nil, &warehouse.RowError{Err: err}
	}
	if err := db.connect(ctx); err != nil {
		return nil, err
	}
	s.planning.Lock()
	defer s.planning.Unlock()
	s.catalog.database = db
	return s.planner.Prepare(ctx, schema, g.lines)
}

// warnOnce logs something about a table or schema that exists, which bounds how much is remembered.
func (s *Sink) warnOnce(text, name string, args ...any) {
	if _, warned := s.warned.LoadOrStore(text+name, true); !warned {
		s.log.With("name", name).Warn(text, args...)
	}
}

// Duplicates implements sink.Deduplicator.
func (s *Sink) Duplicates() int { return int(s.duplicates.Load()) }

// Assess implements sink.Assessor.
func (s *Sink) Assess(a *health.Assessment) {
	s.extra.Assess(a)
	s.planner.Findings.Assess(a)
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.connections.close() }
