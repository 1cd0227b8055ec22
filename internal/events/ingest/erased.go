package ingest

import (
	"errors"
	"io/fs"
	"slices"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// isErased reports whether a record of the spool must not be shown.
func (s *Service) isErased(entry *spool.Entry) bool {
	return s.options.Erased.List().Hides(entry.Data, entry.Time)
}

// watchForErased has the parser mark erased users' events. It sees their ids before any rule
// hashes them, so a new hash_key lifts nothing.
func (sub *submission) watchForErased() {
	list := sub.service.options.Erased.List()
	if list.IsEmpty() {
		return
	}
	receivedAt := sub.arrival.ReceivedAt.UnixMilli()
	sub.arrival.IsErased = func(ids event.IDs) bool { return list.HidesIDs(ids, receivedAt) }
}

// dropErased leaves out the events of erased users, which are acknowledged like any other.
func (sub *submission) dropErased() {
	if sub.arrival.IsErased == nil {
		return
	}
	sub.events = slices.DeleteFunc(sub.events, func(e event.Event) bool {
		// The operator may have had only the hash to give.
		isErased := e.Erased || sub.settings.hashesIDs && sub.arrival.IsErased(event.Line(e.Line).IDs())
		if isErased {
			sub.settings.byName[e.Source].counters.erased.Inc()
		}
		return isErased
	})
}

// isErasedBody is asked with the rejected log's lock held, so that nothing of an erased user is
// written behind [Service.SealRejected].
func (sub *submission) isErasedBody(body, envelope []byte) bool {
	return sub.service.options.Erased.List().HidesSent(body, envelope, sub.arrival.ReceivedAt.UnixMilli())
}

// LeaveFolder is called as the process gives up the data folder, after which it hears of no erasure.
// Its last requests keep what they reject only for as long as guard holds.
func (s *Service) LeaveFolder(guard *erased.Guard) {
	l := s.rejected
	l.mu.Lock()
	defer l.mu.Unlock()
	l.guard = guard
}

// holdErasures reports whether the service's list of erased ids is the data folder's, and keeps it so
// until release. It is called with the lock held.
func (l *rejectedLog) holdErasures() (release func(), isCurrent bool) {
	if l.guard == nil || l.isBehind {
		return func() {}, !l.isBehind
	}
	release, isCurrent = l.guard.Hold()
	if isCurrent {
		return release, true
	}
	l.isBehind = true
	l.files.close() // An erasure may replace that file.
	return func() {}, false
}

// SealRejected readies the rejected events for an erasure, and returns the names of their files. The
// service writes to none of those again. It forgets those in memory that may be an erased user's.
func (s *Service) SealRejected() (names []string, err error) {
	l := s.rejected
	l.mu.Lock()
	defer l.mu.Unlock()
	l.files.close()
	list := s.options.Erased.List()
	l.latest = slices.DeleteFunc(l.latest, func(b briefRejection) bool { return b.mayBeErased(list) })
	names, err = l.files.fs.List(l.files.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return names, err
}

// WithoutErased returns the Store for the requests of an earlier process or service, whose list of
// erased ids has stopped changing. Erased records are left out as repeats are.
func WithoutErased(store Store, list *erased.Store) Store { return recheckingStore{store, list} }

type recheckingStore struct {
	Store
	erased *erased.Store
}

func (s recheckingStore) Put(records []spool.Record) (ticket uint64, refusal *route.Error) {
	list := s.erased.List()
	var kept []spool.Record
	var places []int
	for i, r := range records {
		if !list.Hides(r.Data, r.Time) {
			kept = append(kept, r)
			places = append(places, i)
		}
		records[i].Data = nil
	}
	ticket, refusal = s.Store.Put(kept)
	for i, place := range places {
		records[place] = kept[i]
	}
	return ticket, refusal
}
