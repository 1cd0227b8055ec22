package live

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"hotpath/internal/platform/route"
)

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
	e := s.feed.entry
	// A signature by a public key takes too long to check where others wait.
	if s.version == nil || e.keys != nil || e.isPrivate() && credentialsOf(r).check(e, name) != nil {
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
	return d.awaitVersion(c)
}

func (d *document) awaitVersion(c *credentials) (*state, *route.Error) {
	d.markUsed()
	s := d.awaitFirstRead()
	if refusal := cmp.Or(c.check(s.feed.entry, d.name), s.absence(d.name)); refusal != nil {
		return nil, refusal
	}
	if s.version == nil {
		return nil, route.Errorf(http.StatusServiceUnavailable, "no_version_yet", "the source of %s has not given a good version yet; the server's log says why", d.name)
	}
	return s, nil
}

func (s *state) serve(w *route.Reply, r *route.Request) {
	w.Add("Cache-Control", s.feed.entry.cacheControl)
	w.Add("Access-Control-Expose-Headers", "*")
	// Also when false: a cache that is answered 304 keeps every header that the 304 does not replace.
	w.Add("Hotpath-Stale", strconv.FormatBool(s.problem != nil))
	w.Add("Hotpath-Read-At", s.readAt)
	if s.version.rank.text != "" {
		w.Add("Hotpath-Version", s.version.rank.text)
	}
	if s.version.replaces != "" {
		w.Add("Hotpath-Replaces", s.version.replaces)
	}
	s.version.serve(w, r)
}
