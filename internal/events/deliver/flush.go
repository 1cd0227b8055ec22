package deliver

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"hotpath/internal/events/spool"
)

// deliver gets the batch to the destination, through any number of failures.
func (l *loop) deliver(b *batch) error {
	if l.destination.policy.Exact {
		l.promise()
		if err := l.retry(l.save); err != nil {
			return err
		}
	}
	for {
		if err := l.awaitNextAttempt(b); err != nil {
			return err
		}
		started := time.Now()
		err := l.flush(b)
		if err == nil {
			l.feed.counters.delivered.Add(float64(b.pending))
			return nil
		}
		l.recordSent(b)
		switch {
		case l.ctx.Err() != nil:
			return l.ctx.Err()
		case l.destination.ctx.Err() == nil:
			l.failed(err, started)
		}
		if l.handOver(true) {
			return errStartOver
		}
	}
}

// flush makes one attempt. It sets aside the events that the sink refuses on the way.
func (l *loop) flush(b *batch) error {
	ctx, cancel := context.WithCancel(l.destination.ctx)
	defer cancel()
	defer context.AfterFunc(l.stopped, cancel)()
	identity := Batch{l.batchName(b), b.time}
	for {
		if b.refused != nil {
			if _, err := l.setAside(b.refused); err != nil {
				return err
			}
			b.refused = nil
			b.pending--
		}
		err := l.destination.sink.Flush(ctx, identity)
		if refused, ok := errors.AsType[*Refused](err); ok {
			b.refused = refused
			continue
		}
		// It was skipped before a crash, or this is a replay of one that was.
		if blocked, ok := errors.AsType[*Blocked](err); ok && l.service.aside.has(l.feed.name(), blocked.Line) {
			blocked.Drop()
			b.pending--
			continue
		}
		return err
	}
}

func (l *loop) batchName(b *batch) string {
	sink := cmp.Or(l.note.Batch.Sink, l.destination.settings.Name)
	name := fmt.Sprintf("%s-%s-%s-%012d-%012d", b.time.Format("20060102T150405.000Z"), l.service.spool.ID(), sink, b.first, b.last)
	if l.isReplay {
		name += "-replay-" + l.note.Replay.Run
	}
	return name
}

// recordSent notes how much of a failed batch went through, so that neither changed settings nor a
// restart sends that part again.
func (l *loop) recordSent(b *batch) {
	partial, ok := l.destination.sink.(Partial)
	if !ok {
		return
	}
	unsent := partial.Unsent()
	if b.refused != nil {
		unsent = append(unsent, b.refused.Seq)
	}
	if len(unsent) == b.events {
		return
	}
	l.feed.counters.delivered.Add(float64(max(0, b.pending-len(unsent))))
	b.pending = len(unsent)
	l.unsent = make(map[uint64]bool, len(unsent))
	for _, seq := range unsent {
		l.unsent[seq] = true
	}

	l.promise()
	p := l.note.Batch
	p.SentBelow = slices.Min(append(unsent, l.mark.Promised.Seq))
	l.setPromise(p)
	l.progress.advance(spool.Position{Seq: p.SentBelow})
	_ = l.save() // The next failure tries again, and until then a crash only repeats events.
}

// awaitNextAttempt sits out the pause after a failed flush, unless something makes it pointless.
func (l *loop) awaitNextAttempt(b *batch) error {
	for l.ctx.Err() == nil {
		replanned := l.horizon().replanned
		if l.missesErasure() {
			return l.dropBatch()
		}
		left := time.Until(l.notBefore)
		if left <= 0 {
			return nil
		}
		if l.handOver(true) {
			return errStartOver
		}
		if l.isOverBacklog() && l.reopen(l.format) == nil {
			return errStartOver
		}
		select {
		case <-time.After(min(left, backlogInterval)):
		case <-replanned:
		case request := <-l.skips:
			l.skip(request, b)
		case <-l.ctx.Done():
		case <-l.service.givingUp.Done():
			return ErrStopping
		}
	}
	return l.ctx.Err()
}
