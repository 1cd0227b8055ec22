package deliver

import (
	"reflect"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/jsongz"
)

// A Joiner is a sink that can take lines as the spool has compressed them.
type Joiner interface {
	// CanJoin reports whether its settings allow that.
	CanJoin() bool
	// Join is Add for all the lines of a part, which lasts only until Join returns.
	Join(lines jsongz.Part)
}

// joiner returns the sink, if it is to get every record from here on as it is stored. A joined block
// never goes through admit, so whatever admit may leave out or change must also be ruled out here,
// or for a single block in fits.
func (l *loop) joiner(h *horizon) Joiner {
	sink, isJoiner := l.destination.sink.(Joiner)
	if !isJoiner || !sink.CanJoin() {
		return nil
	}
	from := l.reader.Position().Seq
	partlySent := l.unsent != nil || from < l.note.Batch.SentBelow
	if partlySent || !h.filters.passAll(from) || l.feed.settings.Load().rules != nil {
		return nil
	}
	return sink
}

// passAll reports whether no filter applies to any record from seq on.
func (f *filters) passAll(seq uint64) bool {
	for _, earlier := range f.earlier {
		if seq < earlier.Until && !reflect.ValueOf(earlier.Filter).IsZero() {
			return false
		}
	}
	return reflect.ValueOf(f.latest).IsZero()
}

// join adds the next block to the batch, if one begins here and fits.
func (l *loop) join(sink Joiner, b *batch, until spool.Position, limited bool) (joined bool, err error) {
	block, found, err := l.reader.PeekBlock(until)
	if !found || !l.fits(b, &block, limited) {
		return false, err
	}
	if b.events == 0 {
		l.begin(b, Record{Seq: block.From.Seq, Time: time.UnixMilli(block.FirstTime)})
	}
	sink.Join(block.Part)
	b.events += block.Records()
	b.pending += block.Records()
	b.bytes += int(block.Size) - block.Records() // less the line breaks
	b.last = block.To.Seq - 1
	l.reader.MoveTo(block.To)
	return true, nil
}

// fits reports whether all of a block's records would have gone into the batch one by one.
func (l *loop) fits(b *batch, block *spool.Block, limited bool) bool {
	if l.isReplay && (!l.note.Replay.covers(block.Earliest) || !l.note.Replay.covers(block.Latest)) {
		return false
	}
	if l.mayHoldErased(block) {
		return false
	}
	if !limited {
		return true
	}
	policy := &l.destination.policy
	if b.bytes+int(block.Size) > policy.MaxBytes {
		return false
	}
	window := policy.Window.Milliseconds()
	if window == 0 {
		return true
	}
	first := block.FirstTime
	if b.events > 0 {
		first = b.time.UnixMilli()
	}
	return block.Earliest/window == first/window && block.Latest/window == first/window
}
