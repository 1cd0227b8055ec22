package spool

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"

	"hotpath/internal/platform/disk"
)

// An Entry is a record with its number.
type Entry struct {
	Record
	Seq uint64
}

// A rawReader goes through the log in order. It is for one goroutine.
type rawReader struct {
	log    *Log
	at     place
	window window
	end    place // of the window
}

// Close lets go of the reader's file. The reader can still be used.
func (r *rawReader) Close() {
	if r.window.file != nil {
		_ = r.window.file.Close() // It was only read.
	}
	r.window = window{buffer: r.window.buffer[:0]}
}

// Next returns the next entry, or false on reaching until, which must not be beyond the head. The
// entry's Data lasts until the next call. Damage is set aside and passed over; an error is the
// disk's refusal to read, and Next may be tried again.
func (r *rawReader) Next(until place) (Entry, bool, error) {
	for r.at.Before(until) {
		if r.at.Offset >= r.window.end {
			if err := r.open(until); err != nil {
				return Entry{}, false, err
			}
			continue
		}
		e, at, err := r.window.search(r.at.Offset)
		if err != nil {
			return Entry{}, false, err
		}
		if at > r.at.Offset {
			r.log.setAside(&r.window, r.at.Offset, at)
			if r.at = (place{e.Seq, at}); at == r.end.Offset {
				r.at = r.end
			}
			continue
		}
		r.at = place{e.Seq + 1, at + e.size()}
		return e, true, nil
	}
	// A file that is held open keeps its room on the disk after it has been removed.
	r.Close()
	return Entry{}, false, nil
}

// open points the window at the segment that holds the reader's position, or moves the position
// past a segment that is gone.
func (r *rawReader) open(until place) error {
	r.Close()
	s, end := r.log.locate(r.at.Offset)
	if r.at.Before(s.base) {
		r.at = s.base
		return nil
	}
	if until.Before(end) {
		end = until
	}
	file, err := r.log.fs.Open(r.log.path(s))
	if errors.Is(err, fs.ErrNotExist) {
		if !r.at.Before(r.log.oldest()) { // If it is, the segment was trimmed just now.
			r.log.setAside(nil, r.at.Offset, end.Offset)
		}
		r.at = end
		return nil
	}
	if err == nil {
		r.window.segment, r.window.file, r.window.end, r.end = s, file, end.Offset, end
	}
	return err
}

// setAside counts the unreadable stretch between two offsets, once, and keeps a copy of whatever w
// has of it. Failing to do so must not hold up the records that follow.
func (l *Log) setAside(w *window, from, to uint64) {
	l.mu.Lock()
	known := l.damaged[from]
	l.damaged[from] = true
	l.mu.Unlock()
	if known {
		return
	}
	l.metrics.damaged.Inc()
	var data []byte
	var err error
	if w != nil {
		data, err = w.bytes(from, int(to-from))
	}
	name := filepath.Join(l.dir, "damaged", fmt.Sprintf("%020d.bin", from))
	if len(data) > 0 {
		if err = disk.MkdirAll(l.fs, filepath.Dir(name)); err == nil {
			err = disk.Replace(l.fs, name, data)
		}
	}
	l.log.Error("passed over damage in the spool", "offset", from, "bytes", to-from, "bytes_kept", len(data), "copy", name, "error", err)
}
