package spool

import (
	"errors"
	"io/fs"
	"math"
	"slices"
	"time"

	"hotpath/internal/platform/disk"
)

// checkFilesEvery is also how long a segment's file must stay away before its records count as lost.
const checkFilesEvery = 5 * time.Second

// maintain applies the age limits, and looks for trouble and for its end: a load balancer that has
// seen the trouble sends no request that could find it gone.
func (c *committer) maintain() {
	if c.file != nil && errors.Is(c.file.CheckLinked(), fs.ErrNotExist) {
		c.setTrouble(c.startSegment())
	}
	if time.Since(c.filesChecked) >= checkFilesEvery {
		c.checkFiles()
	}
	if c.shouldSeal() {
		c.sealSegment()
	}
	c.trim()

	// This write is also what finds an idle disk hung.
	err := c.saveHead()
	if !errors.Is(err, disk.ErrHung) {
		err = c.full()
	}
	if err == nil && c.Trouble() != nil {
		err = c.startSegment()
	}
	c.setTrouble(err)
}

// shouldSeal reports whether retention is waiting for the last segment to end.
func (c *committer) shouldSeal() bool {
	if len(c.segments) == 0 {
		return false
	}
	if time.Since(c.last().created) >= c.config.Load().segmentAge() {
		return true
	}
	return c.Usage().UndeliveredBytes == 0 && errors.Is(c.lowOnDisk(), ErrFull)
}

func (c *committer) last() *segment { return c.segments[len(c.segments)-1] }

// startSegment begins a segment at the head, in place of an empty one that begins there.
func (c *committer) startSegment() error {
	c.closeFile()
	c.saveTags()
	s := &segment{base: c.head, version: formatVersion, created: time.Now(), latest: math.MinInt64, latestKnown: true}
	if err := disk.Replace(c.fs, c.path(s), s.header()); err != nil {
		return err
	}
	c.mu.Lock()
	if len(c.segments) > 0 && c.last().base == c.head {
		c.segments = c.segments[:len(c.segments)-1]
	}
	c.segments = append(c.segments, s)
	c.mu.Unlock()

	file, err := c.fs.Open(c.path(s))
	if err != nil {
		return err
	}
	c.file, c.tags = file, newTagCopy(s)
	return nil
}

// sealSegment ends the last segment, if it has records, by starting an empty one. A sealed segment
// needs no recovery, and can be removed.
func (c *committer) sealSegment() {
	if len(c.segments) > 0 && c.last().base != c.head {
		_ = c.startSegment() // Unsealed, it is as safe as after a crash.
	}
}

// closeFile also saves a file that was deleted since its last commit, as nothing could afterwards.
func (c *committer) closeFile() {
	if c.file == nil {
		return
	}
	if errors.Is(c.file.CheckLinked(), fs.ErrNotExist) {
		c.restoreSegment()
	}
	_ = c.file.Close() // All that counts in it has been synced.
	c.file = nil
}

// restoreSegment writes the last segment anew, from the open file that has lost its name.
func (c *committer) restoreSegment() {
	s := c.last()
	content := make([]byte, s.fileOffset(c.head.offset))
	_, err := c.file.ReadAt(content, 0)
	if err == nil {
		err = disk.Replace(c.fs, c.path(s), content)
	}
	if err != nil {
		c.log.Error("the spool's open segment was deleted or moved, and cannot be written again", "file", c.path(s), "error", err)
		return
	}
	c.log.Error("the spool's open segment was deleted or moved, and has been written again", "file", c.path(s))
}

// restoreID keeps the next start from taking this spool for another, in which the sinks have no place.
func (c *committer) restoreID() {
	if c.saveID() == nil { // The next look tries again.
		c.log.Warn("the spool's id file was deleted, and has been written again")
	}
}

// checkFiles finds the segments that someone has deleted. One look proves nothing: a network file
// system, or a tool that moves files, can hide one for a moment.
func (c *committer) checkFiles() {
	c.filesChecked = time.Now()
	names, err := c.fs.List(c.dir)
	if err != nil {
		return // With the whole folder away, readers wait for it.
	}
	if !slices.Contains(names, idFile) {
		c.restoreID()
	}
	for _, s := range c.segments {
		_, present := slices.BinarySearch(names, s.name())
		missing := s.absent && !present
		s.absent = !present
		c.mu.Lock()
		end := c.endOf(s)
		c.mu.Unlock()
		// Reported first, so that no sink passes the gap before `ack: sinks` can know of it.
		if missing {
			c.reportLoss(s.base.seq, end.seq, "file", c.path(s), "cause", "the file was deleted")
		}
		s.missing.Store(missing)
	}
}
