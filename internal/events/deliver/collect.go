package deliver

import (
	"errors"
	"time"

	"hotpath/internal/events/spool"
)

const (
	// ackLinger caps the Linger of a sink that requests are waiting for.
	ackLinger = 250 * time.Millisecond
	// maxPassedOver ends a step that a filter has left empty, so that the cursor moves and a stop is seen.
	maxPassedOver = 100_000 // records
)

// A batch is the events between the loop's mark and its reader.
type batch struct {
	events, bytes int
	// pending is how many of them the sink has yet to send.
	pending     int
	first, last uint64 // Seq
	// time is the first event's receivedAt, and since when it has been waiting.
	time, since time.Time
	// refused has left the sink, and is not yet set aside.
	refused *Refused
}

// collect adds events to the sink until the batch is ready, or the cursor should move without one.
func (l *loop) collect(b *batch) (finished bool, err error) {
	if l.hasPromise() {
		h := l.horizon()
		h.until = l.mark.Promised
		_, err := l.read(b, &h, false)
		return false, err
	}
	for {
		h := l.horizon()
		shortened := l.limitBatch(&h)
		full, err := l.read(b, &h, true)
		if full || shortened || err != nil {
			return false, err
		}

		var due <-chan time.Time
		switch {
		case l.missesErasure():
			return false, nil
		case h.cut:
			return h.last, nil
		case b.events > 0:
			left := l.linger() - time.Since(b.since)
			if left <= 0 {
				return false, nil
			}
			due = time.After(left)
		case l.reader.Position() != l.mark.At, l.isPastFailure():
			return false, nil
		case l.mark != l.cursor.Mark():
			due = time.After(saveEvery)
		}
		select {
		case <-h.grown:
		case <-h.replanned:
		case <-due:
			return false, nil
		case <-l.service.finishing.Done():
		case <-l.ctx.Done():
		}
		if l.ctx.Err() != nil {
			return false, l.ctx.Err()
		}
	}
}

func (l *loop) linger() time.Duration {
	if l.service.ackSinks && l.feed.settings.Load().Required {
		return min(l.destination.policy.Linger, ackLinger)
	}
	return l.destination.policy.Linger
}

// read adds the events up to the horizon. If limited, it stops early at a full batch.
func (l *loop) read(b *batch, h *horizon, limited bool) (full bool, err error) {
	policy := &l.destination.policy
	window := policy.Window.Milliseconds()
	joiner := l.joiner(h)
	for {
		before := l.reader.Position()
		if limited && b.bytes >= policy.MaxBytes {
			return true, nil
		}
		if limited && b.events == 0 && before.Seq-l.mark.At.Seq >= maxPassedOver {
			return true, nil
		}
		if joiner != nil {
			joined, err := l.join(joiner, b, h.until, limited)
			if err != nil {
				return false, err
			}
			if joined {
				continue
			}
		}
		entry, ok, err := l.next(h.until)
		if !ok {
			return false, err
		}
		r, wanted := l.admit(&entry, &h.filters)
		if !wanted {
			continue
		}
		if b.events == 0 {
			l.begin(b, r)
		} else if limited && window > 0 && entry.Time/window != b.time.UnixMilli()/window {
			l.reader.MoveTo(before)
			return true, nil
		}
		b.events++
		b.bytes += len(r.Line)
		b.last = r.Seq
		if l.isUnsent(r.Seq) && !l.isErased(&entry, r.Line) {
			l.destination.sink.Add(r)
			b.pending++
		}
	}
}

// next is the reader's Next. It accounts for any records that the spool has lost, and goes on behind them.
func (l *loop) next(until spool.Position) (spool.Entry, bool, error) {
	for {
		entry, ok, err := l.reader.Next(until)
		if err == nil {
			return entry, ok, nil
		}
		gap, isGap := errors.AsType[*spool.Gap](err)
		if !isGap {
			return entry, false, err
		}
		l.countLost(gap)
	}
}

func (l *loop) countLost(gap *spool.Gap) {
	from := later(gap.From, l.gapsBelow)
	if !from.Before(gap.To) {
		return
	}
	l.gapsBelow = gap.To
	lost := gap.To.Seq - from.Seq
	l.feed.counters.lost.Add(float64(lost))
	l.progress.update(func(s *progressState) { s.lost += lost })
	l.log.Error("events are missing from the spool, and the sink will not get them", "events", lost, "first_record", from.Seq)
}

// admit decides whether an entry of the spool is for this sink, and what the sink gets of it.
// A new rule here needs its counterpart in joiner.
func (l *loop) admit(entry *spool.Entry, f *filters) (r Record, wanted bool) {
	if l.isReplay && !l.note.Replay.covers(entry.Time) {
		return r, false
	}
	if !f.pass(entry.Seq, entry.Data) {
		return r, false
	}
	// The latest rules apply, also to a backlog from before them.
	line := l.feed.settings.Load().rules.ApplyAtSink(&l.edited, entry.Data, false)
	return Record{Line: line, Seq: entry.Seq, Time: time.UnixMilli(entry.Time)}, true
}

func (l *loop) begin(b *batch, first Record) {
	b.first = first.Seq
	b.time = first.Time.UTC()
	b.since = time.Now().Add(-max(0, time.Since(b.time))) // by the monotonic clock
	l.progress.update(func(s *progressState) { s.oldest = b.time })
}

// isUnsent is false for a record of a repeated batch that is known to have gone through.
func (l *loop) isUnsent(seq uint64) bool {
	if l.unsent != nil && seq < l.mark.Promised.Seq {
		return l.unsent[seq]
	}
	return seq >= l.note.Batch.SentBelow
}
