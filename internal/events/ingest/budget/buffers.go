package budget

import (
	"math/bits"
	"sync"
	"weak"
)

// A Buffer has a capacity that is a power of two, whose exponent is its class.
type Buffer struct{ Bytes []byte }

// maxPooledClass is the largest that goes in a sync.Pool. The collector counts what is in one as
// in use, and so lets as much garbage again pile up.
const maxPooledClass = 15

// A bufferPool keeps buffers for use again, until the collector takes them.
type bufferPool struct {
	small [maxPooledClass + 1]sync.Pool

	mu sync.Mutex
	// large buffers are garbage that has not been collected yet. Using them again keeps a run of large
	// requests from piling up more of it, and they keep no memory from being freed.
	large [bits.UintSize][]weak.Pointer[Buffer]
}

func classOf(size int) int { return bits.Len(uint(max(size, 512) - 1)) }

func (p *bufferPool) get(class int) *Buffer {
	var spare *Buffer
	if class <= maxPooledClass {
		spare, _ = p.small[class].Get().(*Buffer)
	} else {
		spare = p.getLarge(class)
	}
	if spare == nil {
		return &Buffer{make([]byte, 0, 1<<class)}
	}
	return spare
}

func (p *bufferPool) getLarge(class int) (spare *Buffer) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for spare == nil && len(p.large[class]) > 0 {
		last := len(p.large[class]) - 1
		spare = p.large[class][last].Value()
		p.large[class] = p.large[class][:last]
	}
	return spare
}

func (p *bufferPool) put(buf *Buffer) {
	buf.Bytes = buf.Bytes[:0]
	class := classOf(cap(buf.Bytes))
	if class <= maxPooledClass {
		p.small[class].Put(buf)
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.large[class] = append(p.large[class], weak.Make(buf))
}
