// Package fetch reads many objects for one caller, and answers by the caller's deadline with a
// status for every key.
package fetch

import (
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/reload"
	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

const ndjson = "application/x-ndjson"

const pathPrefix = "/v1/fetch/"

// Options are what a Service has besides its settings.
type Options struct {
	// WriteTimeout is how long after its deadline a caller may take to read the reply.
	WriteTimeout time.Duration
	Log          *slog.Logger
	Metrics      prometheus.Registerer
}

// A Service is the HTTP face of some stores.
type Service struct {
	storeSet
	writeTimeout time.Duration
}

// Start opens the stores in c.
func Start(ctx context.Context, c *Config, o Options) (*Service, error) {
	s := &Service{storeSet: storeSet{log: o.Log, retiring: map[*servedStore]struct{}{}}, writeTimeout: o.WriteTimeout}
	var first reload.Change
	if err := s.Prepare(ctx, &first, c); err != nil {
		first.Abort()
		return nil, err
	}
	first.Commit()
	o.Metrics.MustRegister(prometheus.CollectorFunc(s.collect))
	return s, nil
}

// Routes lists, without handlers, the requests that the mounts answer with more than a 404.
func (c *Config) Routes() (routes []route.Route) {
	for _, store := range c.Stores {
		path := pathPrefix + store.Name
		routes = append(routes,
			route.Route{Methods: []string{http.MethodPost}, Path: path},
			route.Route{Methods: []string{http.MethodGet, http.MethodHead}, Path: path + "/*"},
			route.Route{Methods: []string{http.MethodPost}, Path: path + "/purge"},
		)
	}
	return routes
}

// Mounts are the public routes.
func (s *Service) Mounts() []route.Mount {
	return []route.Mount{
		{Name: "fetch", Pattern: "POST " + pathPrefix + "{store}", Handler: s.handler(s.serveBatch)},
		{Name: "fetch_object", Pattern: "GET " + pathPrefix + "{store}/{key...}", Handler: s.handler(s.serveObject)},
		{Name: "fetch_purge", Pattern: "POST " + pathPrefix + "{store}/purge", Handler: s.handler(s.servePurge)},
	}
}

// A storeHandler answers a caller whose token opens the store, or returns a refusal.
type storeHandler func(w http.ResponseWriter, r *http.Request, store *Store, memory *reservation) *route.Error

func (s *Service) handler(serve storeHandler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		store, refusal := s.authorize(r.PathValue("store"), route.BearerToken(r))
		if refusal == nil {
			defer store.requests.Done()
			tracing.Current(r.Context()).Set("hotpath.store", store.config.Name)
			memory := &reservation{store: store.Store}
			defer memory.close()
			refusal = serve(w, r, store.Store, memory)
		}
		if refusal == nil {
			return
		}
		if refusal.Status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		w.Header().Set("Cache-Control", "no-store")
		refusal.Send(w)
	})
}

func (s *Service) serveBatch(w http.ResponseWriter, r *http.Request, store *Store, memory *reservation) *route.Error {
	const example = `{"keys":["a","b"],"timeout_ms":1200,"no_cache":false}`
	arrival := time.Now()
	var request Request
	if refusal := decodeBody(&chargedBody{body: r.Body, reservation: memory}, &request, example); refusal != nil {
		return refusal
	}
	request.NoCache = request.NoCache || headerHas(r, "Cache-Control", "no-cache")
	q, refusal := store.newQuery(request, arrival)
	if refusal != nil {
		return refusal
	}
	if refusal := memory.charge(costPerRequest + costPerKey*int64(len(q.keys))); refusal != nil {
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

// authorize tells only those who hold some token which stores exist. It counts the request among
// those of the store that it returns.
func (s *Service) authorize(name, token string) (*servedStore, *route.Error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	opens := func(store *servedStore) bool { return config.MatchesAny(s.tokens[store.config.Name], token) }
	i := slices.IndexFunc(s.current, func(store *servedStore) bool { return store.config.Name == name })
	switch {
	case token == "":
		return nil, route.Errorf(http.StatusUnauthorized, "unauthorized", "send a token in the header `Authorization: Bearer TOKEN`")
	case i >= 0 && opens(s.current[i]):
		s.current[i].requests.Add(1)
		return s.current[i], nil
	case i < 0 && slices.ContainsFunc(s.current, opens):
		return nil, route.Errorf(http.StatusNotFound, "unknown_store", "no store is called %.100q", name)
	}
	return nil, route.Errorf(http.StatusUnauthorized, "unauthorized", "the token does not open this store")
}

func headerHas(r *http.Request, name, value string) bool {
	return slices.ContainsFunc(r.Header.Values(name), func(line string) bool { return strings.Contains(strings.ToLower(line), value) })
}
