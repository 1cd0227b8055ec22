// Package fetch reads many objects for one caller, and answers by the caller's deadline with a
// status for every key.
package fetch

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

const ndjson = "application/x-ndjson"

// A Service is the HTTP face of some stores.
type Service struct {
	stores []*Store
	// tokens are by the store's name.
	tokens       atomic.Pointer[map[string][]config.Secret]
	writeTimeout time.Duration
}

// NewService serves stores with the tokens in c. A caller has until writeTimeout after its deadline
// to read the reply.
func NewService(c *Config, stores []*Store, writeTimeout time.Duration) *Service {
	s := &Service{stores: stores, writeTimeout: writeTimeout}
	s.SetTokens(c)
	return s
}

// SetTokens replaces the tokens. A store that c lacks is closed to all.
func (s *Service) SetTokens(c *Config) {
	tokens := map[string][]config.Secret{}
	for i := range c.Stores {
		tokens[c.Stores[i].Name] = c.tokensOf(&c.Stores[i])
	}
	s.tokens.Store(&tokens)
}

// Mount is the public route.
func (s *Service) Mount() route.Mount {
	return route.Mount{Name: "fetch", Pattern: "POST /v1/fetch/{store}", Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusal := s.serve(w, r); refusal != nil {
			if refusal.Status == http.StatusUnauthorized {
				w.Header().Set("WWW-Authenticate", "Bearer")
			}
			refusal.Send(w)
		}
	})}
}

// Close closes the stores.
func (s *Service) Close(ctx context.Context) error {
	var errs []error
	for _, store := range s.stores {
		errs = append(errs, store.Close(ctx))
	}
	return errors.Join(errs...)
}

func (s *Service) serve(w http.ResponseWriter, r *http.Request) *route.Error {
	arrival := time.Now()
	store, refusal := s.authorize(r.PathValue("store"), route.BearerToken(r))
	if refusal != nil {
		return refusal
	}
	tab := &tab{store: store}
	defer tab.close()
	request, refusal := decodeRequest(&chargedBody{body: r.Body, tab: tab})
	if refusal != nil {
		return refusal
	}
	request.NoCache = request.NoCache || headerHas(r, "Cache-Control", "no-cache")
	q, refusal := store.newQuery(request, arrival)
	if refusal != nil {
		return refusal
	}
	if refusal := tab.charge(costPerRequest + costPerKey*int64(len(q.keys))); refusal != nil {
		return refusal
	}
	b, refusal := store.begin(r.Context(), q)
	if refusal != nil {
		return refusal
	}
	defer b.close()
	s.send(w, b, headerHas(r, "Accept", ndjson))
	return nil
}

// send has nobody to tell of an error: the connection is broken, and the reply visibly cut.
func (s *Service) send(w http.ResponseWriter, b *batch, lines bool) {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(max(0, time.Until(b.deadline)) + s.writeTimeout))
	w.Header().Set("Cache-Control", "no-store")
	if lines {
		w.Header().Set("Content-Type", ndjson)
		w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the lines back
		_ = b.writeLines(w, control.Flush)
	} else {
		w.Header().Set("Content-Type", "application/json")
		_ = b.writeJSON(w)
	}
}

// authorize tells only those who hold some token which stores exist.
func (s *Service) authorize(name, token string) (*Store, *route.Error) {
	tokens := *s.tokens.Load()
	opens := func(store *Store) bool { return config.MatchesAny(tokens[store.config.Name], token) }
	i := slices.IndexFunc(s.stores, func(store *Store) bool { return store.config.Name == name })
	switch {
	case token == "":
		return nil, route.Errorf(http.StatusUnauthorized, "unauthorized", "send a token in the header `Authorization: Bearer TOKEN`")
	case i >= 0 && opens(s.stores[i]):
		return s.stores[i], nil
	case i < 0 && slices.ContainsFunc(s.stores, opens):
		return nil, route.Errorf(http.StatusNotFound, "unknown_store", "no store is called %.100q", name)
	}
	return nil, route.Errorf(http.StatusUnauthorized, "unauthorized", "the token does not open this store")
}

func headerHas(r *http.Request, name, value string) bool {
	return slices.ContainsFunc(r.Header.Values(name), func(line string) bool { return strings.Contains(strings.ToLower(line), value) })
}
