package input

import (
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// unknown stands for an offset that has yet to be learnt.
const unknown = -1

// A partition is the account of one that the group has given this node, until it takes it back.
type partition struct {
	id int32
	// storing is held while its records are stored, and guards isRevoked.
	storing   sync.Mutex
	isRevoked bool

	mu sync.Mutex
	// hasBegun says that the group has told what it had committed.
	hasBegun bool
	// next is the first offset that is not in the spool, and end the first that the topic did not have at endSeen.
	next, end, committed int64
	endSeen              time.Time
	// readUpTo is a time from before which no record is left to read.
	readUpTo time.Time
	// pending has what is not committed yet, in order.
	pending []checkpoint
}

// A checkpoint may be committed once the required sinks have the spool's records below seq.
type checkpoint struct {
	kgo.EpochOffset
	seq uint64
}

// A gap is offsets that were removed unread, from the first to behind the last.
type gap struct{ from, to int64 }

func newPartition(id int32) *partition {
	return &partition{id: id, next: unknown, end: unknown, committed: unknown}
}

// begin takes the group's offset, which is negative if it has none.
func (p *partition) begin(committed int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.hasBegun, p.next, p.committed = true, max(committed, unknown), max(committed, unknown)
}

// revoke returns once no more of its records are stored.
func (p *partition) revoke() {
	p.storing.Lock()
	defer p.storing.Unlock()
	p.isRevoked = true
}

// startsAt notes that the topic has nothing below an offset, and returns what that leaves unread. A new
// group commits where it starts, so that whoever reads the partition next would notice a gap too.
func (p *partition) startsAt(offset int64) (lost gap) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.hasBegun || offset <= p.next {
		return gap{}
	}
	if p.next != unknown {
		lost = gap{p.next, offset}
	}
	p.advance(checkpoint{EpochOffset: kgo.EpochOffset{Epoch: -1, Offset: offset}})
	return lost
}

// endsAt notes where the topic ended at a time.
func (p *partition) endsAt(offset int64, at time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.next >= p.end && p.end != unknown && p.endSeen.After(p.readUpTo) {
		p.readUpTo = p.endSeen
	}
	p.end, p.endSeen = offset, at
}

// stored notes that the spool has all records up to this one, or their originals, below seq.
func (p *partition) stored(last *kgo.Record, seq uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if last.Timestamp.After(p.readUpTo) {
		p.readUpTo = last.Timestamp
	}
	p.advance(checkpoint{kgo.EpochOffset{Epoch: last.LeaderEpoch, Offset: last.Offset + 1}, seq})
}

// advance keeps the checkpoints' numbers rising, so there are no more of them than events that wait.
func (p *partition) advance(to checkpoint) {
	p.next = to.Offset
	if n := len(p.pending); n > 0 && to.seq <= p.pending[n-1].seq {
		p.pending[n-1].EpochOffset = to.EpochOffset
		return
	}
	p.pending = append(p.pending, to)
}

// awaits is the number below which the sinks need the spool's records for all to be committed.
func (p *partition) awaits() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.pending) == 0 {
		return 0
	}
	return p.pending[len(p.pending)-1].seq
}

// due returns what to commit now that the sinks have the records below a number.
func (p *partition) due(delivered uint64) (_ kgo.EpochOffset, isDue bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	n := 0
	for n < len(p.pending) && p.pending[n].seq <= delivered {
		n++
	}
	if n == 0 {
		return kgo.EpochOffset{}, false
	}
	p.pending = slices.Delete(p.pending, 0, n-1) // The last stays, since its commit may fail.
	return p.pending[0].EpochOffset, p.pending[0].Offset != p.committed
}

func (p *partition) setCommitted(offset int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.committed = offset
}

func (p *partition) position() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.next
}

// addTo adds the partition's lag, and reports whether that is known.
func (p *partition) addTo(s *Status, since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	s.Partitions = append(s.Partitions, p.id)
	if p.committed == unknown || p.end == unknown {
		return false
	}
	end := max(p.end, p.next)
	s.Unread += end - p.next
	s.Lag += max(0, end-p.committed)
	if !p.readUpTo.IsZero() {
		since = p.readUpTo
	}
	if p.next < end {
		s.LagSeconds = max(s.LagSeconds, time.Since(since).Seconds())
	}
	return true
}
