// Package relay lets ingest go on acknowledging events while the data folder passes to another
// process. Requests that the old process still serves put their events into the new one's spool.
package relay

import (
	"sync"

	"hotpath/internal/events/ingest/store"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A Switch is a store.Store that passes its calls to another, which can be replaced.
type Switch struct {
	mu    sync.RWMutex // held from Pause to Resume
	store store.Store
}

// NewSwitch returns a Switch that starts with the given store.
func NewSwitch(to store.Store) *Switch { return &Switch{store: to} }

// Pause waits for the calls of Put that are running, and makes new calls wait for Resume.
func (s *Switch) Pause() { s.mu.Lock() }

// Resume follows Pause. The store must have the same spool as the one before, or refuse everything.
func (s *Switch) Resume(to store.Store) {
	s.store = to
	s.mu.Unlock()
}

// Put implements store.Store.
func (s *Switch) Put(records []spool.Record) (end uint64, refusal *route.Error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store.Put(records)
}

// Down implements store.Store.
func (s *Switch) Down() *route.Error {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store.Down()
}

// Await implements store.Store. It does not hold up a Pause: a store that is being replaced stops
// its sinks and refuses, and then the next one is asked for the same records.
func (s *Switch) Await(end uint64) *route.Error {
	for {
		asked := s.current()
		refusal := asked.Await(end)
		if refusal == nil || s.current() == asked {
			return refusal
		}
	}
}

func (s *Switch) current() store.Store {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.store
}

// Refusing is a store.Store for a process that has no spool to use.
type Refusing struct{ Reason *route.Error }

// Down implements store.Store.
func (r Refusing) Down() *route.Error { return r.Reason }

// Put implements store.Store.
func (r Refusing) Put([]spool.Record) (uint64, *route.Error) { return 0, r.Reason }

// Await implements store.Store.
func (r Refusing) Await(uint64) *route.Error { return r.Reason }
