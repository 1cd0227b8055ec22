package server

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

const (
	// streamPiece is how much of a stream is written at a time. A client must take that much
	// within write_timeout, and it is the most that is ever copied for one that is slow.
	streamPiece = 32 << 10
	// farewellTime is how long a stream has, once the server stops, to take what is left for it.
	farewellTime = time.Second
)

// A carrier takes a route.Stream to its client. Its methods may be called from any goroutine.
type carrier interface {
	// wake makes it look for something to send.
	wake()
	// cut makes it give up, even in the middle of a write.
	cut()
}

// A streamSet holds a listener's streams, whichever way they came in.
type streamSet struct {
	writeTimeout time.Duration
	hangups      *hangupWatcher
	writers      *writerPool
	ending       atomic.Bool

	mu     sync.Mutex
	open   map[carrier]struct{}
	cutoff *time.Timer
}

func newStreamSet(writeTimeout time.Duration) (*streamSet, error) {
	hangups, err := newHangupWatcher()
	return &streamSet{writeTimeout: writeTimeout, hangups: hangups, writers: newWriterPool(), open: map[carrier]struct{}{}}, err
}

func (s *streamSet) add(c carrier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[c] = struct{}{}
}

func (s *streamSet) remove(c carrier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, c)
}

func (s *streamSet) each(f func(carrier)) {
	s.mu.Lock()
	all := slices.Collect(maps.Keys(s.open))
	s.mu.Unlock()
	for _, c := range all {
		f(c)
	}
}

// next returns what a stream has to send, and whether that is the last of it.
func (s *streamSet) next(stream route.Stream) (chunk []byte, last bool) {
	if s.ending.Load() {
		return stream.Farewell(), true
	}
	return stream.Next(), false
}

// end gives every stream its farewell, and soon cuts those whose clients are not reading.
func (s *streamSet) end() {
	if s.ending.Swap(true) {
		return
	}
	s.each(carrier.wake)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutoff = time.AfterFunc(farewellTime, func() { s.each(carrier.cut) })
}

// close follows end. It cuts what is left and waits for the set's goroutines.
func (s *streamSet) close() {
	s.mu.Lock()
	if s.cutoff != nil {
		s.cutoff.Stop()
	}
	s.mu.Unlock()
	s.each(carrier.cut)
	s.hangups.close()
	s.writers.wait()
}
