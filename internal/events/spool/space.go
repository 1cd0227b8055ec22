package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"hotpath/internal/platform/config"
)

// Usage is how much the log holds.
type Usage struct {
	Bytes            uint64 `json:"bytes"`
	UndeliveredBytes uint64 `json:"undelivered_bytes"`
	MaxBytes         uint64 `json:"max_bytes"`
	// Damaged counts the stretches that were found unreadable since Open.
	Damaged int `json:"damaged"`
}

// Usage returns the present figures.
func (l *Log) Usage() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	u := Usage{MaxBytes: uint64(l.config.MaxSize), Damaged: len(l.damaged)}
	if len(l.segments) > 0 {
		u.Bytes = l.head.Offset - l.segments[0].base.Offset
		u.UndeliveredBytes = min(u.Bytes, l.head.Offset-l.delivered())
	}
	return u
}

// delivered is the offset that every cursor has passed. It is called with the lock held.
func (l *Log) delivered() uint64 {
	if len(l.cursors) == 0 {
		return 0
	}
	offset := l.head.Offset
	for _, c := range l.cursors {
		offset = min(offset, l.offsetOf(c.mark.At))
	}
	return offset
}

// full says which limit, if any, stops intake.
func (c *committer) full() error {
	if u := c.Usage(); u.UndeliveredBytes >= u.MaxBytes {
		return fmt.Errorf("%w: %v wait for a sink, and ingest.spool.max_size is %v", ErrFull, config.Size(u.UndeliveredBytes), c.config.MaxSize)
	}
	return c.lowOnDisk()
}

func (c *committer) lowOnDisk() error {
	free, err := c.fs.Free(c.dir)
	if err == nil && config.Size(free) < c.config.MinFree {
		err = fmt.Errorf("%w: its disk has %v free, and ingest.spool.min_free is %v", ErrFull, config.Size(free), c.config.MinFree)
	}
	return err
}

// tend applies the age limits, and looks for the end of any trouble: a load balancer that has seen
// the trouble sends no request that could find it gone.
func (c *committer) tend() {
	head, _ := c.end()
	last, _ := c.locate(head.Offset)
	if time.Since(last.created) >= c.config.segmentAge() || c.Usage().UndeliveredBytes == 0 && errors.Is(c.lowOnDisk(), ErrFull) {
		c.sealSegment()
	}
	c.trim()

	err := c.full()
	if err == nil && c.Trouble() != nil {
		err = c.startSegment(head)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.setTrouble(err)
}

// trim removes delivered segments that are past a limit. It goes oldest first and syncs each step,
// so that no crash leaves a gap.
func (c *committer) trim() {
	for len(c.doomed) > 0 || c.doomOldest(errors.Is(c.lowOnDisk(), ErrFull)) {
		err := c.fs.Remove(c.path(c.doomed[0]))
		if err == nil || errors.Is(err, fs.ErrNotExist) {
			err = c.fs.SyncDir(c.dir)
		}
		if err != nil {
			c.log.Warn("cannot remove a delivered spool segment", "error", err)
			return
		}
		c.doomed = c.doomed[1:]
	}
}

func (c *committer) doomOldest(lowOnDisk bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.segments) < 2 {
		return false
	}
	oldest, next, delivered := c.segments[0], c.segments[1], c.delivered()
	if delivered < next.base.Offset {
		return false
	}
	if lowOnDisk || time.Since(next.created) >= c.config.RetainAge ||
		delivered-oldest.base.Offset > uint64(c.config.RetainSize) || c.head.Offset-oldest.base.Offset > uint64(c.config.MaxSize) {
		c.doomed, c.segments = append(c.doomed, oldest), c.segments[1:]
		return true
	}
	return false
}
