package live

import (
	"fmt"
	"math"
	"net/http"
	"strconv"
	"strings"

	"hotpath/internal/platform/route"
)

// cacheControlHeader by default lets a CDN ask once an interval, however many ask it. It has
// max-age because some CDNs serve nothing stale under s-maxage.
func (d *DocumentConfig) cacheControlHeader() string {
	if d.CacheControl != "" {
		return d.CacheControl
	}
	if d.Secret != "" {
		return "private, no-cache"
	}
	seconds := int(math.Ceil(d.Every.Seconds()))
	return fmt.Sprintf("public, max-age=%d, stale-while-revalidate=%d, stale-if-error=%d", seconds, 2*seconds, max(60, 2*seconds))
}

// attemptPoll is the route.Attempt for everything below a document's path. No name has a slash, so
// it finds no document for a stream or a refresh.
func (l *Live) attemptPoll(w *route.Reply, r *route.Request) bool {
	return r.Method != http.MethodPost && l.pollAtOnce(w, r, strings.TrimSuffix(r.Path[len(documentsPath):], "/"))
}

// pollAtOnce answers if the document has a version that the viewer may see. It takes no lock, and
// allocates nothing for a public document.
func (l *Live) pollAtOnce(w *route.Reply, r *route.Request, name string) bool {
	d := l.catalog.get(name)
	if d == nil {
		return false
	}
	s := d.state.Load()
	if s.version == nil || s.feed.entry.Secret != "" && credentialsOf(r).check(s.feed.entry, name) != nil {
		return false
	}
	d.markUsed()
	s.serve(w, r)
	return true
}

func (l *Live) poll(w *route.Reply, r *route.Request, name string) {
	if l.pollAtOnce(w, r, name) {
		return
	}
	s, refusal := l.awaitVersion(name, credentialsOf(r))
	if refusal != nil {
		refuse(w, refusal)
		return
	}
	s.serve(w, r)
}

// awaitVersion returns a state that has a version, and that the viewer may see.
func (l *Live) awaitVersion(name string, c *credentials) (*state, *route.Error) {
	d, refusal := l.find(name, c)
	if refusal != nil {
		return nil, refusal
	}
	d.markUsed()
	s := d.awaitFirstRead()
	refusal = c.check(s.feed.entry, name)
	switch {
	case refusal != nil:
		return nil, refusal
	case s.condition() == missing:
		return nil, missingDocument(name)
	case s.version == nil:
		return nil, route.Errorf(http.StatusServiceUnavailable, "no_version_yet", "the source of %s has not given a good version yet; the server's log says why", name)
	}
	return s, nil
}

func (s *state) serve(w *route.Reply, r *route.Request) {
	w.Add("Cache-Control", s.feed.entry.cacheControl)
	w.Add("Access-Control-Expose-Headers", "*")
	// Also when false: a cache that is answered 304 keeps every header that the 304 does not replace.
	w.Add("Hotpath-Stale", strconv.FormatBool(s.problem != nil))
	if s.version.rank.text != "" {
		w.Add("Hotpath-Version", s.version.rank.text)
	}
	if s.version.replaces != "" {
		w.Add("Hotpath-Replaces", s.version.replaces)
	}
	s.version.serve(w, r)
}
