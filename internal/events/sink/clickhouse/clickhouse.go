// Package clickhouse is the sink that inserts events into ClickHouse, as rows of the fixed table.
//
// Three things keep repeats out. A batch that is sent again has the same deduplication token. An
// import or a replay first asks which of its events are there. And the table's engine collapses what
// is left, which is the same event received by two nodes.
package clickhouse

import (
	"bytes"
	"context"
	"net/url"
	"time"

	"github.com/klauspost/compress/gzip"

	"hotpath/internal/events/sink"
	"hotpath/internal/events/table"
	"hotpath/internal/platform/post"
	"hotpath/internal/platform/tlsclient"
)

const maxBatchSize = 16 << 20

// A Sink sends each batch as one INSERT.
type Sink struct {
	sink.ExtraValues
	client   client
	timeout  time.Duration
	database string
	// table is the table's full name, quoted.
	table string
	// tableExists is forgotten after any failure, so that a table that was dropped comes back.
	tableExists bool
	// hasDeduplicateInsert is true for a server with that setting, which overrules insert_deduplicate.
	hasDeduplicateInsert bool

	splitter   table.Splitter
	rows       []byte
	compressor *gzip.Writer
	// backfill is nil unless the events may be in the table already.
	backfill   *backfill
	duplicates int
}

func newSink(a address, trust *tlsclient.Config, timeout time.Duration, o sink.OpenOptions) *Sink {
	s := &Sink{
		client:      client{server: a.server, http: post.NewHTTPClient(trust)},
		timeout:     timeout,
		database:    a.database,
		table:       quoteName(a.database) + "." + tableName,
		ExtraValues: sink.NewExtraValues(o),
	}
	s.compressor, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	if o.Backfill {
		s.backfill = newBackfill()
	}
	return s
}

// Policy implements sink.Sink. Every insert makes a part, and ClickHouse asks for about one a second.
// A batch is far smaller than one of its blocks, so the token covers all of it.
func (s *Sink) Policy() sink.Policy {
	return sink.Policy{MaxBytes: maxBatchSize, Linger: time.Second, Exact: true}
}

// IsFull implements sink.Holder. Escapes can make rows twice as long as their lines.
func (s *Sink) IsFull() bool { return len(s.rows) >= maxBatchSize }

// Add implements sink.Gatherer.
func (s *Sink) Add(r sink.Record) {
	row, extraValues := s.splitter.Split(r.Line)
	s.CountExtra(extraValues)
	s.rows = appendRow(s.rows, row)
	if s.backfill != nil {
		s.backfill.add(row, len(s.rows))
	}
}

// Send implements sink.Sink.
func (s *Sink) Send(ctx context.Context, r sink.Request) error {
	err := s.flush(ctx, r.Batch)
	s.tableExists = err == nil
	if err != nil {
		return err
	}
	s.rows = s.rows[:0]
	if s.backfill != nil {
		s.backfill = newBackfill()
	}
	return nil
}

func (s *Sink) flush(ctx context.Context, batch sink.Batch) error {
	if !s.tableExists {
		if err := s.prepare(ctx); err != nil {
			return err
		}
	}
	if len(s.rows) == 0 {
		return nil
	}
	if s.backfill != nil {
		return s.insertAbsent(ctx)
	}
	return s.insert(ctx, s.rows, batch.Name)
}

// prepare comes before the first insert, and after any failure, when the server may be another.
func (s *Sink) prepare(ctx context.Context) (err error) {
	if err := s.ensureTable(ctx); err != nil {
		return err
	}
	s.hasDeduplicateInsert, err = s.knowsSetting(ctx, "deduplicate_insert")
	return err
}

func (s *Sink) insert(ctx context.Context, rows []byte, token string) error {
	// Each body is new, since the transport may still read the last one after an early answer.
	var body bytes.Buffer
	s.compressor.Reset(&body)
	_, _ = s.compressor.Write(rows) // A bytes.Buffer takes everything.
	_ = s.compressor.Close()

	return s.client.insert(ctx, s.timeout, insertInto(s.table), s.eventSettings(token), body.Bytes())
}

// eventSettings are insertSettings for the table of events.
func (s *Sink) eventSettings(token string) url.Values {
	settings := insertSettings(token)
	if s.hasDeduplicateInsert {
		settings.Set("deduplicate_insert", "enable")
	}
	return settings
}

func insertSettings(token string) url.Values {
	// The first four overrule whatever in the user's profile would let a 200 come without all rows stored.
	settings := url.Values{
		"async_insert":                    {"0"},
		"insert_distributed_sync":         {"1"},
		"input_format_allow_errors_num":   {"0"},
		"input_format_allow_errors_ratio": {"0"},
	}
	settings.Set("insert_deduplicate", "1")
	settings.Set("insert_deduplication_token", token)
	settings.Set("date_time_input_format", "best_effort") // which obeys the Z
	settings.Set("max_partitions_per_insert_block", "0")  // An import's batch may span many years.
	return settings
}

// Check implements sink.Sink. It changes nothing.
func (s *Sink) Check(ctx context.Context) error {
	exists, err := s.hasTable(ctx)
	if err != nil {
		return err
	}
	if !exists {
		return s.checkCreate(ctx)
	}
	s.hasDeduplicateInsert, err = s.knowsSetting(ctx, "deduplicate_insert")
	if err != nil {
		return err
	}
	noRows := "INSERT INTO " + s.table + " (messageId) SELECT '' WHERE 0"
	return s.client.execute(ctx, s.timeout, noRows, s.eventSettings("check"))
}

// Close implements sink.Sink.
func (s *Sink) Close() { s.client.http.CloseIdleConnections() }
