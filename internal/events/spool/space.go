package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"time"

	"hotpath/internal/platform/config"
)

// Usage is how much the log holds, as it lies on the disk.
type Usage struct {
	Bytes            uint64 `json:"bytes"`
	UndeliveredBytes uint64 `json:"undelivered_bytes"`
	MaxBytes         uint64 `json:"max_bytes"`
	// Damaged counts the stretches that were found unreadable or deleted since Open.
	Damaged int `json:"damaged"`
}

// Usage returns the present figures.
func (l *Log) Usage() Usage {
	l.mu.Lock()
	defer l.mu.Unlock()
	return Usage{
		Bytes:            l.head.offset - l.oldest().offset,
		UndeliveredBytes: l.head.offset - l.offsetOf(l.delivered()),
		MaxBytes:         uint64(l.config.Load().MaxSize),
		Damaged:          len(l.losses),
	}
}

// delivered is the position that every cursor has passed. It is called with the lock held.
func (l *Log) delivered() Position {
	if len(l.cursors) == 0 {
		return Position{}
	}
	p := l.head.position()
	for _, c := range l.cursors {
		p.Seq = min(p.Seq, c.mark.At.Seq)
	}
	return p
}

// full says which limit, if any, stops intake.
func (c *committer) full() error {
	diskErr := c.lowOnDisk()
	u := c.Usage()
	if u.UndeliveredBytes >= u.MaxBytes {
		return fmt.Errorf("%w: %v wait for a sink, and ingest.spool.max_size is %v", ErrFull, config.Size(u.UndeliveredBytes), config.Size(u.MaxBytes))
	}
	return diskErr
}

func (c *committer) lowOnDisk() error {
	free, err := c.fs.Free(c.dir)
	if err != nil {
		return err
	}
	c.metrics.free.Set(float64(free))
	minFree := c.config.Load().MinFree
	if config.Size(free) < minFree {
		return fmt.Errorf("%w: its disk has %v free, and ingest.spool.min_free is %v", ErrFull, config.Size(free), minFree)
	}
	return nil
}

// trim removes delivered segments that are past a limit. It goes oldest first and syncs each step,
// so that no crash leaves a gap.
func (c *committer) trim() {
	for len(c.removing) > 0 || c.retireOldest() {
		if err := c.removeFiles(c.removing[0]); err != nil {
			if c.Trouble() == nil {
				c.log.Warn("cannot remove a delivered spool segment", "error", err)
			}
			return
		}
		c.removing = c.removing[1:]
	}
}

func (c *committer) removeFiles(s *segment) error {
	for _, name := range []string{c.tagsPath(s), c.path(s)} {
		if err := c.fs.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return c.fs.SyncDir(c.dir)
}

// retireOldest takes the oldest segment out of the log, if it may go.
func (c *committer) retireOldest() bool {
	if len(c.segments) < 2 || !c.isDelivered() || !c.isPastALimit() {
		return false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.delivered().Seq < c.segments[1].base.seq { // A replay has begun meanwhile.
		return false
	}
	c.removing = append(c.removing, c.segments[0])
	c.segments = c.segments[1:]
	return true
}

// isDelivered and isPastALimit are about the oldest segment.
func (c *committer) isDelivered() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.delivered().Seq >= c.segments[1].base.seq
}

func (c *committer) isPastALimit() bool {
	limits, u := c.config.Load(), c.Usage()
	if u.Bytes > u.MaxBytes || u.Bytes-u.UndeliveredBytes > uint64(limits.RetainSize) || errors.Is(c.lowOnDisk(), ErrFull) {
		return true
	}
	// The next segment's date says when to look, and the records' own times decide. They may be
	// wrong too, so they keep a segment for at most another retain_age.
	oldest, next := c.segments[0], c.segments[1]
	cutoff := time.Now().Add(-limits.RetainAge)
	if next.created.After(cutoff) {
		return false
	}
	if oldest.due.IsZero() {
		oldest.due = time.Now()
	}
	return !oldest.due.After(cutoff) || c.isOlder(oldest, cutoff)
}
