// Package archive is the sink that writes gzipped JSON Lines or Parquet, by date and hour, to a
// folder or a bucket.
package archive

import (
	"context"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/platform/objstore"
)

// A Sink compresses events into memory as they come, and publishes each batch as one object.
type Sink struct {
	config Config
	store  objstore.Writer
	format Format
	buffer buffer
	// countExtra is told how many values went to the extra column.
	countExtra func(float64)
	// file is the pending batch once it has been finished, which is at its first Flush.
	file []byte
}

// New returns a sink that writes to store.
func New(c Config, store objstore.Writer) *Sink {
	format := c.FileFormat()
	return &Sink{config: c, store: store, format: format, buffer: format.newBuffer(), countExtra: func(float64) {}}
}

// Policy implements deliver.Sink.
func (s *Sink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: int(s.config.RollSize), Linger: s.config.RollAge, Window: time.Hour, Exact: true}
}

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	s.file = nil
	extraValues := s.buffer.add(r.Line)
	if extraValues > 0 {
		s.countExtra(float64(extraValues))
	}
}

// An attempt to publish gets putTimeout, and the time to send the file at slowestUpload bytes a second.
const putTimeout, slowestUpload = 8 * time.Second, 256 << 10

// Flush implements deliver.Sink.
func (s *Sink) Flush(ctx context.Context, batch deliver.Batch) error {
	if s.file == nil {
		file, err := s.buffer.finish()
		if err != nil {
			return err
		}
		s.file = file
	}
	ctx, cancel := context.WithTimeout(ctx, putTimeout+time.Duration(len(s.file)/slowestUpload)*time.Second)
	defer cancel()
	return s.store.Put(ctx, Partition(batch.Time)+batch.Name+s.format.Extension(), s.file)
}

// Partition is the folder, with its final slash, for events that were received at t.
func Partition(t time.Time) string { return t.UTC().Format("dt=2006-01-02/hour=15/") }

// Check implements deliver.Sink.
func (s *Sink) Check(ctx context.Context) error { return s.store.Check(ctx) }

// Close implements deliver.Sink.
func (s *Sink) Close() {}
