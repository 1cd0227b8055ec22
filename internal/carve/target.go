package carve

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
)

// tryPatterns returns what http.ServeMux has against a set of patterns.
func tryPatterns(patterns ...string) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
	}()
	mux := http.NewServeMux()
	for _, pattern := range patterns {
		mux.Handle(pattern, http.NotFoundHandler())
	}
	return nil
}

// splitPattern returns a pattern's method and host, either of which may be "", and its path.
func splitPattern(pattern string) (method, host, path string) {
	slash := max(0, strings.IndexByte(pattern, '/'))
	host, path = pattern[:slash], pattern[slash:]
	if space := strings.IndexAny(host, " \t"); space >= 0 {
		method, host = host[:space], strings.TrimSpace(host[space:])
	}
	return method, host, path
}

var wildcard = regexp.MustCompile(`\{([^{}/]*?)(\.\.\.)?\}`)

// A target says where on the candidate a route's requests go.
type target struct {
	// path is escaped but for its wildcards. It is "" if requests keep their own.
	path string
	// segments are those of the route's pattern, with a wildcard for the rest of a subtree.
	segments []string
}

// subtree stands for the part of a path below a pattern that ends in a slash. No pattern can use it.
const subtree = "{...}"

func parseTarget(r *RouteConfig) (target, error) {
	t := target{path: string(r.To[0])}
	if !r.isLocal() {
		_, rest, _ := strings.Cut(t.path, "://")
		t.path = rest[strings.IndexByte(rest+"/", '/'):]
	}
	if _, err := url.PathUnescape(t.path); err != nil || strings.ContainsAny(t.path, "?# \t\r\n") {
		return t, fmt.Errorf("%q must be a plain path, with no query and with spaces and percent signs escaped", r.To)
	}
	_, _, pattern := splitPattern(r.Match)
	if t.path == "/" {
		t.path = ""
	}
	if strings.HasSuffix(pattern, "/") {
		pattern += subtree
		if strings.HasSuffix(t.path, "/") {
			t.path += subtree
		}
	}
	t.segments = strings.Split(pattern, "/")
	for _, m := range wildcard.FindAllStringSubmatch(t.path, -1) {
		if !slices.Contains(t.segments, "{"+m[1]+"}") && !slices.Contains(t.segments, "{"+m[1]+"...}") {
			return t, fmt.Errorf("has the wildcard %s, which match lacks", m[0])
		}
	}
	return t, nil
}

// wildcards returns what the pattern's wildcards stand for in a path that matches, still escaped.
func (t *target) wildcards(u *url.URL) map[string]string {
	values := map[string]string{}
	for i, value := range strings.SplitN(u.EscapedPath(), "/", len(t.segments)) {
		if m := wildcard.FindStringSubmatch(t.segments[i]); m != nil {
			values[m[1]] = value
		}
	}
	return values
}

// url returns the candidate's path and query for a request.
func (t *target) url(request *url.URL) *url.URL {
	u := *request
	if t.path != "" {
		values := t.wildcards(request)
		u.Opaque, u.RawPath = "", wildcard.ReplaceAllStringFunc(t.path, func(name string) string { return values[strings.Trim(name, "{.}")] })
		u.Path, _ = url.PathUnescape(u.RawPath) // Both parts were checked.
	}
	return &u
}
