package server

import (
	"net/http"
	"runtime/debug"
	"slices"
	"strings"

	"hotpath/internal/platform/route"
)

type entry struct {
	route.Route
	allow string
	meter *meter
}

// A table finds the route for a path.
type table struct {
	exact    map[string]*entry
	prefixes []*entry
}

func newTable(routes []route.Route, metrics *Metrics) table {
	t := table{exact: map[string]*entry{}}
	for _, r := range routes {
		e := &entry{r, strings.Join(r.Methods, ", "), metrics.meter(r.Name)}
		if prefix, ok := strings.CutSuffix(r.Path, "*"); ok {
			e.Path = prefix
			t.prefixes = append(t.prefixes, e)
		} else {
			t.exact[r.Path] = e
		}
	}
	return t
}

func (t table) find(path string) *entry {
	if e := t.exact[strings.TrimSuffix(path, "/")]; e != nil {
		return e
	}
	for _, e := range t.prefixes {
		if strings.HasPrefix(path, e.Path) {
			return e
		}
	}
	return nil
}

// dispatch is all of a route's logic, for a request that has a goroutine to wait on.
func (s *Server) dispatch(e *entry, w *route.Reply, r *route.Request) {
	defer func() {
		if cause := recover(); cause != nil {
			s.logPanic(e, cause)
			failAfterPanic(w)
		}
		e.allowOrigin(w, r)
	}()
	if s.admits(e, w, r) {
		e.Handler(w, r)
	}
}

func (s *Server) logPanic(e *entry, cause any) {
	s.opts.Log.Error("handler panicked", "route", e.Name, "panic", cause, "stack", string(debug.Stack()))
}

func failAfterPanic(w *route.Reply) {
	if w.Stream != nil {
		w.Stream.Close()
	}
	*w = route.Reply{}
	w.Fail(route.Errorf(http.StatusInternalServerError, "internal", "the server failed on this request; its log has the cause"))
}

// admits reports whether the request is for the handler. If not, it has answered.
func (s *Server) admits(e *entry, w *route.Reply, r *route.Request) bool {
	w.Status = http.StatusOK
	switch {
	case slices.Contains(e.Methods, r.Method):
		return true
	case e.CORS && r.Method == http.MethodOptions:
		w.Status = http.StatusNoContent
		w.Add("Access-Control-Allow-Methods", e.allow)
		w.Add("Access-Control-Max-Age", "86400")
		// A "*" would not cover Authorization.
		if asked := r.Header("Access-Control-Request-Headers"); asked != "" {
			w.Add("Access-Control-Allow-Headers", asked)
		}
		w.Add("Vary", "Access-Control-Request-Headers")
	default:
		w.Add("Allow", e.allow)
		w.Fail(s.noteUnserved(r, wrongMethod(r.Method, e.allow)))
	}
	return false
}

// noteUnserved returns the refusal.
func (s *Server) noteUnserved(r *route.Request, refusal *route.Error) *route.Error {
	if s.opts.Unserved != nil {
		s.opts.Unserved(r, refusal)
	}
	return refusal
}

// allowOrigin names the request's origin where credentials are allowed, since browsers then refuse a "*".
func (e *entry) allowOrigin(w *route.Reply, r *route.Request) {
	if !e.CORS {
		return
	}
	origin := ""
	if e.Credentials {
		origin = r.Header("Origin")
	}
	if origin == "" {
		w.Add("Access-Control-Allow-Origin", "*")
		return
	}
	w.Add("Access-Control-Allow-Origin", origin)
	w.Add("Access-Control-Allow-Credentials", "true")
	w.Add("Vary", "Origin")
}

func wrongMethod(method, allow string) *route.Error {
	return route.Errorf(http.StatusMethodNotAllowed, "method_not_allowed", "this path takes %s, not %.20s", allow, method)
}
