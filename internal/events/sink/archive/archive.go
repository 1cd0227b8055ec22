// Package archive is the sink that writes gzipped JSON Lines, by date and hour, to a folder or a
// bucket.
package archive

import (
	"context"
	"time"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/sink/archive/jsongz"
	"hotpath/internal/platform/config"
	"hotpath/internal/platform/objstore"
)

// Config says when a file is finished. Zero values are filled in by check.
type Config struct {
	// RollSize is of the lines before compression.
	RollSize config.Size   `yaml:"roll_size"`
	RollAge  time.Duration `yaml:"roll_age"`
}

// The default RollAge. A folder's makes a file appear within ten seconds; a bucket charges by the object.
const (
	folderRollAge = 8 * time.Second
	bucketRollAge = time.Minute
)

// check validates the settings and fills in those that are not set.
func (c *Config) check(at config.Place, defaultRollAge time.Duration) {
	if !at.Key("roll_size").IsSet() {
		c.RollSize = 64 * config.MiB
	}
	if !at.Key("roll_age").IsSet() {
		c.RollAge = defaultRollAge
	}
	config.Between(at.Key("roll_size"), c.RollSize, config.KiB, config.GiB)
	config.Between(at.Key("roll_age"), c.RollAge, time.Millisecond, time.Hour)
}

// A Sink compresses events into memory as they come, and publishes each batch as one object.
type Sink struct {
	config Config
	store  objstore.Writer
	lines  *jsongz.Writer
	// file is the pending batch once it has been finished, which is at its first Flush.
	file []byte
}

// New returns a sink that writes to store.
func New(c Config, store objstore.Writer) *Sink {
	return &Sink{config: c, store: store, lines: new(jsongz.Writer)}
}

// Policy implements deliver.Sink.
func (s *Sink) Policy() deliver.Policy {
	return deliver.Policy{MaxBytes: int(s.config.RollSize), Linger: s.config.RollAge, Window: time.Hour, Exact: true}
}

// Add implements deliver.Sink.
func (s *Sink) Add(r deliver.Record) {
	s.file = nil
	s.lines.Add(r.Line)
}

// An attempt to publish gets putTimeout, and the time to send the file at slowestUpload bytes a second.
const putTimeout, slowestUpload = 8 * time.Second, 256 << 10

// Flush implements deliver.Sink.
func (s *Sink) Flush(ctx context.Context, batch deliver.Batch) error {
	if s.file == nil {
		s.file = s.lines.Finish()
	}
	ctx, cancel := context.WithTimeout(ctx, putTimeout+time.Duration(len(s.file)/slowestUpload)*time.Second)
	defer cancel()
	return s.store.Put(ctx, batch.Time.Format("dt=2006-01-02/hour=15/")+batch.Name+".jsonl.gz", s.file)
}

// Check implements deliver.Sink.
func (s *Sink) Check(ctx context.Context) error { return s.store.Check(ctx) }

// Close implements deliver.Sink.
func (s *Sink) Close() {}
