package erased

import (
	"bytes"
	"encoding/binary"
	"slices"
)

// An entry is what the list knows of one id. Its times are in Unix milliseconds.
type entry struct {
	// erased and lifted are the last time of each. On a shared device they are the same.
	erased, lifted int64
	// voided cancels every erasure up to that time, for a device that turned out to be a crowd's.
	voided int64
	// derived marks what a privacy rule makes of an id that has an entry of its own.
	derived bool
	// notes are in order, and distinct.
	notes []note
}

// A note is a noteKind, followed by its value.
type note []byte

type noteKind byte

const (
	// deviceNote and earlierNote have one of a user's anonymousIds or earlier userIds, sealed with the user's id.
	deviceNote noteKind = iota
	earlierNote
	// eitherNote is from version 1, which did not tell those two apart.
	eitherNote
	// aheadNote has the receivedAt of an erased event that was still in the future, as 8 bytes.
	aheadNote
)

func newNote(kind noteKind, value []byte) note { return append(note{byte(kind)}, value...) }

func aheadAt(receivedAt int64) note {
	return binary.BigEndian.AppendUint64(note{byte(aheadNote)}, uint64(receivedAt))
}

func compareNotes(a, b note) int { return bytes.Compare(a, b) }

func sortedNotes(notes []note) []note {
	slices.SortFunc(notes, compareNotes)
	return slices.CompactFunc(notes, func(a, b note) bool { return bytes.Equal(a, b) })
}

// values returns those of the notes of one kind.
func (e *entry) values(kind noteKind) (values [][]byte) {
	for _, n := range e.notes {
		if noteKind(n[0]) == kind {
			values = append(values, n[1:])
		}
	}
	return values
}

func (e *entry) isVoid() bool  { return e.erased <= e.voided }
func (e *entry) inForce() bool { return e.erased > max(e.lifted, e.voided) }

func (e *entry) merge(other *entry) entry {
	return entry{
		erased: max(e.erased, other.erased), lifted: max(e.lifted, other.lifted), voided: max(e.voided, other.voided),
		derived: e.derived && other.derived, notes: sortedNotes(slices.Concat(e.notes, other.notes)),
	}
}

// A packed is an entry as a list holds it, in about ten bytes if it has no notes. Equal entries have equal bytes.
type packed []byte

func (e *entry) appendPacked(b []byte) packed {
	var derived uint64
	if e.derived {
		derived = 1
	}
	for _, number := range [...]uint64{uint64(e.erased), uint64(e.lifted), uint64(e.voided), derived} {
		b = binary.AppendUvarint(b, number)
	}
	for _, n := range e.notes {
		b = appendSized(b, n)
	}
	return b
}

// times unpacks all but the notes, which it returns as they are.
func (p packed) times() (e entry, notes []byte) {
	var numbers [4]uint64
	for i := range numbers {
		number, size := binary.Uvarint(p)
		numbers[i], p = number, p[size:]
	}
	return entry{erased: int64(numbers[0]), lifted: int64(numbers[1]), voided: int64(numbers[2]), derived: numbers[3] == 1}, p
}

// unpack gives the zero entry for nil.
func (p packed) unpack() entry {
	e, rest := p.times()
	for len(rest) > 0 {
		var n note
		n, rest = cutSized(rest)
		e.notes = append(e.notes, n)
	}
	return e
}

// hasAhead allocates nothing, since every event of a lifted user asks.
func hasAhead(notes []byte, receivedAt int64) bool {
	for len(notes) > 0 {
		var n []byte
		n, notes = cutSized(notes)
		if noteKind(n[0]) == aheadNote && int64(binary.BigEndian.Uint64(n[1:])) == receivedAt {
			return true
		}
	}
	return false
}

func appendSized(b, value []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(value))), value...)
}

func cutSized(b []byte) (value, rest []byte) {
	size, start := binary.Uvarint(b)
	end := start + int(size)
	return b[start:end:end], b[end:]
}
