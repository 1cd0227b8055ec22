package deliver

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
)

// saveEvery is how far a cursor may lag, and so about how much a crash repeats to a sink that is not
// Exact. A sync for every batch would slow small batches down.
const saveEvery = 250 * time.Millisecond

// A loop carries events from one cursor to one sink.
type loop struct {
	*Service
	target   *Config
	sink     Sink
	policy   Policy
	filter   event.Filter
	cursor   *spool.Cursor
	reader   *spool.Reader
	replay   *replay // nil for a sink's own loop
	log      *slog.Logger
	counters counters
	progress progress

	mark  spool.Mark // ahead of the cursor's, between saves
	saved time.Time
}

// A batch is what has been added to the sink since the last flush.
type batch struct {
	events, bytes int
	first, last   uint64    // Seq
	time, due     time.Time // of the first event
}

// run delivers until ctx ends, or until nothing is left and nothing more will come.
func (l *loop) run(ctx context.Context) (finished bool) {
	defer l.sink.Close()
	defer l.reader.Close()
	var err error
	for err == nil && !finished {
		finished, err = l.step(ctx)
	}
	if err := l.save(); err != nil {
		l.log.Warn("cannot save the sink's cursor; the next start will send its last events again", "error", err)
	}
	return finished
}

func (l *loop) step(ctx context.Context) (finished bool, err error) {
	var b batch
	if err := l.retry(ctx, func() (err error) { finished, err = l.collect(ctx, &b); return err }); err != nil {
		return false, err
	}
	if b.events > 0 {
		if l.policy.Exact {
			l.mark.Promised = l.reader.Position()
			if err := l.retry(ctx, l.save); err != nil {
				return false, err
			}
		}
		if err := l.flush(ctx, &b); err != nil {
			return false, err
		}
	}
	l.mark.At = l.reader.Position()
	l.progress.advance(l.mark.At)
	if l.policy.Exact && b.events > 0 || time.Since(l.saved) >= saveEvery {
		err = l.retry(ctx, l.save)
	}
	return finished, err
}

func (l *loop) save() error {
	if l.mark == l.cursor.Mark() {
		return nil
	}
	l.saved = time.Now()
	return l.cursor.Save(l.mark)
}

// collect adds events to the sink until the batch is ready, or the cursor should move without one.
func (l *loop) collect(ctx context.Context, b *batch) (finished bool, err error) {
	if l.mark.At.Before(l.mark.Promised) {
		_, err := l.read(b, l.mark.Promised, false)
		return false, err
	}
	for {
		// Asked before the head is read, or the last events could slip in between the two.
		last := l.finishing.Err() != nil
		head, grown := l.spool.Head()
		if l.replay != nil {
			head, last = l.replay.until(), true
		}
		if full, err := l.read(b, head, true); full || err != nil {
			return false, err
		}

		var due <-chan time.Time
		switch {
		case last:
			return true, nil
		case b.events > 0 && !time.Now().Before(b.due), b.events == 0 && l.reader.Position() != l.mark.At:
			return false, nil
		case b.events > 0:
			due = time.After(time.Until(b.due))
		case l.mark != l.cursor.Mark():
			due = time.After(saveEvery)
		}
		select {
		case <-grown:
		case <-l.finishing.Done():
		case <-due:
			return false, nil
		case <-ctx.Done():
			return false, ctx.Err()
		}
	}
}

// maxPassedOver ends a step that a filter has left empty, so that the cursor moves and a stop is seen.
const maxPassedOver = 100_000 // records

// read adds the events up to until. If limited, it stops early at a full batch.
func (l *loop) read(b *batch, until spool.Position, limited bool) (full bool, err error) {
	for {
		before := l.reader.Position()
		if limited && (b.bytes >= l.policy.MaxBytes || b.events == 0 && before.Seq-l.mark.At.Seq >= maxPassedOver) {
			return true, nil
		}
		e, ok, err := l.reader.NextKept(until)
		if !ok {
			return false, err
		}
		if l.replay != nil && e.Time < l.replay.Since || !l.filter.Matches(e.Data) {
			continue
		}
		if b.events == 0 {
			b.first, b.time = e.Seq, time.UnixMilli(e.Time).UTC()
			b.due = time.Now().Add(l.policy.Linger - max(0, time.Since(b.time)))
			l.progress.waitingSince(b.time)
		} else if window := l.policy.Window.Milliseconds(); limited && window > 0 && e.Time/window != b.time.UnixMilli()/window {
			l.reader.MoveTo(before)
			return true, nil
		}
		l.sink.Add(Record{Line: e.Data, Seq: e.Seq, Time: time.UnixMilli(e.Time)})
		b.events, b.bytes, b.last = b.events+1, b.bytes+len(e.Data), e.Seq
	}
}

func (l *loop) flush(ctx context.Context, b *batch) error {
	name := fmt.Sprintf("%s-%s-%s-%012d-%012d", b.time.Format("20060102T150405.000Z"), l.spool.ID(), l.target.Name, b.first, b.last)
	if l.replay != nil {
		name += "-replay-" + l.replay.Run
	}
	var refused *Refused
	err := l.retry(ctx, func() error {
		for {
			if refused != nil {
				if err := l.setAside(refused); err != nil {
					return err
				}
				b.events--
			}
			err := l.sink.Flush(ctx, Batch{name, b.time})
			if refused, _ = errors.AsType[*Refused](err); refused == nil {
				return err
			}
		}
	})
	if err == nil {
		l.counters.delivered.Add(float64(b.events))
	}
	return err
}
