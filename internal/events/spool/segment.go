package spool

import (
	"fmt"
	"path/filepath"
	"sort"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/disk"
)

const (
	segmentMagic      = "HOTSPOOL"
	segmentHeaderSize = 40
	// unknownVersion is that of a segment whose header is damaged.
	unknownVersion = 0
	// landmarkSpacing is how far, in bytes, a reader has to go from a landmark to any block.
	landmarkSpacing = 32 << 10
)

// A location is a place between two blocks.
type location struct {
	// seq counts the records before it, and offset the bytes that they take on the disk.
	seq, offset uint64
}

func (at location) position() Position { return Position{at.seq} }

// A segment is one file of blocks.
type segment struct {
	// base is where its first block begins, and so also where its predecessor's committed blocks
	// end. Whatever follows them in that file is from a write that failed.
	base    location
	version uint32
	// created is only a hint, since the clock may have been wrong.
	created time.Time
	// due is when the committer first found it past retain_age by that hint.
	due time.Time
	// absent says that its file was not there at the committer's last look, and missing that it was
	// not at the last two.
	absent  bool
	missing atomic.Bool

	// The rest is under the log's lock.

	// landmarks are some of its blocks, in order, as far as it has been written or read since Open.
	landmarks   []location
	latest      int64 // of its records' times
	latestKnown bool
}

func (s *segment) name() string { return fmt.Sprintf("%020d-%020d.seg", s.base.offset, s.base.seq) }

func (l *Log) path(s *segment) string { return filepath.Join(l.dir, s.name()) }

// parseSegmentName recovers a segment's base, which the name repeats so that a damaged header
// loses no record.
func parseSegmentName(name string) (*segment, bool) {
	offset, seq, _ := strings.Cut(strings.TrimSuffix(name, ".seg"), "-")
	s := new(segment)
	s.base.offset, _ = strconv.ParseUint(offset, 10, 63)
	s.base.seq, _ = strconv.ParseUint(seq, 10, 63)
	return s, s.name() == name
}

// fileOffset is where in the segment's file the byte at a log offset lies.
func (s *segment) fileOffset(offset uint64) int64 {
	return int64(offset-s.base.offset) + segmentHeaderSize
}

// header has the layout of format 1, and so has the name, so that an older release finds the version.
func (s *segment) header() []byte {
	b := le.AppendUint32([]byte(segmentMagic), s.version)
	b = le.AppendUint64(b, s.base.seq)
	b = le.AppendUint64(b, s.base.offset)
	b = le.AppendUint64(b, uint64(s.created.UnixMilli()))
	return seal(b)
}

// readHeader checks the segment's version and learns its age.
func (l *Log) readHeader(s *segment) error {
	sealed, err := disk.ReadFile(l.fs, l.path(s), segmentHeaderSize)
	if err != nil {
		return err
	}
	s.created = time.Now()
	header, intact := unseal(sealed)
	if !intact || len(sealed) != segmentHeaderSize {
		l.log.Warn("a spool segment's header is damaged; its records are read as usual", "file", l.path(s))
		return nil
	}
	s.version = le.Uint32(header[len(segmentMagic):])
	if s.version > formatVersion {
		return newerFormat(l.path(s), s.version)
	}
	if created := time.UnixMilli(int64(le.Uint64(header[28:]))); created.Before(s.created) {
		s.created = created
	}
	return nil
}

// The functions from here on are called with the lock held.

// addLandmark notes a block's start, if it is far enough beyond the last that was noted.
func (s *segment) addLandmark(at location) {
	last := s.base
	if len(s.landmarks) > 0 {
		last = s.landmarks[len(s.landmarks)-1]
	}
	if at.offset >= last.offset+landmarkSpacing {
		s.landmarks = append(s.landmarks, at)
	}
}

// around returns the known locations on either side of a record. end is the segment's.
func (s *segment) around(seq uint64, end location) (before, after location) {
	before, after = s.base, end
	i := sort.Search(len(s.landmarks), func(i int) bool { return s.landmarks[i].seq > seq })
	if i > 0 {
		before = s.landmarks[i-1]
	}
	if i < len(s.landmarks) {
		after = s.landmarks[i]
	}
	return before, after
}

// segmentOf returns the segment that holds a record, and where its committed blocks end. It returns
// nil for a record before the oldest.
func (l *Log) segmentOf(seq uint64) (s *segment, end location) {
	i := sort.Search(len(l.segments), func(i int) bool { return l.segments[i].base.seq > seq })
	end = l.head
	if i < len(l.segments) {
		end = l.segments[i].base
	}
	if i == 0 {
		return nil, end
	}
	return l.segments[i-1], end
}

func (l *Log) endOf(s *segment) location {
	holder, end := l.segmentOf(s.base.seq)
	if holder != s {
		return s.base
	}
	return end
}

func (l *Log) oldest() location {
	if len(l.segments) == 0 {
		return l.head
	}
	return l.segments[0].base
}
