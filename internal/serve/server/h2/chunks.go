package h2

import (
	"sync"
	"sync/atomic"
)

// A chunkQueue holds bytes in pooled chunks. Unlike a bytes.Buffer it keeps no memory once they are
// read, so the bytes that flow control allows are also a bound on memory.
type chunkQueue struct {
	head, tail *chunk
	size       int
}

type chunk struct {
	next       *chunk
	start, end int
	bytes      [4<<10 - 32]byte // The whole fits the allocator's 4 KiB class.
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

// chunksInUse counts those of the whole process.
var chunksInUse atomic.Int32

// areChunksScarce reports whether unread bodies have 8 MiB.
func areChunksScarce() bool { return chunksInUse.Load() > 2048 }

func newChunk() *chunk {
	chunksInUse.Add(1)
	return chunks.Get().(*chunk)
}

func (q *chunkQueue) write(p []byte) {
	q.size += len(p)
	for len(p) > 0 {
		if q.head == nil {
			q.head = newChunk()
			q.tail = q.head
		} else if q.tail.end == len(q.tail.bytes) {
			q.tail.next = newChunk()
			q.tail = q.tail.next
		}
		n := copy(q.tail.bytes[q.tail.end:], p)
		q.tail.end += n
		p = p[n:]
	}
}

func (q *chunkQueue) read(p []byte) (total int) {
	for q.head != nil && total < len(p) {
		n := copy(p[total:], q.head.bytes[q.head.start:q.head.end])
		q.head.start += n
		total += n
		if q.head.start == q.head.end {
			q.releaseHead()
		}
	}
	q.size -= total
	return total
}

// peek returns the bytes of the first chunk, and leaves them unread.
func (q *chunkQueue) peek() []byte {
	if q.head == nil {
		return nil
	}
	return q.head.bytes[q.head.start:q.head.end]
}

func (q *chunkQueue) discard() {
	for q.head != nil {
		q.releaseHead()
	}
	q.size = 0
}

func (q *chunkQueue) releaseHead() {
	used := q.head
	q.head = used.next
	if q.head == nil {
		q.tail = nil
	}
	used.next, used.start, used.end = nil, 0, 0
	chunks.Put(used)
	chunksInUse.Add(-1)
}
