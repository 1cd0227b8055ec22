package app

import (
	"net/http"

	"hotpath/internal/platform/route"
)

func (a *App) healthRoutes() []route.Route {
	get := []string{http.MethodGet, http.MethodHead}
	routes := []route.Route{
		{Name: "ping", Path: "/ping", Methods: get, Handler: text("pong")},
		{Name: "health", Path: "/healthz", Methods: get, Handler: text("ok")},
		{Name: "health", Path: "/readyz", Methods: get, Handler: a.readiness(nil)},
		{Name: "health", Path: "/readyz/*", Methods: get, NotFound: true, Handler: func(w *route.Reply, r *route.Request) {
			w.Fail(route.Errorf(http.StatusNotFound, "not_found", "%.100q names no part that is configured", r.Path))
		}},
	}
	for _, p := range a.parts {
		routes = append(routes, route.Route{Name: "health", Path: "/readyz/" + p.name, Methods: get, Handler: a.readiness(p.ready)})
	}
	return routes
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
