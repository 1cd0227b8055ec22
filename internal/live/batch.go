package live

import "sync"

// batchSize is how much of a stream of several documents is gathered for one write.
const batchSize = 16 << 10

var (
	batchBuffers = sync.Pool{New: func() any { return new(make([]byte, 0, 2*batchSize)) }}
	tailChunk    = []byte(messageTail)
)

// A batch is what a stream of several documents is sending. Small events are copied together, since
// a write costs far more than the copy. A large one goes out in three chunks and is never copied.
type batch struct {
	// buffer is held only while the server sends it.
	buffer *[]byte
	// largeData and then the tail are still to be sent of a large event.
	largeData []byte
	needsTail bool
	// next is the subscription to look at first, so that a busy document cannot starve the others.
	next int
}

func (v *viewer) nextBatch() []byte {
	b := &v.batch
	for range v.subscriptions {
		if b.isFull() {
			break
		}
		m, notice := v.nextOf(&v.subscriptions[b.next])
		b.next = (b.next + 1) % len(v.subscriptions)
		if notice != nil {
			b.add(notice)
		}
		if m != nil {
			b.addMessage(m)
		}
		if b.isMidEvent() {
			v.sending.Store(m)
		}
	}
	if b.buffer == nil {
		return nil
	}
	return *b.buffer
}

func (b *batch) isFull() bool {
	return b.needsTail || b.buffer != nil && len(*b.buffer) >= batchSize
}

func (b *batch) add(text []byte) {
	if b.buffer == nil {
		b.buffer = batchBuffers.Get().(*[]byte)
	}
	*b.buffer = append(*b.buffer, text...)
}

func (b *batch) addMessage(m *message) {
	b.add(m.head)
	if len(m.data) > batchSize {
		b.largeData, b.needsTail = m.data, true
		return
	}
	b.add(m.data)
	b.add(tailChunk)
}

func (b *batch) isMidEvent() bool { return b.needsTail }

func (b *batch) continueEvent() []byte {
	b.release()
	data := b.largeData
	if data != nil {
		b.largeData = nil
		return data
	}
	b.needsTail = false
	return tailChunk
}

// release is called when the server asks for more, and so has done with the last chunk.
func (b *batch) release() {
	if b.buffer != nil {
		*b.buffer = (*b.buffer)[:0]
		batchBuffers.Put(b.buffer)
		b.buffer = nil
	}
}
