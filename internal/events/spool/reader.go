package spool

import (
	"errors"
	"hash/crc32"
	"io/fs"

	"hotpath/internal/platform/jsongz"
)

// An Entry is a record with its number.
type Entry struct {
	Record
	Seq uint64
}

// A Reader goes through the log in order. It is for one goroutine.
type Reader struct {
	log *Log
	at  Position

	file segmentFile
	// next is a block in file, at or before the reader's position, from which to look for it.
	next location

	// block is the one whose entries and text are loaded, if its count is not 0.
	block   header
	entries []indexEntry
	text    []byte

	inflater *jsongz.Inflater // made on first use
	// joins says that the reader takes whole blocks where it can, and so needs none shared.
	joins bool
}

// NewReader returns a reader at from, which may be any position.
func (l *Log) NewReader(from Position) *Reader { return &Reader{log: l, at: from} }

// Position is just behind the last entry that was read.
func (r *Reader) Position() Position { return r.at }

// MoveTo puts the reader at p.
func (r *Reader) MoveTo(p Position) { r.at = p }

// Close lets go of the reader's file. The reader can still be used.
func (r *Reader) Close() { r.file.close() }

// Next returns the next entry, or false on reaching until or the head. The entry's Data lasts until
// the next call.
//
// If the next records are gone, the error is a [*Gap], and the reader is behind them. After any other
// error it has not moved, and Next may be tried again.
func (r *Reader) Next(until Position) (Entry, bool, error) {
	if !r.at.Before(until) {
		r.Close() // A file that is held open keeps its room on the disk after it has been removed.
		return Entry{}, false, nil
	}
	if !r.block.holds(r.at) {
		if err := r.load(); err != nil {
			return Entry{}, false, r.passOver(err, until)
		}
	}
	e := &r.entries[r.at.Seq-r.block.start.seq]
	entry := Entry{Record{e.time, e.tag, r.text[e.from:e.to:e.to]}, r.at.Seq}
	r.at.Seq++
	return entry, true, nil
}

// NextKept is Next for a reader that only looks, and passes over gaps.
func (r *Reader) NextKept(until Position) (Entry, bool, error) {
	for {
		e, ok, err := r.Next(until)
		if !isGap(err) {
			return e, ok, err
		}
	}
}

// errAtHead is how seek says that there is no record yet.
var errAtHead = errors.New("the reader is at the head")

// passOver moves the reader behind the gap that err may be, but not beyond until.
func (r *Reader) passOver(err error, until Position) error {
	if errors.Is(err, errAtHead) {
		return nil
	}
	if gap, ok := errors.AsType[*Gap](err); ok {
		gap.To.Seq = min(gap.To.Seq, until.Seq)
		r.at = gap.To
	}
	return err
}

// load makes the block at the reader's position its current one.
func (r *Reader) load() error {
	r.block = header{}
	if r.log.shared.copyTo(r) {
		r.Close()
		return nil
	}
	var h header
	stored, err := r.read(&h)
	if err != nil {
		return err
	}
	if !h.deflated() {
		r.text = append(r.text[:0], stored...)
	} else if !r.inflate(&h, stored) {
		return r.damaged(h.start, h.end())
	}
	r.block = h
	return nil
}

// read sets h and the reader's entries to the block at its position, and returns the stored text.
func (r *Reader) read(h *header) (stored []byte, err error) {
	if err := r.seek(h); err != nil {
		return nil, err
	}
	if err := r.readIndex(h); err != nil {
		return nil, err
	}
	stored, err = r.file.readStored(h)
	if errors.Is(err, errDamaged) {
		return nil, r.damaged(h.start, h.end())
	}
	return stored, err
}

func (r *Reader) readIndex(h *header) (err error) {
	r.block.count = 0
	r.entries, err = r.file.readIndex(h, r.entries)
	if errors.Is(err, errDamaged) {
		return r.damaged(h.start, h.end())
	}
	return err
}

func (r *Reader) inflate(h *header, stored []byte) (intact bool) {
	if r.inflater == nil {
		r.inflater = new(jsongz.Inflater)
	}
	var err error
	r.text, err = r.inflater.Inflate(r.text, h.part(stored))
	return err == nil && crc32.ChecksumIEEE(r.text) == h.textSum
}

// seek sets h to the header of the block at the reader's position, with its file open. Its error may
// be a gap.
func (r *Reader) seek(h *header) error {
	if r.at.Seq < r.next.seq || r.at.Seq >= r.file.end.seq {
		if err := r.open(); err != nil {
			return err
		}
	}
	for {
		found, err := r.file.find(h, r.next)
		switch {
		case err != nil:
			return err
		case !found:
			return r.damaged(r.next, r.file.end)
		case h.start.seq > r.at.Seq:
			return r.damaged(r.next, h.start)
		}
		if h.start.offset/landmarkSpacing != h.end().offset/landmarkSpacing {
			r.addLandmark(h.start)
		}
		if h.holds(r.at) {
			r.next = h.start
			return nil
		}
		r.next = h.end()
	}
}

func (r *Reader) addLandmark(at location) {
	r.log.mu.Lock()
	defer r.log.mu.Unlock()
	r.file.segment.addLandmark(at)
}

// open opens the segment at the reader's position.
func (r *Reader) open() error {
	r.Close()
	l := r.log
	l.mu.Lock()
	s, end := l.segmentOf(r.at.Seq)
	if s != nil {
		r.next, _ = s.around(r.at.Seq, end)
	}
	l.mu.Unlock()
	if r.at.Seq >= end.seq {
		return errAtHead
	}
	if s == nil {
		return &Gap{From: r.at, To: end.position(), Expired: true}
	}

	err := r.file.open(l, s, end)
	if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	missing := s.missing.Load()
	if missing || r.at.Before(l.Oldest()) {
		return &Gap{From: r.at, To: end.position(), Expired: !missing}
	}
	return err
}
