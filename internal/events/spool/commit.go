package spool

import (
	"runtime"
	"time"

	"hotpath/internal/platform/disk"
)

const (
	// writeChunk is how much is gathered for one write. Smaller ones cost more in the kernel.
	writeChunk    = 1 << 20
	maintainEvery = time.Second
	maxYields     = 4
	// ampleGroup is worth a sync as it is. Waiting for every client would leave none to be read
	// while the disk works.
	ampleGroup = 512
)

// The committer is the one goroutine that writes and removes segments. Since it alone changes the
// log's head and its list of segments, it reads them without the lock.
type committer struct {
	*Log
	// file is that of the last segment, or nil if the next write must start a segment. A segment is
	// written only by the process that made it, and never again after a failure.
	file   disk.File
	buffer []byte
	tags   tagCopy
	// synced is a group that is durable, but has not been told so.
	synced       *Group
	removing     []*segment // out of the log, but not yet off the disk
	filesChecked time.Time
}

func (c *committer) run() {
	ticker := time.NewTicker(maintainEvery)
	defer ticker.Stop()
	for {
		if len(c.wake) == 0 {
			c.announce()
		}
		select {
		case <-ticker.C:
			c.announce()
			c.maintain()
		case <-c.wake:
			g, closed := c.take()
			if g != nil {
				c.commit(g)
			}
			if closed {
				c.announce()
				c.sealSegment()
				c.closeFile()
				_ = c.saveHead() // It only tells of files that are deleted later.
				return
			}
		}
	}
}

// take returns the group to commit, if any. First it lets runnable requests join: on a busy core
// the committer would otherwise run as soon as one had arrived, and sync for that one alone.
func (c *committer) take() (g *Group, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	seen := 0
	for range maxYields {
		size := c.filling.size()
		if size == seen || size >= ampleGroup {
			break
		}
		seen = size
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	if c.filling.size() > 0 {
		c.writing = c.filling
		c.filling = c.newGroup(c.writing.next)
	}
	return c.writing, c.closed
}

func (c *committer) commit(g *Group) {
	blocks := g.pack()
	err := c.prepare()
	if err == nil {
		err = c.store(blocks)
	}
	c.announce() // for a commit that failed before it wrote
	c.setTrouble(err)
	if err != nil {
		c.refuse(g, err)
		return
	}
	c.metrics.records.Add(float64(g.size()))
	c.publish(g, blocks)
}

// prepare sees to it that there is room, and a segment to write to.
func (c *committer) prepare() error {
	if c.full() != nil {
		c.trim()
		if err := c.full(); err != nil {
			return err
		}
	}
	if c.file == nil || c.head.offset-c.last().base.offset >= c.config.Load().segmentSize() {
		c.trim()
		return c.startSegment()
	}
	return nil
}

// store makes the blocks durable, or else ends the segment before them.
func (c *committer) store(blocks []*newBlock) error {
	start := time.Now()
	err := c.write(blocks)
	c.announce()
	if err == nil {
		err = c.file.Sync()
	}
	if err == nil {
		err = c.file.CheckLinked()
	}
	if err == nil {
		c.metrics.commits.Observe(time.Since(start).Seconds())
		return nil
	}

	c.metrics.failures.Inc()
	c.buffer = nil // A write that hangs still has it.
	// What ends this segment at the head is its successor. Cutting it as well gives a full disk its
	// room back.
	_ = c.file.Truncate(c.last().fileOffset(c.head.offset))
	_ = c.startSegment() // The next commit tries again.
	return err
}

func (c *committer) write(blocks []*newBlock) error {
	blocks[0].flags |= flagAfterSync
	c.buffer = c.buffer[:0]
	written := c.head.offset
	for i, b := range blocks {
		b.start.offset = written + uint64(len(c.buffer))
		b.put(b.packed)
		c.buffer = append(c.buffer, b.packed...)
		if len(c.buffer) < writeChunk && i < len(blocks)-1 {
			continue
		}
		if _, err := c.file.WriteAt(c.buffer, c.last().fileOffset(written)); err != nil {
			return err
		}
		written += uint64(len(c.buffer))
		c.buffer = c.buffer[:0]
	}
	return nil
}

// publish moves the head behind a durable group.
func (c *committer) publish(g *Group, blocks []*newBlock) {
	// Shared first, or a reader could see the new head and go to the disk.
	headers := make([]header, len(blocks))
	for i, b := range blocks {
		headers[i] = b.header
		c.tags.add(b)
		c.shared.add(b)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	s := c.last()
	for i := range headers {
		h := &headers[i]
		s.addLandmark(h.start)
		s.latest = max(s.latest, h.latest)
		c.head = h.end()
	}
	c.writing = nil
	c.synced = g
}

// refuse fails a group, and the next one, which counted on it: its numbers follow on, and its
// members may be waiting for records that they found in the first.
func (c *committer) refuse(g *Group, err error) {
	c.mu.Lock()
	next := c.filling
	c.writing = nil
	c.filling = c.newGroup(c.head.seq)
	c.mu.Unlock()
	g.fail(err)
	next.fail(err)
}

// announce wakes the requests of the last synced group, and the readers. While another group waits,
// that one is written first: once woken, they would keep the committer off a busy core, and then
// run out of work just as the disk began its own.
func (c *committer) announce() {
	if c.synced == nil {
		return
	}
	close(c.synced.done)
	c.synced = nil
	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.grown)
	c.grown = make(chan struct{})
}

func (c *committer) setTrouble(err error) {
	c.mu.Lock()
	was := c.trouble
	c.trouble = err
	c.mu.Unlock()
	if err != nil && was == nil {
		c.log.Error("the spool refuses events", "error", err)
	} else if err == nil && was != nil {
		c.log.Info("the spool takes events again")
	}
}
