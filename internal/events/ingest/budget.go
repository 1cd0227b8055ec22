package ingest

import (
	"math/bits"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// A budget lends the buffers that requests hold, up to a limit on their total size.
type budget struct {
	limit int64
	lent  atomic.Int64
	// spare has a pool for each power of two up to maxSpareClass. Larger buffers are rare, and are
	// dropped.
	spare      [maxSpareClass + 1]sync.Pool
	dropped    atomic.Int64
	reclaiming sync.Mutex
}

const maxSpareClass = 21

// A buffer is on loan from a budget, or nil.
type buffer struct{ bytes []byte }

// borrow returns an empty buffer with room for size bytes, or nil if the budget is spent.
func (b *budget) borrow(size int) *buffer {
	class := bits.Len(uint(max(size, 512) - 1))
	if b.lent.Add(1<<class) > b.limit {
		b.lent.Add(-1 << class)
		return nil
	}
	if class <= maxSpareClass {
		if spare, ok := b.spare[class].Get().(*buffer); ok {
			return spare
		}
	} else {
		b.reclaim()
	}
	return &buffer{make([]byte, 0, 1<<class)}
}

// reclaim returns dropped buffers to the system before more are made. Left to its own pace, the
// collector lets a run of huge requests take five times the budget.
func (b *budget) reclaim() {
	b.reclaiming.Lock()
	defer b.reclaiming.Unlock()
	if b.dropped.Load() >= b.limit/2 {
		b.dropped.Store(0)
		debug.FreeOSMemory()
	}
}

func (b *budget) giveBack(buf *buffer) {
	if buf == nil {
		return
	}
	size := cap(buf.bytes)
	b.lent.Add(-int64(size))
	if class := bits.Len(uint(size - 1)); class <= maxSpareClass {
		buf.bytes = buf.bytes[:0]
		b.spare[class].Put(buf)
	} else {
		b.dropped.Add(int64(size))
	}
}
