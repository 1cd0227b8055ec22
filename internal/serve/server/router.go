package server

import (
	"fmt"
	"net/http"
	"slices"

	"hotpath/internal/platform/route"
)

// A Router says what a listener would serve, without binding one or calling a handler.
type Router struct {
	routes table
	mounts *http.ServeMux
}

// NewRouter fails where Listen would, for a mount whose pattern is invalid or clashes.
func NewRouter(routes []route.Route, mounts []route.Mount) (*Router, error) {
	mux, err := newMux(mounts, func(route.Mount) http.Handler { return http.NotFoundHandler() })
	return &Router{newTable(yieldToMounts(routes, mounts), NewMetrics(nil)), mux}, err
}

// Serves reports whether a request would reach a handler, and not get a 404 or a 405.
func (r *Router) Serves(request *http.Request) bool {
	if e := r.routes.find(request.URL.Path); e != nil {
		return !e.NotFound && (slices.Contains(e.Methods, request.Method) || e.CORS && request.Method == http.MethodOptions)
	}
	_, pattern := r.mounts.Handler(request)
	return pattern != ""
}

func newMux(mounts []route.Mount, handler func(route.Mount) http.Handler) (mux *http.ServeMux, err error) {
	defer func() {
		if cause := recover(); cause != nil { // This is how ServeMux reports a bad or clashing pattern.
			err = fmt.Errorf("cannot mount a handler: %v", cause)
		}
	}()
	mux = http.NewServeMux()
	for _, m := range mounts {
		mux.Handle(m.Pattern, handler(m))
	}
	return mux, nil
}
