package spool

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"strings"

	"hotpath/internal/platform/disk"
)

// recover reads the folder. Each step may be cut short and done again.
func (l *Log) recover() error {
	if err := disk.MkdirAll(l.fs, filepath.Join(l.dir, cursorDir)); err != nil {
		return err
	}
	if err := l.loadID(); err != nil {
		return err
	}
	if err := l.loadSegments(); err != nil {
		return err
	}
	if err := l.loadCursors(); err != nil {
		return err
	}
	// A cursor beyond the end means that records were destroyed after they had been read. New
	// records must not take their places, or that cursor would pass them by.
	for _, c := range l.cursors {
		for _, p := range []Position{c.mark.At, c.mark.Promised} {
			if l.head.Seq < p.Seq {
				l.head = place{p.Seq, l.head.Offset + 1}
			}
		}
	}
	// The last process may have died before it synced a name that we now rely on.
	return errors.Join(l.fs.SyncDir(l.dir), l.fs.SyncDir(filepath.Join(l.dir, cursorDir)))
}

var validID = regexp.MustCompile(`^[a-z2-7]{12}$`)

func (l *Log) loadID() error {
	name := filepath.Join(l.dir, "id")
	text, err := disk.ReadFile(l.fs, name, 64)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if l.id = strings.TrimSpace(string(text)); validID.MatchString(l.id) {
		return nil
	}
	l.id = strings.ToLower(rand.Text()[:12])
	return disk.Replace(l.fs, name, []byte(l.id+"\n"))
}

func (l *Log) loadSegments() error {
	names, err := l.fs.List(l.dir)
	if err != nil {
		return err
	}
	for _, name := range names {
		if strings.HasSuffix(name, disk.TempSuffix) {
			_ = l.fs.Remove(filepath.Join(l.dir, name)) // It only takes room.
		} else if s, ok := parseSegmentName(name); ok {
			if err := l.readHeader(&s); err != nil {
				return err
			}
			l.segments = append(l.segments, s)
		}
	}
	if len(l.segments) == 0 {
		return nil
	}
	return l.recoverTail(l.segments[len(l.segments)-1])
}

// recoverTail sets the head behind the last whole record of the last segment, which is empty unless
// the last process crashed. Damage before that record is left for readers to set aside.
func (l *Log) recoverTail(s segment) error {
	file, err := l.fs.Open(l.path(s))
	if err != nil {
		return err
	}
	defer file.Close()
	size, err := file.Size()
	if l.head = s.base; err != nil || size <= segmentHeaderSize {
		return err
	}

	w := window{segment: s, file: file, end: s.base.Offset + uint64(size-segmentHeaderSize)}
	for l.head.Offset < w.end {
		e, at, err := w.search(l.head.Offset)
		if err != nil {
			return err
		}
		if at == w.end {
			l.log.Warn("cut a half-written tail off the spool", "file", l.path(s), "bytes", w.end-l.head.Offset)
			break
		}
		l.head = place{e.Seq + 1, at + e.size()}
	}

	// These records may be only in the page cache, and if their sync failed the system counts them
	// as written. So they are written again.
	kept := s.fileOffset(l.head.Offset)
	if err := file.Truncate(kept); err != nil {
		return err
	}
	if _, err := io.CopyBuffer(io.NewOffsetWriter(file, 0), io.NewSectionReader(file, 0, kept), make([]byte, writeChunk)); err != nil {
		return err
	}
	return file.Sync()
}
