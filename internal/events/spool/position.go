package spool

import (
	"errors"
	"math"
	"sort"
	"time"
)

// A Position is a place between two records.
type Position struct {
	// Seq counts the records before it.
	Seq uint64
}

// Before reports whether p is earlier than q.
func (p Position) Before(q Position) bool { return p.Seq < q.Seq }

// Oldest is the position of the first record that is still kept.
func (l *Log) Oldest() Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.oldest().position()
}

// Bytes is the room that the kept records between two positions take on the disk. It reads nothing,
// and so takes the records between two landmarks to be of one size.
func (l *Log) Bytes(from, to Position) uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	if !from.Before(to) {
		return 0
	}
	return l.offsetOf(to) - l.offsetOf(from)
}

// offsetOf is called with the lock held.
func (l *Log) offsetOf(p Position) uint64 {
	s, end := l.segmentOf(p.Seq)
	if s == nil || p.Seq >= end.seq {
		return end.offset
	}
	before, after := s.around(p.Seq, end)
	share := float64(p.Seq-before.seq) / float64(after.seq-before.seq)
	return before.offset + uint64(share*float64(after.offset-before.offset))
}

// Recent returns the earliest position that is at most bytes behind the head, as [Log.Bytes] counts.
func (l *Log) Recent(bytes uint64) Position {
	l.mu.Lock()
	defer l.mu.Unlock()
	oldest := l.oldest().seq
	skipped := sort.Search(int(l.head.seq-oldest), func(i int) bool {
		return l.head.offset-l.offsetOf(Position{oldest + uint64(i)}) <= bytes
	})
	return Position{oldest + uint64(skipped)}
}

// searchLimit is how long BeforeTime reads before it settles for a position that is too early.
const searchLimit = 2 * time.Second

// BeforeTime returns a position ahead of all kept records whose Time is t or later, and of all damage
// that may hide one. It goes by the records' own times, which need not be in order.
func (l *Log) BeforeTime(t time.Time) Position {
	deadline := time.Now().Add(searchLimit)
	at := l.Oldest()
	for time.Now().Before(deadline) {
		l.mu.Lock()
		s, end := l.segmentOf(at.Seq)
		l.mu.Unlock()
		if at.Seq >= end.seq {
			break
		}
		if s != nil && !l.isOlder(s, t) {
			return l.firstBlockSince(at, end.position(), t)
		}
		at = end.position()
	}
	return at
}

// firstBlockSince stops early at a gap or an error, which the caller's reader will then meet.
func (l *Log) firstBlockSince(from, to Position, t time.Time) Position {
	r := l.NewReader(from)
	defer r.Close()
	var h header
	for r.at.Before(to) && r.seek(&h) == nil && h.latest < t.UnixMilli() {
		r.at = h.end().position()
	}
	return r.at
}

// isOlder reports whether every record of a segment is known to be from before t. Damage counts as
// being of the same time as the block that follows it.
func (l *Log) isOlder(s *segment, t time.Time) bool {
	l.mu.Lock()
	known, latest, end := s.latestKnown, s.latest, l.endOf(s)
	l.mu.Unlock()
	if known {
		return latest < t.UnixMilli()
	}
	latest, err := l.readLatest(s.base.position(), end.position())
	if err != nil {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	s.latest, s.latestKnown = latest, true
	return latest < t.UnixMilli()
}

// readLatest returns the latest time in a stretch of the log.
func (l *Log) readLatest(from, to Position) (int64, error) {
	r := l.NewReader(from)
	defer r.Close()
	latest := int64(math.MinInt64)
	var h header
	afterGap := false
	for afterGap || r.at.Before(to) {
		err := r.seek(&h)
		gap, _ := errors.AsType[*Gap](err)
		afterGap = gap != nil
		switch {
		case afterGap:
			r.at = gap.To
		case errors.Is(err, errAtHead):
			return time.Now().UnixMilli(), nil
		case err != nil:
			return 0, err
		default:
			latest = max(latest, h.latest)
			r.at = h.end().position()
		}
	}
	return latest, nil
}
