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
	names, reached, err := l.load()
	if err != nil {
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

// load finds the segments, and changes nothing. It returns the folder's names, and a position that the
// log is known to have reached.
func (l *Log) load() (names []string, reached Position, err error) {
	names, err = l.fs.List(l.dir)
	if err != nil {
		return nil, reached, err
	}
	reached, err = l.loadHead()
	if err != nil {
		return nil, reached, err
	}
	return names, reached, l.loadSegments(names)
}

const idFile = "id"

var validID = regexp.MustCompile(`^[a-z2-7]{12}$`)

func (l *Log) loadID(exists bool) (err error) {
	if exists {
		l.id, err = ReadID(l.fs, l.dir)
		if err != nil {
			return err
		}
	}
	if validID.MatchString(l.id) {
		return nil
	}
	l.id = strings.ToLower(rand.Text()[:12])
	return l.saveID()
}

// ReadID returns the [Log.ID] of the spool in dir, without opening it.
func ReadID(files disk.FS, dir string) (string, error) {
	text, err := disk.ReadFile(files, filepath.Join(dir, idFile), 64)
	return strings.TrimSpace(string(text)), err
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

// findHead sets the head behind the last good block of the last segment, which is empty unless the
// last process crashed. The records before reached are known to have been synced. It returns how
// many bytes that segment has behind its header.
func (l *Log) findHead(reached Position) (tail uint64, err error) {
	if len(l.segments) == 0 {
		return 0, nil
	}
	s := l.segments[len(l.segments)-1]
	l.head = s.base
	var f segmentFile
	if err := f.open(l, s, s.base); err != nil {
		return 0, err
	}
	defer f.close()
	size, err := f.file.Size()
	if err != nil || size <= segmentHeaderSize {
		return 0, err
	}
	tail = uint64(size - segmentHeaderSize)
	f.end = location{math.MaxUint64, s.base.offset + tail}
	l.head, err = f.goodEnd(reached)
	return tail, err
}

// recoverTail finds the head, cuts off what follows it, and syncs what is before it.
func (l *Log) recoverTail(reached Position) error {
	tail, err := l.findHead(reached)
	if err != nil || tail == 0 {
		return err
	}
	s := l.segments[len(l.segments)-1]
	if cut := s.base.offset + tail - l.head.offset; cut > 0 {
		l.log.Warn("cut a half-written tail off the spool", "file", l.path(s), "bytes", cut)
	}
	file, err := l.fs.Open(l.path(s))
	if err != nil {
		return err
	}
	defer file.Close()

	// These blocks may be only in the page cache, and if their sync failed the system counts them
	// as written. So they are written again.
	kept := s.fileOffset(l.head.offset)
	if err := file.Truncate(kept); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(io.NewOffsetWriter(file, 0), io.NewSectionReader(file, 0, kept), make([]byte, writeChunk)); err != nil {
		return err
	}
	return file.Sync()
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
