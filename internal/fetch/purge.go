package fetch

import (
	"net/http"

	"hotpath/internal/platform/route"
)

// purgeRequest is the body of POST /v1/fetch/{store}/purge, and purged is the answer.
type (
	purgeRequest struct {
		Keys Keys `json:"keys"`
	}
	purged struct {
		Keys int `json:"keys"`
		// Nodes is 1 without a channel, and otherwise how many listeners Redis gave the keys to.
		Nodes int64 `json:"nodes"`
	}
)

func (*Service) servePurge(w http.ResponseWriter, r *http.Request, store *Store, memory *reservation) *route.Error {
	var request purgeRequest
	if refusal := decodeBody(&chargedBody{body: r.Body, reservation: memory}, &request, `{"keys":["a","b"]}`); refusal != nil {
		return refusal
	}
	if request.Keys == nil {
		return errNoKeys
	}
	store.purge(request.Keys...)
	reply := purged{Keys: len(request.Keys), Nodes: 1}
	if store.channel != nil && len(request.Keys) > 0 {
		var err error
		reply.Nodes, err = store.channel.publish(r.Context(), request.Keys)
		if err != nil {
			return route.Errorf(http.StatusServiceUnavailable, "channel_down", "the keys are purged on this node, but the others could not be told: %v", err)
		}
	}
	route.SendJSON(w, reply)
	return nil
}

// purge makes the next request for each key go to the store, and leaves no stale copy of it.
func (s *Store) purge(keys ...string) {
	isPurged := make(map[string]bool, len(keys))
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range keys {
		isPurged[key] = true
		s.cache.drop(key)
	}
	for f := range s.started {
		if isPurged[f.key] {
			f.outdate()
		}
	}
}

// purgeAll is purge for every key.
func (s *Store) purgeAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cache.dropAll()
	for f := range s.started {
		f.outdate()
	}
}
