// Package bigquery is the sink that loads Segment's tables into BigQuery, as package warehouse lays them out.
//
// A batch is gathered compressed (pile.go). For each source its events are planned into rows, the tables
// are brought up to date (dataset.go), and each table gets one load job (load.go), whose id comes from the
// batch's name. Then the profiles are merged (profiles.go). Jobs are rationed (quota.go).
package bigquery

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/sink/bigquery/rest"
	"hotpath/internal/events/sink/warehouse"
	"hotpath/internal/platform/health"
)

const (
	// A batch ends at maxBatchSize of lines, or once they take maxHeld compressed. With its rows it then
	// takes about three times that, since each track is in two tables.
	maxBatchSize, maxHeld = 512 << 20, 16 << 20

	// quotaPause is what Google asks for after a quota error. A job that fails counts against the quota,
	// so failedJobPause follows any other.
	quotaPause, failedJobPause = 10 * time.Minute, time.Minute
)

// A Sink writes to one project.
type Sink struct {
	config   Config
	name     string
	backfill bool
	client   *rest.Client
	planner  warehouse.Planner
	log      *slog.Logger

	quota       *quota
	warnOfQuota sync.Once

	extra              sink.ExtraValues
	columnsAdded, jobs prometheus.Counter
	duplicates         int

	batch *batch
}

// A batch is the events in hand, and what has been done with them.
type batch struct {
	store store
	// events has them by source.
	events map[string]*sourceEvents
	// salt is in the ids of a backfill's jobs. Its events may be loaded again under the same name, after
	// they were pruned, and BigQuery remembers a job for months.
	salt string

	mu sync.Mutex
	// loaded has each load that is done, by its key.
	loaded map[string]tally
}

// sourceEvents keeps apart those that are read again for their profiles.
type sourceEvents struct{ profiled, others *pile }

// A tally counts the values that a load has put in _extra, and the events that it has left out as repeats.
type tally struct{ extras, duplicates int }

func newBatch() *batch {
	return &batch{events: map[string]*sourceEvents{}, salt: rand.Text(), loaded: map[string]tally{}}
}

// New makes a sink, which logs in when it is first used.
func New(c Config, o sink.OpenOptions) *Sink {
	return &Sink{
		config: c, name: o.Name, log: o.Log, backfill: o.Backfill, client: c.newClient(o.URL), batch: newBatch(),
		planner:      c.Layout.NewPlanner(dialect, nil, o),
		quota:        newQuota(c.MaxDailyLoads, c.quotaFile(o.Name)),
		extra:        sink.NewExtraValues(o),
		columnsAdded: warehouse.ColumnsAdded(o),
		jobs:         o.Counter("hotpath_sink_load_jobs_total", "Load jobs begun in BigQuery, which count against its daily quotas."),
	}
}

// Policy implements sink.Sink.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: maxBatchSize, Linger: s.config.RollAge, Rationed: true, Exact: true}
}

// Linger implements sink.Stretcher.
func (s *Sink) Linger() time.Duration { return max(s.config.RollAge, s.quota.stretch()) }

// Add implements sink.Gatherer.
func (s *Sink) Add(r sink.Record) {
	b, name := s.batch, r.Line.Source()
	if b.events[name] == nil {
		b.events[name] = &sourceEvents{b.store.newPile(), b.store.newPile()}
	}
	if eventType, _ := r.Line.TypeAndName(); warehouse.KeepsProfile(string(eventType)) {
		b.events[name].profiled.add(r.Line)
	} else {
		b.events[name].others.add(r.Line)
	}
}

// IsFull implements sink.Holder.
func (s *Sink) IsFull() bool { return s.batch.store.packed >= maxHeld }

// Send implements sink.Sink. Every failure is an outage, and the next call goes on with what is left.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	if !s.backfill {
		s.quota.share()
	}
	for _, source := range slices.Sorted(maps.Keys(s.batch.events)) {
		name := s.config.datasetOf(source)
		w := &writer{Sink: s, batchName: r.Batch.Name, events: s.batch.events[source], refusals: map[string]*refusal{}}
		if err := w.write(ctx, name); err != nil {
			return outage(fmt.Errorf("dataset %s: %w", quoted(name), err))
		}
	}
	for _, t := range s.batch.loaded {
		s.extra.CountExtra(t.extras)
		s.duplicates += t.duplicates
	}
	s.batch = newBatch()
	s.quota.endBatch()
	return nil
}

func outage(err error) *sink.Failure {
	failure := &sink.Failure{Cause: sink.Outage, Err: err}
	switch {
	case rest.HasReason(err, rest.QuotaExceeded):
		failure.RetryAfter = quotaPause
	case rest.IsFailedJob(err):
		failure.RetryAfter = failedJobPause
	}
	return failure
}

// admit is a rest.Load's Admit.
func (s *Sink) admit(ctx context.Context) (undo func(), err error) {
	if s.quota.isSpent() { // A command has no health to say why it is slow.
		s.warnOfQuota.Do(func() { s.log.Warn("loads are waiting their turn, to keep within max_daily_loads") })
	}
	if undo, err = s.quota.admit(ctx); err == nil {
		s.jobs.Inc()
	}
	return undo, err
}

// Duplicates implements sink.Deduplicator.
func (s *Sink) Duplicates() int { return s.duplicates }

// Assess implements sink.Assessor.
func (s *Sink) Assess(a *health.Assessment) {
	s.extra.Assess(a)
	s.planner.Findings.Assess(a)
	if linger := s.Linger(); linger > s.config.RollAge {
		a.Note("LoadsRationed", s.name, "The sink “%s” loads every %v, to keep within its max_daily_loads. Raise that, or lower max_tables.", s.name, linger.Round(time.Second))
	}
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.client.Close() }
