package backfill

import (
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/deliver/batch"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink"
)

// maxBatchBytes bounds memory whatever a sink would like, since a sink holds several times its batch.
const maxBatchBytes = 8 << 20

// A sinkDestination hands events to a sink in batches, in the order of the files.
type sinkDestination struct {
	*importer
	// sender is nil in a dry run.
	sender *send.Sender
	policy sink.Policy
	// deduplicator is the sink, if it is one.
	deduplicator sink.Deduplicator
	summary      *SinkSummary

	batch batch.Batch
	// places has where each of the batch's events came from, by its Seq.
	places  []Place
	content xxh3.Hasher
}

func (im *importer) openSink(ctx context.Context, settings *deliver.Config, summary *SinkSummary) (destination, error) {
	d := &sinkDestination{importer: im, summary: summary}
	if im.DryRun {
		return d, nil
	}
	opened, err := settings.Open(ctx, "import-"+settings.Name, im.Log)
	if err != nil {
		return nil, err
	}
	d.sender, d.policy = send.New(opened), opened.Policy()
	d.deduplicator, _ = opened.(sink.Deduplicator)
	d.policy.MaxBytes = min(d.policy.MaxBytes, maxBatchBytes)
	return d, nil
}

func (d *sinkDestination) add(ctx context.Context, e *imported) error {
	if d.sender == nil {
		d.summary.Written++
		return nil
	}
	receivedAt := e.receivedAt.UnixMilli()
	if d.batch.IsFull(&d.policy) || !d.batch.Spans(&d.policy, receivedAt) {
		if err := d.finish(ctx); err != nil {
			return err
		}
	}
	seq := uint64(len(d.places))
	d.batch.Count(seq, receivedAt, 1, len(e.line))
	d.sender.Add(sink.Record{Line: e.line, Seq: seq})
	d.places = append(d.places, e.at)
	_, _ = d.content.Write(e.line)
	return nil
}

// finish delivers the pending batch. It is named for its content, so that a destination which knows
// a batch by its name knows it again when the import is repeated.
func (d *sinkDestination) finish(ctx context.Context) error {
	if d.batch.Events == 0 {
		return nil
	}
	name := fmt.Sprintf("import-%s-%x", d.summary.Name, d.content.Sum128().Bytes())
	retry := newRetrier(d.RetryFor, func(cause error) { d.Retrying(fmt.Errorf("sink %s: %w", d.summary.Name, cause)) })
	err := d.sender.Deliver(ctx, sink.Batch{Name: name, Time: d.batch.Time}, importSupervisor{d, ctx, retry})
	d.batch, d.places = batch.Batch{}, d.places[:0]
	d.content.Reset()
	return err
}

func (d *sinkDestination) close() error {
	if d.sender != nil {
		d.sender.Close()
	}
	return nil
}

// An importSupervisor reports the events that a sink does not take as bad records.
type importSupervisor struct {
	*sinkDestination
	ctx   context.Context
	retry *retrier
}

func (s importSupervisor) Proceed() error { return s.ctx.Err() }

func (s importSupervisor) Sent(events int) {
	s.summary.Written += events
	if s.deduplicator != nil {
		duplicates := s.deduplicator.Duplicates()
		s.summary.Written -= duplicates - s.summary.Duplicates
		s.summary.Duplicates = duplicates
	}
}

func (s importSupervisor) SetAside(r sink.Record, reason string) error {
	s.reader.report(s.places[r.Seq], fmt.Sprintf("sink %s will never take the event: %s", s.summary.Name, reason))
	return nil
}

// Skips does not wait for `hotpath skip`, as a server would. The event is still in its file, and
// waiting would stop every run at the same place.
func (s importSupervisor) Skips(b *send.Blocked) bool {
	s.reader.report(s.places[b.Seq], fmt.Sprintf("sink %s refuses the event: %v", s.summary.Name, b.Err))
	return true
}

func (s importSupervisor) Pause(cause error, wait time.Duration) error {
	return s.retry.pause(s.ctx, cause, wait)
}
