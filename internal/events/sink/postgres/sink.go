// Package postgres is the sink that loads Segment's warehouse tables. docs/warehouse.md has the rules.
//
// A batch takes four steps. Its events are flattened into fields (flatten.go). The catalog is read, and
// each field is given a column or a place in _extra (plan.go). Missing tables and columns are made
// (migrate.go). Then one transaction writes the rows (load.go).
package postgres

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
)

// maxFields ends a transaction's share of a batch, and so bounds memory however small the values are.
const maxFields = 100_000

// A Sink writes to one database.
type Sink struct {
	config Config
	db     database
	log    *slog.Logger
	warned map[string]bool

	columnsAdded, extraValues prometheus.Counter

	pending []group
	// expectRepeats says that the last rows had some that were there already, as in a replay.
	expectRepeats bool
}

// A group is events of one source that are tried in one transaction.
type group struct {
	source string
	lines  []string
}

// New makes a sink, which connects when it is first used.
func New(c Config, o deliver.OpenOptions) *Sink {
	return &Sink{
		config:       c,
		db:           database{url: o.URL, tls: c.TLS, timeout: c.Wait.Timeout},
		log:          o.Log,
		warned:       map[string]bool{},
		columnsAdded: o.Counter("hotpath_sink_columns_added_total", "Columns added to Postgres tables."),
		extraValues:  o.Counter("hotpath_sink_extra_values_total", "Values kept in the _extra or extra column."),
	}
}

// Policy implements deliver.Sink. A repeat is known by its id, so batches need not be exact.
func (s *Sink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: 3 << 20, Linger: 500 * time.Millisecond}
}

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	source := r.Source()
	i := slices.IndexFunc(s.pending, func(g group) bool { return g.source == source })
	if i < 0 {
		i = len(s.pending)
		s.pending = append(s.pending, group{source: source})
	}
	s.pending[i].lines = append(s.pending[i].lines, string(r.Line))
}

// Flush implements deliver.Sink. Postgres does not say which row it refused, so a group that has such
// a row is halved until that row is alone.
func (s *Sink) Flush(ctx context.Context, _ deliver.Batch) error {
	for len(s.pending) > 0 {
		first := s.pending[0]
		tried, err := s.writeSome(ctx, first)
		_, refused := errors.AsType[*rowError](err)
		// A transaction that locks thousands of tables can outgrow the server's table of locks.
		tooMany := codeOf(err) == outOfMemory
		switch {
		case err == nil:
			s.remove(tried)
		case refused && tried == 1:
			s.remove(1)
			return &deliver.Refused{Line: event.Line(first.lines[0]), Reason: err.Error()}
		case (refused || tooMany) && tried > 1:
			s.split(tried / 2)
		default:
			return err
		}
	}
	s.pending = nil
	return nil
}

// writeSome tries to write the first events of a group, and returns how many it tried.
func (s *Sink) writeSome(ctx context.Context, g group) (tried int, err error) {
	schema, err := s.config.schemaOf(g.source)
	if err != nil {
		return 1, &rowError{err}
	}
	flattener := newFlattener()
	var messages []*message
	fields := 0
	for _, line := range g.lines {
		m, err := flattener.flatten(line)
		if err != nil && len(messages) == 0 {
			return 1, &rowError{err}
		}
		if err != nil {
			break
		}
		messages = append(messages, m)
		fields += len(m.fields)
		if fields >= maxFields {
			break
		}
	}
	return len(messages), s.write(ctx, schema, messages)
}

// remove takes n events off the front of the first group.
func (s *Sink) remove(n int) {
	s.pending[0].lines = s.pending[0].lines[n:]
	if len(s.pending[0].lines) == 0 {
		s.pending = s.pending[1:]
	}
}

// split makes a group of the first n events.
func (s *Sink) split(n int) {
	front := group{s.pending[0].source, s.pending[0].lines[:n]}
	s.remove(n)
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
