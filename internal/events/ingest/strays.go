package ingest

import (
	"net/http"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// IsStray reports whether a request that no handler has served looks like an SDK's or a webhook's: one whose
// host has a path too many or too few, or whose POST a redirect has turned into a GET.
func IsStray(r *route.Request) bool {
	where := strings.ToLower(path.Clean(r.Path))
	last := path.Base(where)
	agent := strings.ToLower(r.Header("User-Agent"))
	if strings.HasPrefix(agent, "analytics-") || strings.HasPrefix(agent, "rudder") || strings.Contains(r.Query, "writeKey=") {
		return true
	}
	if r.Method == http.MethodGet || r.Method == http.MethodHead { // Crawlers try anything.
		return last == "settings" && strings.Contains(where, "/projects/") || last == "analytics.min.js" && strings.Contains(where, "/analytics.js/")
	}
	isType := func(name string) bool { return last == name || last == name[:1] }
	return isType("batch") || last == "import" || slices.ContainsFunc(event.Types, isType) || strings.Contains(where, "/hooks/")
}

// NoteUnserved lists a request among the refused if it got a 404 or a 405, and was meant for ingest.
func (s *Service) NoteUnserved(r *route.Request, refusal *route.Error) {
	current := s.settings.Load()
	text := keyOutsideBody(r)
	key := current.byKey[text]
	if text == "" {
		key = nil
	}
	if key == nil && !IsStray(r) {
		return
	}
	kind := Refused{Route: clip(current.withoutValues(r.Path), 200)}
	if key != nil {
		kind.Source = key.source.Name
	}
	if refusal.Status == http.StatusNotFound {
		refusal = errWrongPath
	}
	s.refused.add(causePath, kind, r, refusal)
}

// errWrongPath is listed in place of the server's message, which quotes the path.
var errWrongPath = route.Errorf(http.StatusNotFound, "not_found", "no route has this path; events go to /v1/batch or /v1/track, so check the SDK's host")

var plainSegment = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[A-Za-z._-]{0,24}\d?$`) })

// withoutValues puts a * for each part of a path that may be a write key or an id.
func (s *settings) withoutValues(path string) string {
	segments := strings.Split(path, "/")
	for i, segment := range segments {
		isKeysPlace := i > 0 && segments[i-1] == "projects" || i+1 < len(segments) && segments[i+1] == "analytics.min.js"
		if segment != "" && (isKeysPlace || s.byKey[segment] != nil || !plainSegment().MatchString(segment)) {
			segments[i] = "*"
		}
	}
	return strings.Join(segments, "/")
}
