package batch

import (
	"context"
	"errors"
	"math"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/deliver/send"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
)

// maxPassedOver ends a batch that a filter has left empty, so that the cursor moves and a stop is seen.
const maxPassedOver = 100_000 // records

// A Batcher reads the spool from where a ledger is, and passes each event through a chain.
type Batcher struct {
	ledger *ledger.Ledger
	reader *spool.Reader
	event  step.Event
	lost   func(first uint64, events uint64)
	// gapsBelow keeps a gap from being counted again when its batch is read again.
	gapsBelow spool.Position
}

// NewBatcher tells lost, once, of the records that the spool no longer has.
func NewBatcher(events *spool.Log, account *ledger.Ledger, lost func(first, events uint64)) *Batcher {
	return &Batcher{ledger: account, reader: events.NewReader(account.At()), lost: lost}
}

// Position is the end of what has been read.
func (r *Batcher) Position() spool.Position { return r.reader.Position() }

// MoveTo has the next read begin at p.
func (r *Batcher) MoveTo(p spool.Position) { r.reader.MoveTo(p) }

// Close lets go of the spool's file.
func (r *Batcher) Close() { r.reader.Close() }

// Fill adds the events below until to the batch and its sender. It stops early at a full batch,
// unless that was promised: then it must be what it was, whatever the policy is now.
func (r *Batcher) Fill(b *Batch, to *send.Sender, chain step.Chain, until spool.Position) (full bool, err error) {
	policy := to.Policy()
	_, _, isPromised := r.ledger.Promised()
	if isPromised {
		policy = &unlimited
	}
	mayJoin := to.CanJoin() && chain.MaySpare() && r.ledger.AreAllUnsent(r.Position().Seq)
	maySkip := chain.TakesOnlyBlocked()
	for {
		isIdle := b.Events == 0 && r.Position().Seq-r.ledger.At().Seq >= maxPassedOver
		if !isPromised && (b.IsFull(policy) || to.IsFull() || isIdle) {
			return true, nil
		}
		if mayJoin || maySkip {
			block, found, err := r.reader.PeekBlock(until)
			if err != nil {
				return false, err
			}
			if found && maySkip && !block.HasMarked {
				r.reader.MoveTo(block.To)
				continue
			}
			if found && mayJoin && fits(b, policy, &block) && chain.Spares(spanOf(&block)) && r.join(b, to, &block) {
				continue
			}
		}
		verdict, ok, err := r.next(chain, until)
		if !ok {
			return false, err
		}
		// An event that is erased or discarded still counts towards its batch's range and name, so that a
		// batch which is repeated after a crash is known for the same one, whatever has changed since.
		if b.Withheld.count(verdict) {
			continue
		}
		e := &r.event
		b.Count(e.Seq, e.ReceivedAt, 1, len(e.Line))
		if verdict == step.Pass && r.ledger.IsUnsent(e.Seq) {
			to.Add(sink.Record{Line: e.Line, Seq: e.Seq, ReceivedAt: e.ReceivedAt})
		}
	}
}

var unlimited = sink.Policy{MaxBytes: math.MaxInt}

func spanOf(block *spool.Block) step.Span {
	return step.Span{From: block.From.Seq, Earliest: block.Earliest, Latest: block.Latest, HasBlocked: block.HasMarked}
}

// fits reports whether all of a block's records would have gone into the batch one by one.
func fits(b *Batch, p *sink.Policy, block *spool.Block) bool {
	return int(block.Size) <= p.MaxBytes-b.Bytes
}

func (r *Batcher) join(b *Batch, to *send.Sender, block *spool.Block) bool {
	if !to.Join(block.Part, block.Records(), block.Earliest, block.Latest) {
		return false
	}
	b.Count(block.From.Seq, block.FirstTime, block.Records(), int(block.Size)-block.Records()) // less the line breaks
	r.reader.MoveTo(block.To)
	return true
}

// PassOver reads on to until, and shows each event that the sink would have been sent.
func (r *Batcher) PassOver(ctx context.Context, chain step.Chain, until spool.Position, show func(*step.Event)) error {
	for ctx.Err() == nil {
		verdict, ok, err := r.next(chain, until)
		if !ok {
			return err
		}
		if verdict == step.Pass && r.ledger.IsUnsent(r.event.Seq) {
			show(&r.event)
		}
	}
	return ctx.Err()
}

// next leaves the next record in r.event, as the chain has made it. It goes on behind any gap.
func (r *Batcher) next(chain step.Chain, until spool.Position) (_ step.Verdict, ok bool, err error) {
	for {
		entry, ok, err := r.reader.Next(until)
		if ok {
			r.event.Reset(entry.Data, entry.Time)
			r.event.Seq = entry.Seq
			return chain.Run(&r.event), true, nil
		}
		gap, isGap := errors.AsType[*spool.Gap](err)
		if !isGap {
			return 0, false, err
		}
		if from := spool.Later(gap.From, r.gapsBelow); from.Before(gap.To) {
			r.gapsBelow = gap.To
			r.lost(from.Seq, gap.To.Seq-from.Seq)
		}
	}
}
