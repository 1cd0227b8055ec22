package spool

import (
	"fmt"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"time"

	"hotpath/internal/platform/disk"
)

// A segment is one file of records.
type segment struct {
	// base is the position of its first record, and so also where its predecessor's committed
	// records end. Whatever follows them in that file is from a write that failed.
	base    place
	created time.Time
}

func (s segment) name() string { return fmt.Sprintf("%020d-%020d.seg", s.base.Offset, s.base.Seq) }

// fileOffset is where in the segment's file the byte at a log offset lies.
func (s segment) fileOffset(offset uint64) int64 {
	return int64(offset-s.base.Offset) + segmentHeaderSize
}

func (s segment) header() []byte {
	b := le.AppendUint32([]byte(segmentMagic), formatVersion)
	return seal(le.AppendUint64(appendPosition(b, s.base), uint64(s.created.UnixMilli())))
}

func (l *Log) path(s segment) string { return filepath.Join(l.dir, s.name()) }

// parseSegmentName recovers a segment's base, which the name repeats so that a damaged header
// loses no record.
func parseSegmentName(name string) (s segment, ok bool) {
	offset, seq, _ := strings.Cut(strings.TrimSuffix(name, ".seg"), "-")
	s.base.Offset, _ = strconv.ParseUint(offset, 10, 63)
	s.base.Seq, _ = strconv.ParseUint(seq, 10, 63)
	return s, s.name() == name
}

// readHeader checks the segment's version and learns its age.
func (l *Log) readHeader(s *segment) error {
	sealed, err := disk.ReadFile(l.fs, l.path(*s), segmentHeaderSize)
	if err != nil {
		return err
	}
	header, ok := unseal(sealed)
	if !ok || len(sealed) != segmentHeaderSize {
		l.log.Warn("a spool segment's header is damaged; its records are read as usual", "file", l.path(*s))
		s.created = time.Now()
		return nil
	}
	if version := le.Uint32(header[len(segmentMagic):]); version > formatVersion {
		return newerFormat(l.path(*s), version)
	}
	s.created = time.UnixMilli(int64(le.Uint64(header[28:])))
	return nil
}

// locate returns the segment that holds offset, or the first if offset is no longer kept, and
// where its committed records end.
func (l *Log) locate(offset uint64) (s segment, end place) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.segments) == 0 {
		return segment{base: l.head}, l.head
	}
	i := max(0, sort.Search(len(l.segments), func(i int) bool { return l.segments[i].base.Offset > offset })-1)
	if i+1 < len(l.segments) {
		return l.segments[i], l.segments[i+1].base
	}
	return l.segments[i], l.head
}

// oldest is the position of the first record that is still kept.
func (l *Log) oldest() place {
	s, _ := l.locate(0)
	return s.base
}

// lastBase returns the base of the last segment, other than the first, that is early enough.
func (l *Log) lastBase(early func(segment) bool) place {
	l.mu.Lock()
	defer l.mu.Unlock()
	base := l.head
	for i, s := range l.segments {
		if i > 0 && !early(s) {
			break
		}
		base = s.base
	}
	return base
}

// BeforeTime returns a position ahead of all kept records that were appended at t or later.
func (l *Log) BeforeTime(t time.Time) Position {
	return Position{l.lastBase(func(s segment) bool { return s.created.Before(t) }).Seq}
}

// beforeSeq returns a position ahead of all kept records from seq on.
func (l *Log) beforeSeq(seq uint64) place {
	return l.lastBase(func(s segment) bool { return s.base.Seq <= seq })
}
