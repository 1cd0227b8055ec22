package backfill

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/event"
)

// maxBatchBytes bounds memory whatever a sink would like, since a sink holds several times its batch.
const maxBatchBytes = 8 << 20

// A sinkDestination hands events to a sink in batches, in the order of the files.
type sinkDestination struct {
	*importer
	// sink is nil in a dry run.
	sink    deliver.Sink
	policy  deliver.Policy
	summary *SinkSummary
	seq     uint64

	// The rest is about the pending batch.
	members []batchMember
	bytes   int
	first   time.Time
	content xxh3.Hasher
}

// A batchMember remembers where an event came from, in case the sink refuses it.
type batchMember struct {
	lineHash uint64
	at       Place
}

func (im *importer) openSink(ctx context.Context, settings *deliver.Config, summary *SinkSummary) (destination, error) {
	d := &sinkDestination{importer: im, summary: summary}
	if im.DryRun {
		return d, nil
	}
	sink, err := settings.Open(ctx, "import-"+settings.Name, im.Log)
	if err != nil {
		return nil, err
	}
	d.sink, d.policy = sink, sink.Policy()
	return d, nil
}

func (d *sinkDestination) add(ctx context.Context, e *imported) error {
	if d.sink == nil {
		d.summary.Written++
		return nil
	}
	window := d.policy.Window
	leavesWindow := window > 0 && !e.receivedAt.Truncate(window).Equal(d.first.Truncate(window))
	if leavesWindow || d.bytes >= min(d.policy.MaxBytes, maxBatchBytes) {
		if err := d.finish(ctx); err != nil {
			return err
		}
	}
	if len(d.members) == 0 {
		d.first = e.receivedAt
		d.content.Reset()
	}
	d.sink.Add(deliver.Record{Line: e.line, Seq: d.seq, Time: e.receivedAt})
	d.seq++
	d.members = append(d.members, batchMember{xxh3.Hash(e.line), e.at})
	d.bytes += len(e.line)
	_, _ = d.content.Write(e.line)
	return nil
}

// finish flushes the pending batch. It is named for its content, so that a destination which knows
// a batch by its name knows it again when the import is repeated.
func (d *sinkDestination) finish(ctx context.Context) error {
	if len(d.members) == 0 {
		return nil
	}
	batch := deliver.Batch{Name: fmt.Sprintf("import-%s-%x", d.summary.Name, d.content.Sum128().Bytes()), Time: d.first}
	retry := newRetrier(d.RetryFor, func(cause error) { d.Retrying(fmt.Errorf("sink %s: %w", d.summary.Name, cause)) })
	for {
		err := d.sink.Flush(ctx, batch)
		if err == nil {
			break
		}
		if refused, ok := errors.AsType[*deliver.Refused](err); ok {
			d.reportRefused(refused.Line, "will never take the event: "+refused.Reason)
			continue
		}
		// A server would wait for `hotpath skip`. Here the event is still in its file, and waiting
		// would stop every run at the same place.
		if blocked, ok := errors.AsType[*deliver.Blocked](err); ok {
			d.reportRefused(blocked.Line, "refuses the event: "+blocked.Err.Error())
			blocked.Drop()
			continue
		}
		var asked time.Duration
		if later, ok := errors.AsType[*deliver.RetryLater](err); ok {
			asked = later.After
		}
		if err := retry.pause(ctx, err, asked); err != nil {
			return err
		}
	}
	d.summary.Written += len(d.members)
	d.members, d.bytes = d.members[:0], 0
	return nil
}

func (d *sinkDestination) reportRefused(line event.Line, refusal string) {
	hash := xxh3.Hash(line)
	i := slices.IndexFunc(d.members, func(m batchMember) bool { return m.lineHash == hash })
	i = max(i, 0) // A sink gives the line back as it got it. If not, the batch's start is the best guess.
	d.reader.report(d.members[i].at, fmt.Sprintf("sink %s %s", d.summary.Name, refusal))
	d.members = slices.Delete(d.members, i, i+1)
}

func (d *sinkDestination) close() error {
	if d.sink != nil {
		d.sink.Close()
	}
	return nil
}
