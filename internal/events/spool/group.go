package spool

import (
	"fmt"
	"sync"
)

// A Group is the records that one sync will cover.
type Group struct {
	log         *Log
	first, next uint64
	full        []*newBlock
	open        *newBlock // takes the next record; nil until there is one
	// packing counts the full blocks that are still being compressed.
	packing sync.WaitGroup
	done    chan struct{}
	err     error
}

func (l *Log) newGroup(first uint64) *Group {
	return &Group{log: l, first: first, next: first, done: make(chan struct{})}
}

func (g *Group) size() int { return int(g.next - g.first) }

// NextSeq is the Seq that the next added record will have. After a failed commit it goes back to
// the first record that failed, and those numbers are given out again.
func (g *Group) NextSeq() uint64 { return g.next }

// Add adds a record of 1 to MaxRecordSize bytes. Its Data is in use until Append returns.
func (g *Group) Add(r Record) { g.add(r, 0) }

// AddMarked is Add for a record whose block a reader must not take unread. See [Block.HasMarked].
func (g *Group) AddMarked(r Record) { g.add(r, flagMarked) }

func (g *Group) add(r Record, flags uint16) {
	if len(r.Data) == 0 || len(r.Data) > MaxRecordSize {
		panic(fmt.Sprintf("spool: a record of %d bytes", len(r.Data)))
	}
	if g.open == nil {
		g.open = startBlock(g.next)
	}
	g.open.add(r)
	g.open.flags |= flags
	g.next++
	if g.open.textSize >= fullBlock {
		g.full = append(g.full, g.open)
		g.open = nil
	}
}

// Append calls fill, alone among all appends, to add records. It returns nil once every record
// below the group's NextSeq is durable, whoever added it. After an error the records are not in the
// log, though they may be after a crash.
func (l *Log) Append(fill func(*Group)) error {
	g, filled, err := l.join(fill)
	if g == nil {
		return err
	}
	l.wakeCommitter()
	// Whoever fills a block compresses it. That spreads the work over as many cores as there are
	// requests, while the disk syncs the group before.
	for _, b := range filled {
		b.pack(l.shared.isWanted())
		g.packing.Done()
	}
	<-g.done
	return g.err
}

// join returns the group to wait for, if there is one, and the blocks that the caller must pack.
func (l *Log) join(fill func(*Group)) (*Group, []*newBlock, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		return nil, nil, ErrClosed
	}
	g := l.filling
	before := len(g.full)
	fill(g)
	if g.size() == 0 {
		return l.writing, nil, nil
	}
	filled := g.full[before:]
	g.packing.Add(len(filled))
	return g, filled, nil
}

// pack is for a group that takes no more records. It returns all of its blocks, packed.
func (g *Group) pack() []*newBlock {
	blocks := g.full
	if g.open != nil {
		g.open.pack(g.log.shared.isWanted())
		blocks = append(blocks, g.open)
	}
	g.packing.Wait()
	return blocks
}

// fail is for a group that takes no more records.
func (g *Group) fail(err error) {
	// A request that is woken reuses its buffers, which another may be compressing.
	g.packing.Wait()
	g.err = err
	close(g.done)
}
