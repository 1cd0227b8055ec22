// Package rejected keeps invalid events and broken bodies, with their reasons: in files, from which
// they can be mended and imported, and the latest also in memory. It alone knows the files' format.
package rejected

import (
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"sync"
	"time"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/platform/disk"
)

// A Log is the rejected events of one node. It never keeps an erased user's.
type Log struct {
	erased *erased.Store

	mu     sync.Mutex
	files  rollingFiles
	latest latest
	total  int // ever added
	grown  chan struct{}
	// guard is set once the process has given up the data folder, and isBehind once that has failed to hold.
	guard    *erased.Guard
	isBehind bool
}

// Open reads the latest rejections in dir. It writes none until it has a limit. list may be nil.
func Open(dir string, list *erased.Store, log *slog.Logger) *Log {
	files := rollingFiles{fs: disk.WithTimeout(disk.OS, disk.Patience), dir: dir, log: log, open: map[string]*openFile{}}
	l := &Log{erased: list, files: files, latest: newLatest(), grown: make(chan struct{})}
	l.restore()
	return l
}

// SetLimit bounds the files' bytes. It takes effect on the folder with the next line, which starts a new file.
func (l *Log) SetLimit(limit int64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit != l.files.limit {
		l.files.close()
		l.files.limit = limit
	}
}

// Close is called once nothing more is added.
func (l *Log) Close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.close()
}

// A Request is what one request could not store, as it was sent.
type Request struct {
	ReceivedAt time.Time
	SourceName string
	Type       string
	Envelope   []byte
	Invalid    []event.Rejection
	// IsKey recognises write keys, which are never kept.
	IsKey func(text string) bool
	// Hide, if set, returns what may be kept of a body or an envelope, or else nil.
	Hide func(sent []byte) []byte
}

func (req *Request) redact(sent []byte) []byte {
	kept := withoutKeys(sent, req.IsKey)
	if req.Hide == nil {
		return kept
	}
	return req.Hide(kept)
}

// Add keeps a request's rejections. It searches and encodes them outside the lock, so that a large
// one holds up no other sender.
func (l *Log) Add(req *Request) {
	list := l.erased.List()
	envelope := req.redact(req.Envelope)
	for _, invalid := range req.Invalid {
		r := Rejection{
			ReceivedAt: req.ReceivedAt.UTC().Truncate(time.Millisecond), SourceName: req.SourceName, Type: req.Type,
			Reason: invalid.Reason, Envelope: req.Envelope, Body: invalid.Raw,
		}
		if !r.screen(list) {
			continue
		}
		if r.WithheldBytes == 0 {
			r.Envelope, r.Body = envelope, req.redact(invalid.Raw)
		}
		if r.Body == nil {
			r.WithheldBytes = len(invalid.Raw)
		}
		// The list has only the hash of a device that was stored hashed.
		if req.Hide == nil || r.screen(list) {
			l.write(&r, list)
		}
	}

	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.flush()
	close(l.grown)
	l.grown = make(chan struct{})
}

// write adds a rejection that has been screened with that list.
func (l *Log) write(r *Rejection, screened *erased.List) {
	brief, line := briefOf(r), r.line()
	l.mu.Lock()
	defer l.mu.Unlock()
	release, knowsErasures := l.holdErasures()
	defer release()
	// An erasure changes the list and then calls Seal. So under the lock, either this line gets into a
	// file that the erasure will search, or the change is seen here.
	if !knowsErasures || l.erased.List() != screened {
		r.withhold()
		brief, line = briefOf(r), r.line()
	}
	l.remember(brief)
	line.writeTo(func(length int) io.Writer { return l.files.reserve(r.SourceName, length) })
}

// Seal readies the log for an erasure, whose ids are on the list by now. It returns the names of the
// files, to none of which it writes again, and forgets what in memory may be an erased user's.
func (l *Log) Seal() (names []string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.close()
	l.screenLatest()
	return Files(l.files.fs, l.files.dir)
}

// Files names what is in a log's folder, which does not exist before the first line.
func Files(files disk.FS, dir string) ([]string, error) {
	names, err := files.List(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// LeaveFolder is called as the process gives up the data folder, after which it hears of no erasure.
// Its last requests keep their bodies only for as long as guard holds.
func (l *Log) LeaveFolder(guard *erased.Guard) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.flush()
	l.guard = guard
}

// holdErasures reports whether this process's list of erased ids is the data folder's, and keeps it so
// until release. It is called with the lock held.
func (l *Log) holdErasures() (release func(), isCurrent bool) {
	if l.guard == nil || l.isBehind {
		return func() {}, !l.isBehind
	}
	letGo, isCurrent := l.guard.Hold()
	if !isCurrent {
		l.isBehind = true
		l.files.close() // An erasure may replace that file.
		return func() {}, false
	}
	return func() {
		l.files.flush() // An erasure that starts next must find the line.
		letGo()
	}, true
}
