// Package watch shows the events that a node has stored, rejected and set aside: tail, the recent ones, and search.
package watch

import (
	"net/http"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/erase/erased"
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
	tailHeartbeat              = time.Second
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
	// Bytes is Rejected's body, if that is not UTF-8 and so cannot be given as it is.
	Bytes []byte `json:"body_base64,omitzero"`
	// Line stands in for Event where the stored bytes are asked for, which JSON within JSON would not keep.
	Line string `json:"line,omitzero"`
}

// Options are what is watched.
type Options struct {
	Spool *spool.Log
	// Erased has the users whose events are not shown. It may be nil.
	Erased      *erased.Store
	Rejected    *rejected.Log
	Refused     func() []ingest.Refused
	SetAsideDir string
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
	admin.HandleFunc("GET /api/ingest/rejected", s.serveTurnedAway)
	admin.HandleFunc("GET /api/sinks/{name}/set-aside", s.serveSetAside)
}

// An observer follows the events that match a request's parameters.
type observer struct {
	watcher  *watcher
	filter   *filter
	reader   *spool.Reader
	rejected int // how many have been seen
}

func (s *watcher) observe(r *http.Request, from spool.Position) *observer {
	return &observer{watcher: s, filter: readFilter(r.URL.Query()), reader: s.Spool.NewReader(from)}
}

// stored shows the events up to head, while show returns true. An Event lasts only for the call.
func (o *observer) stored(head spool.Position, show func(Observation) bool) error {
	for {
		e, ok, err := o.reader.NextKept(head)
		if !ok {
			return err
		}
		if !o.filter.matches(e.Data) || o.watcher.Erased.List().Hides(e.Data, e.Time) {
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
		if o.filter.matchesRejected(&r) {
			seen = append(seen, observeRejected(r))
		}
	}
	return seen, grown
}

// tail streams Observations, one a line, from now on. With heartbeat=true, empty ones show that the node is alive.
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
	var heartbeat <-chan time.Time
	if r.URL.Query().Get("heartbeat") == "true" {
		heartbeat = time.Tick(tailHeartbeat)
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
		case <-heartbeat:
			show(Observation{})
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
	rejections, _ := s.lastRejected(readFilter(r.URL.Query()))
	route.SendJSON(w, map[string][]Observation{"stored": stored[max(0, len(stored)-recentCount):], "rejected": rejections})
}
