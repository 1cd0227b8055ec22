// Package archive is the sink that writes gzipped JSON Lines or Parquet, by date and hour, to a
// folder or a bucket.
package archive

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/sink"
	"hotpath/internal/platform/objstore"
)

// A writer compresses events into memory as they come, and publishes each batch as one object for each
// hour in it. An input's partitions interleave, so a batch that ended with its hour would often be tiny.
type writer struct {
	config   Config
	store    objstore.Writer
	newDraft func() draft
	// files has those of the batch that are not published yet.
	files []*hourFile
	// spare is empty, and has the memory of an earlier file.
	spare draft
}

// A draft is a file in memory.
type draft interface {
	add(line event.Line)
	// held is about how many bytes it has.
	held() int
	// finish returns the file, which lasts until the next add begins another.
	finish() ([]byte, error)
}

type hourFile struct {
	draft
	hour int64
	// content is set at the first attempt to publish it.
	content []byte
}

// draftMemory is charged for each file of a batch beyond the first, for its encoder's tables and buffers.
const draftMemory = 1 << 20

const hourMillis = int64(time.Hour / time.Millisecond)

// New returns a sink that writes to store.
func New(c Config, store objstore.Writer, o sink.OpenOptions) sink.Sink {
	return c.FileFormat().newSink(writer{config: c, store: store}, o)
}

// Policy implements sink.Sink.
func (s *writer) Policy() sink.Policy {
	return sink.Policy{MaxBytes: int(s.config.RollSize), Linger: s.config.RollAge, Exact: true}
}

// Add implements sink.Gatherer.
func (s *writer) Add(r sink.Record) { s.draftFor(r.ReceivedAt).add(r.Line) }

func (s *writer) draftFor(receivedAt int64) draft {
	hour := receivedAt / hourMillis
	for _, f := range s.files {
		if f.hour == hour {
			return f.draft
		}
	}
	f := &hourFile{draft: s.spare, hour: hour}
	if f.draft == nil {
		f.draft = s.newDraft()
	}
	s.files, s.spare = append(s.files, f), nil
	return f.draft
}

// IsFull implements sink.Holder.
func (s *writer) IsFull() bool {
	held := -draftMemory
	for _, f := range s.files {
		held += draftMemory + f.held()
	}
	return held >= s.config.maxHeld()
}

// Send implements sink.Sink. The files go in the order of their hours, so those of a repeated batch that
// were published before come first.
func (s *writer) Send(ctx context.Context, r sink.Request) error {
	slices.SortFunc(s.files, func(a, b *hourFile) int { return cmp.Compare(a.hour, b.hour) })
	for len(s.files) > 0 {
		if err := s.publish(ctx, s.files[0], r); err != nil {
			return err
		}
		s.spare = s.files[0].draft
		s.files = slices.Delete(s.files, 0, 1)
	}
	return nil
}

// An attempt to publish gets putTimeout, and the time to send the file at slowestUpload bytes a second.
const putTimeout, slowestUpload = 8 * time.Second, 256 << 10

func (s *writer) publish(ctx context.Context, f *hourFile, r sink.Request) error {
	if f.content == nil {
		content, err := f.finish()
		if err != nil {
			return err
		}
		f.content = content
	}
	ctx, cancel := context.WithTimeout(ctx, timeToMove(int64(len(f.content))))
	defer cancel()
	key := keyOf(r.Batch, f.hour) + s.config.FileFormat().Extension()
	if store, ok := s.store.(stagingFolder); ok {
		return store.PutIf(ctx, key, f.content, func() error { return store.list.confirm(ctx, r.ListVersion) })
	}
	return s.store.Put(ctx, key, f.content)
}

// keyOf names a batch's file for an hour, without its extension. The batch's name starts with its first
// event's time, and in any other hour that gives way to the hour's start.
func keyOf(batch sink.Batch, hour int64) string {
	start := time.UnixMilli(hour * hourMillis).UTC()
	if batch.Time.UnixMilli()/hourMillis == hour {
		return Partition(start) + batch.Name
	}
	_, rest, _ := strings.Cut(batch.Name, "-")
	return Partition(start) + start.Format("20060102T150405.000Z-") + rest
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
