package spool

import (
	"runtime"
	"time"

	"hotpath/internal/platform/disk"
)

const (
	// writeChunk bounds the buffer in which records are framed. Smaller writes cost more in the kernel.
	writeChunk = 1 << 20
	tendEvery  = time.Second
	maxYields  = 4
	// ampleGroup is worth a sync as it is. Waiting for every client would leave none to be read
	// while the disk works.
	ampleGroup = 512
)

// The committer is the one goroutine that writes and removes segments.
type committer struct {
	*Log
	// file is that of the last segment, or nil if the next write must start a segment. A segment is
	// written only by the process that made it, and never again after a failure.
	file   disk.File
	active segment
	buffer []byte
	spare  []Record
	// synced is a group that is durable, but has not been told so.
	synced *Group
	doomed []segment // out of the log, but not yet off the disk
}

func (c *committer) run() {
	ticker := time.NewTicker(tendEvery)
	defer ticker.Stop()
	for {
		if len(c.wake) == 0 {
			c.announce()
		}
		select {
		case <-ticker.C:
			c.announce()
			c.tend()
		case <-c.wake:
			g, head, closed := c.take()
			if g != nil {
				end, err := c.commit(g.records, head)
				c.finish(g, end, err)
			}
			if closed {
				c.announce()
				c.sealSegment()
				c.closeFile()
				return
			}
		}
	}
}

// take returns the group to commit, if any. First it lets runnable requests join: on a busy core
// the committer would otherwise run as soon as one had arrived, and sync for that one alone.
func (c *committer) take() (g *Group, head place, closed bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for size, yields := 0, 0; size < len(c.filling.records) && len(c.filling.records) < ampleGroup && yields < maxYields; yields++ {
		size = len(c.filling.records)
		c.mu.Unlock()
		runtime.Gosched()
		c.mu.Lock()
	}
	if len(c.filling.records) > 0 {
		c.writing, c.filling, c.spare = c.filling, newGroup(c.filling.NextSeq(), c.spare), nil
	}
	return c.writing, c.head, c.closed
}

func (c *committer) commit(records []Record, head place) (end place, err error) {
	if err := c.prepare(head); err != nil {
		return head, err
	}
	start := time.Now()
	end, err = c.write(records, head)
	if c.announce(); err == nil {
		err = c.file.Sync()
	}
	if err != nil {
		c.metrics.failures.Inc()
		// What ends this segment at head is its successor. Cutting it as well gives a full disk
		// its room back.
		_ = c.file.Truncate(c.active.fileOffset(head.Offset))
		_ = c.startSegment(head) // The next commit tries again.
		return head, err
	}
	c.metrics.commits.Observe(time.Since(start).Seconds())
	c.metrics.records.Add(float64(len(records)))
	return end, nil
}

// prepare sees to it that there is room, and a segment to write to.
func (c *committer) prepare(head place) error {
	if c.full() != nil {
		c.trim()
		if err := c.full(); err != nil {
			return err
		}
	}
	if c.file == nil || head.Offset-c.active.base.Offset >= c.config.segmentSize() {
		c.trim()
		return c.startSegment(head)
	}
	return nil
}

func (c *committer) write(records []Record, at place) (place, error) {
	b := c.buffer[:0]
	for i := range records {
		b = appendRecord(b, &records[i], at)
		at = place{at.Seq + 1, at.Offset + records[i].size()}
		if len(b) >= writeChunk || i == len(records)-1 {
			if _, err := c.file.WriteAt(b, c.active.fileOffset(at.Offset)-int64(len(b))); err != nil {
				return at, err
			}
			b = b[:0]
		}
	}
	c.buffer = b
	return at, nil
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

func (c *committer) finish(g *Group, end place, err error) {
	c.announce() // for a commit that failed before it wrote
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setTrouble(err)
	clear(g.records)
	c.writing, c.spare = nil, g.records[:0]
	if err == nil {
		c.head, c.synced = end, g
		return
	}
	// The next group counted on this one: its numbers follow on, and its members may be waiting for
	// records that they found here.
	for _, failed := range []*Group{g, c.filling} {
		failed.err = err
		close(failed.done)
	}
	c.filling = newGroup(c.head.Seq, nil)
}

// setTrouble is called with the lock held.
func (c *committer) setTrouble(err error) {
	if err != nil && c.trouble == nil {
		c.log.Error("the spool refuses events", "error", err)
	} else if err == nil && c.trouble != nil {
		c.log.Info("the spool takes events again")
	}
	c.trouble = err
}

// startSegment begins a segment at head, in place of an empty one that begins there.
func (c *committer) startSegment(head place) error {
	c.closeFile()
	s := segment{head, time.Now()}
	if err := disk.Replace(c.fs, c.path(s), s.header()); err != nil {
		return err
	}
	c.mu.Lock()
	if last := len(c.segments) - 1; last >= 0 && c.segments[last].base == head {
		c.segments = c.segments[:last]
	}
	c.segments = append(c.segments, s)
	c.mu.Unlock()

	file, err := c.fs.Open(c.path(s))
	if err == nil {
		c.file, c.active = file, s
	}
	return err
}

// sealSegment ends the last segment, if it has records, by starting an empty one. A sealed segment
// needs no recovery, and can be removed.
func (c *committer) sealSegment() {
	head, _ := c.end()
	if last, _ := c.locate(head.Offset); last.base != head {
		_ = c.startSegment(head) // Unsealed, it is as safe as after a crash.
	}
}

func (c *committer) closeFile() {
	if c.file != nil {
		_ = c.file.Close() // All that counts in it has been synced.
		c.file = nil
	}
}
