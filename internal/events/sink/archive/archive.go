// Package archive is the sink that writes gzipped JSON Lines or Parquet, by date and hour, to a
// folder or a bucket.
package archive

import (
	"context"
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/objstore"
)

// A writer compresses events into memory as they come, and publishes each batch as one object.
type writer struct {
	config Config
	store  objstore.Writer
	// finish returns the file of the events that have been added, which lasts until the next is.
	finish func() ([]byte, error)
	// file is the pending batch once it has been finished, which is at its first Send.
	file []byte
}

// New returns a sink that writes to store.
func New(c Config, store objstore.Writer, o sink.OpenOptions) sink.Sink {
	return c.FileFormat().newSink(writer{config: c, store: store}, o)
}

// Policy implements sink.Sink.
func (s *writer) Policy() sink.Policy {
	return sink.Policy{MaxBytes: int(s.config.RollSize), Linger: s.config.RollAge, Window: time.Hour, Exact: true}
}

// An attempt to publish gets putTimeout, and the time to send the file at slowestUpload bytes a second.
const putTimeout, slowestUpload = 8 * time.Second, 256 << 10

// Send implements sink.Sink.
func (s *writer) Send(ctx context.Context, r sink.Request) error {
	if s.file == nil {
		file, err := s.finish()
		if err != nil {
			return err
		}
		s.file = file
	}
	ctx, cancel := context.WithTimeout(ctx, timeToMove(int64(len(s.file))))
	defer cancel()
	key := Partition(r.Batch.Time) + r.Batch.Name + s.config.FileFormat().Extension()
	if store, ok := s.store.(stagingFolder); ok {
		return store.PutIf(ctx, key, s.file, func() error { return store.list.confirm(ctx, r.ListVersion) })
	}
	return s.store.Put(ctx, key, s.file)
}

func timeToMove(size int64) time.Duration {
	return putTimeout + time.Duration(size/slowestUpload)*time.Second
}

// Partition is the folder, with its final slash, for events that were received at t.
func Partition(t time.Time) string { return t.UTC().Format("dt=2006-01-02/hour=15/") }

// Check implements sink.Sink.
func (s *writer) Check(ctx context.Context) error { return s.store.Check(ctx) }

// Close implements sink.Sink.
func (s *writer) Close() {}
