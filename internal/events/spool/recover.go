package spool

import (
	"crypto/rand"
	"errors"
	"io"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"hotpath/internal/platform/disk"
)

// recover reads the folder. Each step may be cut short and done again.
func (l *Log) recover() error {
	if err := disk.MkdirAll(l.fs, filepath.Join(l.dir, cursorDir)); err != nil {
		return err
	}
	names, err := l.fs.List(l.dir)
	if err != nil {
		return err
	}
	reached, err := l.loadHead()
	if err != nil {
		return err
	}
	if err := l.loadSegments(names); err != nil {
		return err
	}
	damagedCursors, err := l.loadCursors()
	if err != nil {
		return err
	}
	for _, c := range l.cursors {
		reached.Seq = max(reached.Seq, c.mark.At.Seq, c.mark.Promised.Seq)
	}

	// Nothing has been changed so far, so a folder of a newer format is left as it was.
	l.removeLeftovers(names)
	if err := l.loadID(slices.Contains(names, idFile)); err != nil {
		return err
	}
	if err := l.recoverTail(reached); err != nil {
		return err
	}
	l.findMissingEnds(reached)
	if err := l.rebuildCursors(damagedCursors); err != nil {
		return err
	}
	// The last process may have died before it synced a name that we now rely on.
	return errors.Join(l.fs.SyncDir(l.dir), l.fs.SyncDir(filepath.Join(l.dir, cursorDir)))
}

const idFile = "id"

var validID = regexp.MustCompile(`^[a-z2-7]{12}$`)

func (l *Log) loadID(exists bool) error {
	name := filepath.Join(l.dir, idFile)
	if exists {
		text, err := disk.ReadFile(l.fs, name, 64)
		if err != nil {
			return err
		}
		l.id = strings.TrimSpace(string(text))
	}
	if validID.MatchString(l.id) {
		return nil
	}
	l.id = strings.ToLower(rand.Text()[:12])
	return l.saveID()
}

func (l *Log) saveID() error {
	return disk.Replace(l.fs, filepath.Join(l.dir, idFile), []byte(l.id+"\n"))
}

func (l *Log) loadSegments(names []string) error {
	for _, name := range names {
		s, ok := parseSegmentName(name)
		if !ok {
			continue
		}
		if err := l.readHeader(s); err != nil {
			return err
		}
		l.segments = append(l.segments, s)
	}
	return nil
}

func (l *Log) removeLeftovers(names []string) {
	for _, name := range names {
		if strings.HasSuffix(name, disk.TempSuffix) || isStrayCopy(name, names) {
			_ = l.fs.Remove(filepath.Join(l.dir, name)) // It only takes room.
		}
	}
}

// recoverTail sets the head behind the last good block of the last segment, which is empty unless
// the last process crashed. The records before reached are known to have been synced.
func (l *Log) recoverTail(reached Position) error {
	if len(l.segments) == 0 {
		return nil
	}
	s := l.segments[len(l.segments)-1]
	l.head = s.base
	var f segmentFile
	if err := f.open(l, s, s.base); err != nil {
		return err
	}
	defer f.close()
	size, err := f.file.Size()
	if err != nil || size <= segmentHeaderSize {
		return err
	}

	f.end = location{math.MaxUint64, s.base.offset + uint64(size-segmentHeaderSize)}
	l.head, err = f.goodEnd(reached)
	if err != nil {
		return err
	}
	if l.head.offset < f.end.offset {
		l.log.Warn("cut a half-written tail off the spool", "file", l.path(s), "bytes", f.end.offset-l.head.offset)
	}

	// These blocks may be only in the page cache, and if their sync failed the system counts them
	// as written. So they are written again.
	kept := s.fileOffset(l.head.offset)
	if err := f.file.Truncate(kept); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(io.NewOffsetWriter(f.file, 0), io.NewSectionReader(f.file, 0, kept), make([]byte, writeChunk)); err != nil {
		return err
	}
	return f.file.Sync()
}

// goodEnd finds where the blocks end that are to be kept. A power loss can leave holes in the last
// group, which was never acknowledged, and that is cut at the first. A hole in what had been synced is
// damage, and is left for readers to report.
func (f *segmentFile) goodEnd(reached Position) (location, error) {
	good, next := f.segment.base, f.segment.base
	var h header
	var entries []indexEntry
	for {
		found, err := f.find(&h, next)
		if !found {
			return good, err
		}
		entries, err = f.readIndex(&h, entries)
		if err == nil {
			_, err = f.readStored(&h)
		}
		if err != nil && !errors.Is(err, errDamaged) {
			return good, err
		}
		next = h.end()
		earlierAreSynced := h.flags&flagAfterSync != 0 || h.start.seq <= reached.Seq
		if err == nil && (h.start == good || earlierAreSynced) {
			good = next
		}
	}
}

// findMissingEnds reports the records that were deleted from either end of the log. Readers find
// those from the middle.
func (l *Log) findMissingEnds(reached Position) {
	if found := l.head; found.seq < reached.Seq {
		// New records must not take their numbers, or a cursor could pass them by.
		l.head.seq = reached.Seq
		if len(l.segments) > 0 {
			l.reportLoss(found.seq, reached.Seq, "cause", "the newest segments were deleted or damaged")
		}
	}

	oldest := l.oldest()
	needed := oldest.seq
	for _, c := range l.cursors {
		needed = min(needed, c.mark.At.Seq)
	}
	if needed < oldest.seq {
		// A segment with no file stands in for them, or they would pass for expired.
		standIn := &segment{base: location{needed, oldest.offset}, created: time.Now(), absent: true}
		standIn.missing.Store(true)
		l.segments = slices.Insert(l.segments, 0, standIn)
		l.reportLoss(needed, oldest.seq, "cause", "segments that a sink needed were deleted")
	}
}
