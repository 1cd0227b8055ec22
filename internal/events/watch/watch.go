// Package watch shows the events that a node has stored and rejected: tail, the recent ones, and search.
package watch

import (
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

const (
	// /api/ingest/recent looks this far back, so that its cost does not grow with the traffic.
	recentBytes, recentRecords = 1 << 20, 1200
	recentCount                = 100
	tailWriteTimeout           = time.Minute
)

// An Observation is a stored event, a rejected one, or a count of those that went by unseen.
type Observation struct {
	// Seq numbers stored events from 1, and rejected ones likewise among those that this process knows.
	Seq      uint64           `json:"seq,omitzero"`
	Event    jsontext.Value   `json:"event,omitzero"`
	Rejected *rejected.Record `json:"rejected,omitzero"`
	Skipped  int              `json:"skipped,omitzero"`
	// Name and User are what could be read of a rejected event's whole body.
	Name string `json:"name,omitzero"`
	User string `json:"user,omitzero"`
	// CutFrom is the size of that body, if Rejected has only its start.
	CutFrom int `json:"cut_from_bytes,omitzero"`
}

// TurnedAway is the reply of GET /api/ingest/rejected.
type TurnedAway struct {
	// Rejected has the oldest first, and Refused the latest.
	Rejected []Observation    `json:"rejected"`
	Refused  []ingest.Refused `json:"refused"`
}

// Options are what is watched.
type Options struct {
	Spool *spool.Log
	// Erased has the users whose events are not shown. It may be nil.
	Erased   *erased.Store
	Rejected *rejected.Log
	Refused  func() []ingest.Refused
}

type watcher struct {
	Options
	searching searchTurn
}

// Register adds the admin API.
func Register(admin *http.ServeMux, o Options) {
	s := &watcher{Options: o, searching: newSearchTurn()}
	admin.HandleFunc("GET /api/ingest/tail", s.tail)
	admin.HandleFunc("GET /api/ingest/recent", s.recent)
	admin.HandleFunc("GET /api/ingest/search", s.serveSearch)
	admin.HandleFunc("GET /api/ingest/rejected", func(w http.ResponseWriter, r *http.Request) {
		route.SendJSON(w, TurnedAway{Rejected: s.lastRejected(r), Refused: s.Refused()})
	})
}

// An observer follows the events that match a request's source, type, name and user parameters.
type observer struct {
	watcher  *watcher
	filter   event.Filter
	reader   *spool.Reader
	rejected int // how many have been seen
}

func (s *watcher) observe(r *http.Request, from spool.Position) *observer {
	q := r.URL.Query()
	filter := event.Filter{Sources: q["source"], Types: q["type"], Names: q["name"], Users: q["user"]}
	return &observer{watcher: s, filter: filter, reader: s.Spool.NewReader(from)}
}

// stored shows the events up to head, while show returns true. An Event lasts only for the call.
func (o *observer) stored(head spool.Position, show func(Observation) bool) error {
	for {
		e, ok, err := o.reader.NextKept(head)
		if !ok {
			return err
		}
		if !o.filter.Matches(e.Data) || o.watcher.Erased.List().Hides(e.Data, e.Time) {
			continue
		}
		if !show(Observation{Seq: e.Seq + 1, Event: e.Data}) {
			return nil
		}
	}
}

func (o *observer) newlyRejected() (seen []Observation, grown <-chan struct{}) {
	latest, total, grown := o.watcher.Rejected.Since(o.rejected)
	if skipped := total - o.rejected - len(latest); skipped > 0 {
		seen = append(seen, Observation{Skipped: skipped})
	}
	o.rejected = total
	for _, r := range latest {
		if r.Matches(&o.filter) {
			seen = append(seen, Observation{Seq: uint64(r.Seq), Rejected: &r.Record, Name: r.Name(), User: r.User(), CutFrom: r.CutFrom})
		}
	}
	return seen, grown
}

// tail streams Observations, one a line, from now on.
func (s *watcher) tail(w http.ResponseWriter, r *http.Request) {
	head, _ := s.Spool.Head()
	o := s.observe(r, head)
	defer o.reader.Close()
	o.newlyRejected()

	w.Header().Set("Content-Type", "application/x-ndjson")
	control := http.NewResponseController(w)
	show := func(seen Observation) bool {
		_ = control.SetWriteDeadline(time.Now().Add(tailWriteTimeout))
		_, err := w.Write(append(route.Marshal(seen), '\n'))
		return err == nil
	}
	for {
		head, stored := s.Spool.Head()
		err := o.stored(head, show)
		rejections, rejected := o.newlyRejected()
		for _, seen := range rejections {
			show(seen)
		}
		if err != nil || control.Flush() != nil {
			return
		}
		select {
		case <-stored:
		case <-rejected:
		case <-r.Context().Done():
			return
		}
	}
}

// recent answers with the last stored and rejected events, oldest first.
func (s *watcher) recent(w http.ResponseWriter, r *http.Request) {
	head, _ := s.Spool.Head()
	from := s.Spool.Recent(recentBytes)
	from.Seq = max(from.Seq, head.Seq-min(head.Seq, recentRecords))
	stored, err := s.matchesBetween(r, from.Seq, head.Seq)
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot read the spool: %v", err).Send(w)
		return
	}
	route.SendJSON(w, map[string][]Observation{"stored": lastFew(stored), "rejected": s.lastRejected(r)})
}

func (s *watcher) lastRejected(r *http.Request) []Observation {
	o := s.observe(r, spool.Position{})
	defer o.reader.Close()
	rejected, _ := o.newlyRejected()
	return lastFew(slices.DeleteFunc(rejected, func(seen Observation) bool { return seen.Rejected == nil }))
}

func lastFew(all []Observation) []Observation { return all[max(0, len(all)-recentCount):] }
