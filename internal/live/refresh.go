package live

import (
	"net/http"
	"net/url"
	"strconv"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/route"
)

// refreshed is the answer to a refresh.
type refreshed struct {
	Name    string `json:"name"`
	ID      string `json:"id"`
	Version string `json:"version,omitempty"`
}

// refresh reads a document now. It answers 200 only once a read that began after the request has
// given the version that is being served.
func (l *Live) refresh(w *route.Reply, r *route.Request, name string) {
	v, refusal := l.readNow(r, name)
	if refusal != nil {
		refuse(w, refusal)
		return
	}
	w.JSON(http.StatusOK, route.Marshal(refreshed{Name: name, ID: v.id, Version: v.rank.text}))
}

func (l *Live) readNow(r *route.Request, name string) (*version, *route.Error) {
	if !config.MatchesAny(l.catalog.settings.Load().RefreshTokens, bearerToken(r)) {
		return nil, route.Errorf(http.StatusUnauthorized, "unauthorized", "a refresh needs one of live.refresh_tokens, as a bearer token")
	}
	query, _ := url.ParseQuery(r.Query) // It returns the pairs that it can read.
	reset, err := strconv.ParseBool(query.Get("reset"))
	if err != nil && query.Has("reset") {
		return nil, route.Errorf(http.StatusBadRequest, "bad_request", "reset must be 1 or 0")
	}
	d, refusal := l.catalog.load(name, true)
	if refusal != nil {
		return nil, refusal
	}

	f := d.state.Load().feed
	read := f.request(announcement(reset))
	select {
	case <-read.done:
	case <-time.After(2 * (f.entry.Timeout + readGrace)): // One read may be ahead of ours.
		return nil, route.Errorf(http.StatusBadGateway, "timeout", "%v", f.entry.timedOut())
	}
	s := read.result
	switch {
	case s == nil:
		return nil, route.Errorf(http.StatusServiceUnavailable, "busy", "%s was let go or reloaded during the read; try again", name)
	case s.problem == nil, s.problem.Reason == reasonTooOld:
		return s.version, nil
	case !s.isFailing():
		return nil, s.absence(name)
	case s.problem.Reason == "older":
		return nil, route.Errorf(http.StatusConflict, "older", "%s; to accept it, add ?reset=1", s.problem.Message)
	}
	return nil, route.Errorf(http.StatusBadGateway, s.problem.Reason, "%s", s.problem.Message)
}
