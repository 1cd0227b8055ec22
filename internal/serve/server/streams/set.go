// Package streams carries each route.Stream to its client. There is a carrier for each way that a
// request comes in: [Set.Park] for the fast lane, [Set.Multiplex] for HTTP/2 and [Set.Follow] for net/http.
package streams

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"
)

const (
	// pieceSize is how much of a stream is written at a time. A client must take that much
	// within write_timeout, and it is the most that is ever copied for one that is slow.
	pieceSize = 32 << 10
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

// A Set holds a listener's streams, whichever way they came in.
type Set struct {
	writeTimeout time.Duration
	hangups      *hangupWatcher
	writers      *writerPool
	ending       atomic.Bool

	mu     sync.Mutex
	open   map[carrier]struct{}
	cutoff *time.Timer
}

// NewSet returns a Set that cuts a client which takes nothing for writeTimeout.
func NewSet(writeTimeout time.Duration) (*Set, error) {
	hangups, err := newHangupWatcher()
	return &Set{writeTimeout: writeTimeout, hangups: hangups, writers: newWriterPool(), open: map[carrier]struct{}{}}, err
}

func (s *Set) add(c carrier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.open[c] = struct{}{}
}

func (s *Set) remove(c carrier) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, c)
}

func (s *Set) each(f func(carrier)) {
	s.mu.Lock()
	all := slices.Collect(maps.Keys(s.open))
	s.mu.Unlock()
	for _, c := range all {
		f(c)
	}
}

// next returns what a stream has to send, and whether that is the last of it.
func (s *Set) next(stream route.Stream) (chunk []byte, last bool) {
	if s.ending.Load() {
		return stream.Farewell(), true
	}
	return stream.Next(), false
}

// End gives every stream its farewell, and soon cuts those whose clients are not reading.
func (s *Set) End() {
	if s.ending.Swap(true) {
		return
	}
	s.each(carrier.wake)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cutoff = time.AfterFunc(farewellTime, func() { s.each(carrier.cut) })
}

// Close follows End. It cuts what is left and waits for the set's goroutines.
func (s *Set) Close() {
	s.mu.Lock()
	if s.cutoff != nil {
		s.cutoff.Stop()
	}
	s.mu.Unlock()
	s.each(carrier.cut)
	s.hangups.close()
	s.writers.wait()
}
