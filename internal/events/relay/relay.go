// Package relay lets ingest go on acknowledging events while the data folder passes to another
// process. Requests that the old process still serves put their events into the new one's spool.
package relay

import (
	"sync"

	"hotpath/internal/events/ingest"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A Switch is an ingest.Store that passes its calls to another, which can be replaced.
type Switch struct {
	mu    sync.RWMutex // held from Pause to Resume
	store ingest.Store
}

// NewSwitch returns a Switch that starts with store.
func NewSwitch(store ingest.Store) *Switch { return &Switch{store: store} }

// Pause waits for the calls of Put that are running, and makes new calls wait for Resume.
func (s *Switch) Pause() { s.mu.Lock() }

// Resume follows Pause. The store must have the same spool as the one before, or refuse everything.
func (s *Switch) Resume(store ingest.Store) {
	s.store = store
	s.mu.Unlock()
}

// Put implements ingest.Store.
func (s *Switch) Put(records []spool.Record) (end uint64, refusal *route.Error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store.Put(records)
}

// Down implements ingest.Store.
func (s *Switch) Down() *route.Error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store.Down()
}

// Await implements ingest.Store. It does not hold up a Pause: a store that is being replaced stops
// its sinks and refuses, and then the next one is asked for the same records.
func (s *Switch) Await(end uint64) *route.Error {
	for {
		store := s.current()
		refusal := store.Await(end)
		if refusal == nil || s.current() == store {
			return refusal
		}
	}
}

func (s *Switch) current() ingest.Store {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store
}

// Refusing is an ingest.Store for a process that has no spool to use.
type Refusing struct{ Reason *route.Error }

// Down implements ingest.Store.
func (r Refusing) Down() *route.Error { return r.Reason }

// Put implements ingest.Store.
func (r Refusing) Put([]spool.Record) (uint64, *route.Error) { return 0, r.Reason }

// Await implements ingest.Store.
func (r Refusing) Await(uint64) *route.Error { return r.Reason }
