package send

import (
	"bytes"
	"cmp"
	"hash/crc32"
	"math"
	"slices"
	"sync"

	"hotpath/internal/events/sink"
)

// Lines are copied into chunks, which go back to the pool once a batch is through. A line of over
// a sixteenth of one has memory of its own, so that little of a chunk stays unused.
const chunkSize = 256 << 10

var chunks = sync.Pool{New: func() any { return new([chunkSize]byte) }}

// A queue is the pending events of a batch.
type queue struct {
	chunks []*[chunkSize]byte
	free   []byte // of the last chunk
	// added has the events until the first attempt, which deals them out to the lanes.
	added []sink.Record
	lanes []*lane
	dealt bool
	// perLane is how many events, or else how many bytes, it takes to use one more lane.
	perLane extent
}

func newQueue(p sink.Policy) queue {
	most := extent{events: cmp.Or(p.RequestEvents, math.MaxInt32/2), bytes: cmp.Or(p.RequestBytes, math.MaxInt32/2)}
	lanes := make([]*lane, max(1, p.Lanes))
	for i := range lanes {
		lanes[i] = &lane{most: most, limit: most}
	}
	if p.UsesAllLanes {
		return queue{lanes: lanes, perLane: extent{1, most.bytes}}
	}
	return queue{lanes: lanes, perLane: most} // A full request costs least.
}

func (q *queue) add(r sink.Record) {
	r.Line = q.copyOf(r.Line)
	q.added = append(q.added, r)
}

func (q *queue) copyOf(line []byte) []byte {
	if len(line) > chunkSize/16 {
		return bytes.Clone(line)
	}
	if len(q.free) < len(line) {
		chunk := chunks.Get().(*[chunkSize]byte)
		q.chunks, q.free = append(q.chunks, chunk), chunk[:]
	}
	n := copy(q.free, line)
	line, q.free = q.free[:n:n], q.free[n:]
	return line
}

func (q *queue) inLanes() []*lane {
	if q.dealt {
		return q.lanes
	}
	q.dealt = true
	size := extentOf(q.added)
	used := min(len(q.lanes), 1+max(size.events/q.perLane.events, size.bytes/q.perLane.bytes))
	if used == 1 {
		q.lanes[0].records = q.added
		return q.lanes[:1]
	}
	for _, r := range q.added {
		l := q.lanes[crc32.ChecksumIEEE(r.Line.Key())%uint32(used)]
		l.records = append(l.records, r)
	}
	return q.lanes[:used]
}

func (q *queue) len() (events int) {
	if !q.dealt {
		return len(q.added)
	}
	for _, l := range q.lanes {
		events += len(l.records)
	}
	return events
}

func (q *queue) seqs() (seqs []uint64) {
	for _, l := range q.inLanes() {
		for _, r := range l.records {
			seqs = append(seqs, r.Seq)
		}
	}
	return seqs
}

func (q *queue) clear() {
	for _, chunk := range q.chunks {
		chunks.Put(chunk)
	}
	for _, l := range q.lanes {
		l.records, l.limit.events = nil, l.most.events
	}
	clear(q.added)
	*q = queue{added: q.added[:0], lanes: q.lanes, perLane: q.perLane}
}

// An extent is the size of a request.
type extent struct{ events, bytes int }

func extentOf(records []sink.Record) extent {
	size := extent{events: len(records)}
	for _, r := range records {
		size.bytes += len(r.Line)
	}
	return size
}

// A lane is events in order, of which one request is out at a time.
type lane struct {
	records []sink.Record
	// limit is below most after a failure. Its events grow back quickly, since they only serve the
	// search for one event. Its bytes creep, since the destination's own limit is unknown and may be raised.
	most, limit extent
	// busy counts the requests in a row that were throttled.
	busy int
}

func (l *lane) next() []sink.Record {
	n, size := 1, len(l.records[0].Line)
	for ; n < min(len(l.records), l.limit.events); n++ {
		size += 1 + len(l.records[n].Line)
		if size > l.limit.bytes {
			break
		}
	}
	return l.records[:n:n]
}

func (l *lane) sent(events int) {
	l.records, l.busy = l.records[events:], 0
	l.limit.events = min(l.most.events, 2*l.limit.events)
	l.limit.bytes = min(l.most.bytes, l.limit.bytes+l.limit.bytes/16+1)
}

// failed takes out what went through of the first so many events, puts the suspects at the front,
// and returns their size.
func (l *lane) failed(events int, failure *sink.Failure) extent {
	request := l.records[:events]
	suspected := extentOf(request)
	if len(failure.Unsent)+len(failure.Suspects) == 0 {
		return suspected
	}
	var suspects, others []sink.Record
	for place, r := range request {
		_, isSuspect := slices.BinarySearch(failure.Suspects, place)
		_, isUnsent := slices.BinarySearch(failure.Unsent, place)
		switch {
		case isSuspect:
			suspects = append(suspects, r)
		case isUnsent || len(failure.Unsent) == 0:
			others = append(others, r)
		}
	}
	l.records = l.records[events-len(suspects)-len(others):]
	copy(l.records, suspects)
	copy(l.records[len(suspects):], others)
	if len(suspects) > 0 {
		return extentOf(suspects)
	}
	return suspected
}

// keep takes out the first so many events, but for those in the given places.
func (l *lane) keep(events int, places []int) {
	gone := events - len(places)
	for i, place := range slices.Backward(places) {
		l.records[gone+i] = l.records[place]
	}
	l.records = l.records[gone:]
}

func (l *lane) dropFirst() { l.records = l.records[1:] }
