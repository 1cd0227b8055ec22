package store

import (
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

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
