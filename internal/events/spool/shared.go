package spool

import (
	"sort"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxShared bounds the memory of the shared blocks.
	maxShared = 8 << 20
	// sharedFor is how long after a reader last came for a text the texts are still kept.
	sharedFor = 5 * time.Second
)

// sharedBlocks are the newest blocks, in memory and plain. A reader that keeps up takes its records
// from here, and neither reads nor inflates them.
type sharedBlocks struct {
	// wantedUntil, in Unix nanoseconds, spares a node whose sinks all join blocks the copying.
	wantedUntil atomic.Int64

	mu     sync.RWMutex
	blocks []*newBlock // in order, but not always adjoining
	size   int
}

func (s *sharedBlocks) isWanted() bool { return time.Now().UnixNano() < s.wantedUntil.Load() }

func (b *newBlock) memory() int { return cap(b.packed) + cap(b.text) }

// add takes over a block that is durable.
func (s *sharedBlocks) add(b *newBlock) {
	if len(b.plainText()) == 0 {
		b.release()
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.blocks = append(s.blocks, b)
	s.size += b.memory()
	for s.size > maxShared {
		oldest := s.blocks[0]
		s.blocks[0] = nil
		s.blocks = s.blocks[1:]
		s.size -= oldest.memory()
		oldest.release()
	}
}

// find is called with the lock held.
func (s *sharedBlocks) find(p Position) *newBlock {
	i := sort.Search(len(s.blocks), func(i int) bool { return s.blocks[i].end().seq > p.Seq })
	if i < len(s.blocks) && s.blocks[i].holds(p) {
		return s.blocks[i]
	}
	return nil
}

// copyTo loads the block at a reader's position, and reports whether it was here.
func (s *sharedBlocks) copyTo(r *Reader) bool {
	if !r.joins {
		s.wantedUntil.Store(time.Now().Add(sharedFor).UnixNano())
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	b := s.find(r.at)
	if b == nil {
		return false
	}
	r.block = b.header
	r.entries, _ = b.parseIndex(r.entries, b.index())
	r.text = append(r.text[:0], b.plainText()...)
	return true
}

// hasSmall reports whether the record at p is here, in a block that is not worth joining.
func (s *sharedBlocks) hasSmall(p Position) bool {
	s.mu.RLock()
	defer s.mu.RUnlock()
	b := s.find(p)
	return b != nil && !b.worthJoining()
}
