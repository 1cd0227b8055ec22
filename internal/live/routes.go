package live

import (
	"net/http"
	"strings"

	"hotpath/internal/platform/route"
)

const documentsPath = "/v1/live/"

// Outline returns the Routes of a part that has not been started. Their handlers must not be called.
func Outline(c *Config) []route.Route { return new(Live).Routes(c) }

// Routes are the part's public routes under the settings c. Their handlers go by the settings of
// the moment, so it does no harm that a reload swaps routes and settings one after the other.
func (l *Live) Routes(c *Config) []route.Route {
	get := func(name, path string, h route.Handler) route.Route {
		return route.Route{Name: name, Path: path, Methods: []string{http.MethodGet, http.MethodHead}, CORS: true, Handler: h}
	}
	polled := func(path string) route.Route {
		r := get("live", path, l.serveDocument)
		r.Attempt = l.attemptPoll
		return r
	}
	routes := []route.Route{
		get("live_script", "/v1/live.js", serveScript),
		get("live", "/v1/live", l.pollMany),
		get("live_events", "/v1/live-events", l.streamMany),
	}
	for _, d := range c.Documents {
		if d.IsPattern() {
			start, _, _ := strings.Cut(d.Name, "{")
			byPattern := polled(documentsPath + start + "*")
			byPattern.Methods = append(byPattern.Methods, http.MethodPost)
			routes = append(routes, byPattern)
			continue
		}
		path := documentsPath + d.Name
		routes = append(routes,
			polled(path),
			get("live_events", path+"/events", l.serveDocument),
			route.Route{Name: "live_refresh", Path: path + "/refresh", Methods: []string{http.MethodPost}, Handler: l.serveDocument},
		)
	}
	unknown := get("live", documentsPath+"*", func(w *route.Reply, r *route.Request) { refuse(w, unknownDocument(r.Path)) })
	unknown.Methods = append(unknown.Methods, http.MethodPost)
	unknown.NotFound = true
	return append(routes, unknown)
}

// serveDocument answers for everything below a document's path.
func (l *Live) serveDocument(w *route.Reply, r *route.Request) {
	rest := strings.TrimSuffix(r.Path[len(documentsPath):], "/")
	name, action, _ := strings.Cut(rest, "/")
	isPost := r.Method == http.MethodPost
	switch {
	case action == "" && !isPost:
		l.poll(w, r, name)
	case action == "events" && !isPost:
		l.streamOne(w, r, name)
	case action == "refresh" && isPost:
		l.refresh(w, r, name)
	case action == "refresh":
		refuseMethod(w, r, "POST")
	case action == "" || action == "events":
		refuseMethod(w, r, "GET, HEAD")
	default:
		refuse(w, unknownDocument(r.Path))
	}
}

// find returns a document, loading it if need be. Those who may not see it cause no read, and do
// not learn whether it exists. A reload may come at any time, so callers must check each state
// that they serve from as well.
func (l *Live) find(name string, c *credentials) (*document, *route.Error) {
	if d := l.catalog.get(name); d != nil {
		return d, c.checkFirst(d.state.Load().feed.entry, name)
	}
	e, _ := l.catalog.settings.Load().match(name)
	if e == nil {
		return nil, unknownDocument(name)
	}
	refusal := c.checkFirst(e, name)
	if refusal != nil {
		return nil, refusal
	}
	return l.catalog.load(name, false)
}

// refuse answers with an error that no cache keeps: a race that is unknown now may begin any moment.
func refuse(w *route.Reply, refusal *route.Error) {
	w.Add("Cache-Control", "no-store")
	if refusal.Status == http.StatusUnauthorized {
		w.Add("WWW-Authenticate", "Bearer")
	}
	w.Fail(refusal)
}

func refuseMethod(w *route.Reply, r *route.Request, allowed string) {
	w.Add("Allow", allowed)
	w.Fail(route.Errorf(http.StatusMethodNotAllowed, "method_not_allowed", "this path takes %s, not %s", allowed, r.Method))
}

func unknownDocument(name string) *route.Error {
	return route.Errorf(http.StatusNotFound, "unknown_document", "%.200q names no document in live.documents", name)
}

// absence is the 404 for a document that its source does not have, or else nil.
func (s *state) absence(name string) *route.Error {
	switch s.condition() {
	case withdrawn:
		return route.Errorf(http.StatusNotFound, "withdrawn", "%s has been withdrawn, as its source does not have it", name)
	case missing:
		return route.Errorf(http.StatusNotFound, "unknown_document", "the source has no document %s", name)
	}
	return nil
}

func checkNameCount(names []string) *route.Error {
	if len(names) == 0 || len(names) > maxNames {
		return route.Errorf(http.StatusBadRequest, "bad_request", "name from 1 to %d documents, as in ?name=A&name=B", maxNames)
	}
	return nil
}
