package app

import (
	"net/http"

	"hotpath/internal/platform/route"
)

var getAndHead = []string{http.MethodGet, http.MethodHead}

// healthRoutes are those that every server has. ready answers for the process as a whole.
func healthRoutes(ready route.Handler) []route.Route {
	pong, ok := text("pong"), text("ok")
	return []route.Route{
		{Name: "ping", Path: "/ping", Methods: getAndHead, Handler: pong, Attempt: route.Always(pong)},
		{Name: "health", Path: "/healthz", Methods: getAndHead, Handler: ok, Attempt: route.Always(ok)},
		{Name: "health", Path: "/readyz", Methods: getAndHead, Handler: ready},
		{Name: "health", Path: "/readyz/*", Methods: getAndHead, NotFound: true, Handler: func(w *route.Reply, r *route.Request) {
			w.Fail(route.Errorf(http.StatusNotFound, "not_found", "%.100q names no part that is configured", r.Path))
		}},
	}
}

func readinessRoute(kind *partKind, ready route.Handler) route.Route {
	return route.Route{Name: "health", Path: "/readyz/" + kind.name, Methods: getAndHead, Handler: ready}
}

func (a *App) readiness(ready func() error) route.Handler {
	ok := text("ready")
	return func(w *route.Reply, r *route.Request) {
		if a.draining.Load() {
			w.Fail(route.Errorf(http.StatusServiceUnavailable, "draining", "the server is shutting down"))
			return
		}
		if ready != nil {
			if err := ready(); err != nil {
				w.Fail(route.Errorf(http.StatusServiceUnavailable, "not_ready", "%v", err))
				return
			}
		}
		ok(w, r)
	}
}

func text(body string) route.Handler {
	bytes := []byte(body)
	return func(w *route.Reply, _ *route.Request) {
		w.Add("Content-Type", "text/plain; charset=utf-8")
		w.Body = bytes
	}
}
