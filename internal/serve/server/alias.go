package server

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"hotpath/internal/platform/route"
)

// yieldToMounts leaves out the aliases that would hide a mount, since routes are matched first.
func yieldToMounts(routes []route.Route, mounts []route.Mount) []route.Route {
	return slices.DeleteFunc(slices.Clone(routes), func(r route.Route) bool {
		return r.Alias && slices.ContainsFunc(mounts, func(m route.Mount) bool { return overlaps(r.Path, m.Pattern) })
	})
}

// overlaps reports whether a mount's pattern, whatever its method and host, can match a route's path.
func overlaps(routePath, pattern string) bool {
	_, mountPath, _ := strings.Cut(pattern, "/")
	mountPath = "/" + mountPath
	prefix, isPrefix := strings.CutSuffix(routePath, "*")
	if isPrefix && (strings.HasPrefix(mountPath, prefix) || strings.HasPrefix(mountPath, "/{") && mountPath != "/{$}") {
		return true
	}
	mux, err := newMux([]route.Mount{{Pattern: mountPath}}, func(route.Mount) http.Handler { return http.NotFoundHandler() })
	if err != nil {
		return false // It is reported when the mounts themselves are set up.
	}
	// ServeMux also names the pattern to which it would redirect for want of a trailing slash.
	_, matched := mux.Handler(&http.Request{Method: http.MethodGet, URL: &url.URL{Path: prefix}})
	return matched != ""
}
