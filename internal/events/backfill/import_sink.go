package backfill

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/deliver/batch"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/erase/mirror"
	"hotpath/internal/events/sink"
)

// maxBatchBytes bounds memory whatever a sink would like, since a sink holds several times its batch.
// One whose batches are rationed holds them compressed.
const (
	maxBatchBytes         = 8 << 20
	maxRationedBatchBytes = 32 << 20
)

// A sinkDestination hands events to a sink in batches, in the order of the files.
type sinkDestination struct {
	*importer
	// sender is nil in a dry run.
	sender *send.Sender
	reopen func(context.Context) error
	policy sink.Policy
	// deduplicator is the sink, if it is one, and duplicates is its last count.
	deduplicator sink.Deduplicator
	duplicates   int
	summary      *SinkSummary

	batch batch.Batch
	// held has the batch's events by their Seq, and chosenUnder is the list of erased ids that let the first in.
	held        []heldEvent
	lines       []byte
	chosenUnder *erased.List
	content     xxh3.Hasher
}

func (im *importer) openSink(ctx context.Context, settings *deliver.Config, list *mirror.Mirror, summary *SinkSummary) (destination, error) {
	d := &sinkDestination{importer: im, summary: summary}
	if im.DryRun {
		return d, nil
	}
	d.reopen = func(ctx context.Context) error {
		opened, err := settings.Open(ctx, "import-"+settings.Name, im.Log)
		if err != nil {
			return err
		}
		_ = d.close() // It never fails.
		d.sender, d.policy = send.New(opened), opened.Policy()
		d.sender.Obey(list)
		d.deduplicator, _ = opened.(sink.Deduplicator)
		d.duplicates = 0
		limit := maxBatchBytes
		if d.policy.Rationed {
			limit = maxRationedBatchBytes
		}
		d.policy.MaxBytes = min(d.policy.MaxBytes, limit)
		return nil
	}
	return d, d.reopen(ctx)
}

func (d *sinkDestination) add(ctx context.Context, e *imported) error {
	if d.sender == nil {
		d.summary.Written++
		return nil
	}
	receivedAt := e.receivedAt.UnixMilli()
	if d.batch.IsFull(&d.policy) {
		if err := d.finish(ctx); err != nil {
			return err
		}
	}
	seq := uint64(len(d.held))
	if seq == 0 {
		d.chosenUnder = d.erased
	}
	d.batch.Count(seq, receivedAt, 1, len(e.line))
	d.sender.Add(sink.Record{Line: e.line, Seq: seq, ReceivedAt: receivedAt})
	d.held = append(d.held, heldEvent{e.at, receivedAt, len(d.lines), len(d.lines) + len(e.line)})
	d.lines = append(d.lines, e.line...)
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
	err := d.deliver(ctx, sink.Batch{Name: name, Time: d.batch.Time}, importSupervisor{d, ctx, retry})
	d.batch, d.held, d.lines = batch.Batch{}, d.held[:0], d.lines[:0]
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

func (s importSupervisor) Proceed() error {
	if s.chosenUnder != s.erasures.List() {
		return cmp.Or(s.ctx.Err(), errOutdated)
	}
	return s.ctx.Err()
}

func (s importSupervisor) Sent(events int) {
	s.retry.progressed()
	s.summary.Written += events
	if s.deduplicator != nil {
		more := s.deduplicator.Duplicates() - s.duplicates
		s.duplicates += more
		s.summary.Written -= more
		s.summary.Duplicates += more
	}
}

func (s importSupervisor) Withheld(events int) { s.summary.Filtered += events }

func (s importSupervisor) SetAside(r sink.Record, reason string) error {
	s.reader.report(s.held[r.Seq].at, fmt.Sprintf("sink %s will never take the event: %s", s.summary.Name, reason))
	return nil
}

// Skips does not wait for `hotpath skip`, as a server would. The event is still in its file, and
// waiting would stop every run at the same place.
func (s importSupervisor) Skips(b *send.Blocked) bool {
	s.reader.report(s.held[b.Seq].at, fmt.Sprintf("sink %s refuses the event: %v", s.summary.Name, b.Err))
	return true
}

func (s importSupervisor) Pause(cause error, wait time.Duration) error {
	return s.retry.pause(s.ctx, cause, wait)
}
