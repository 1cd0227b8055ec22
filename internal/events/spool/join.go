package spool

import (
	"errors"

	"hotpath/internal/platform/jsongz"
)

// leastJoined is the size of text from which a block is handed out whole. Smaller ones compress badly
// by themselves, and would swell a quiet node's archive.
const leastJoined = 64 << 10

func (h *header) worthJoining() bool { return h.deflated() && h.textSize >= leastJoined }

func (h *header) part(stored []byte) jsongz.Part {
	return jsongz.Part{Deflated: stored, Size: h.textSize, CRC: h.textSum}
}

// A Block is records as the log stores them: compressed, each followed by a line break.
type Block struct {
	jsongz.Part
	From, To Position
	// FirstTime is the first record's Time, and Earliest and Latest span those of all.
	FirstTime, Earliest, Latest int64
	// HasMarked says that one of the records was added by [Group.AddMarked].
	HasMarked bool
}

// Records is how many the block has.
func (b *Block) Records() int { return int(b.To.Seq - b.From.Seq) }

// PeekBlock returns the block that begins at the reader's position, if that is large, intact and ends
// by until. It lasts until the reader's next call. The reader does not move: a caller that takes the
// block moves it to the block's To, and one that does not goes on with Next, which also tells of any
// gap. An error is the disk's.
func (r *Reader) PeekBlock(until Position) (Block, bool, error) {
	r.joins = true
	inside := r.block.holds(r.at) && r.at.Seq != r.block.start.seq
	if inside || !r.at.Before(until) || r.log.shared.hasSmall(r.at) {
		return Block{}, false, nil
	}
	var h header
	stored, err := r.read(&h)
	if isGap(err) || errors.Is(err, errAtHead) {
		return Block{}, false, nil
	}
	if err != nil || !h.worthJoining() || h.start.seq != r.at.Seq || until.Seq < h.end().seq {
		return Block{}, false, err
	}
	return Block{
		Part: h.part(stored),
		From: r.at, To: h.end().position(),
		FirstTime: r.entries[0].time, Earliest: h.earliest, Latest: h.latest,
		HasMarked: h.flags&flagMarked != 0,
	}, true, nil
}
