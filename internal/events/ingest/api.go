package ingest

import (
	"net/http"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"hotpath/internal/events/event"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

const (
	// /api/ingest/recent looks this far back, so that its cost does not grow with the traffic.
	recentBytes, recentRecords = 1 << 20, 1200
	recentCount                = 100
	tailWriteTimeout           = time.Minute
)

// A Status is the reply of GET /api/ingest.
type Status struct {
	Ack     string      `json:"ack"`
	Sources []string    `json:"sources"`
	Spool   spool.Usage `json:"spool"`
	// AnyKey is set while no source is configured, and any write key is taken.
	AnyKey bool `json:"any_key,omitzero"`
	// Stored counts the events that the spool has ever taken.
	Stored      uint64    `json:"stored_events"`
	LastErasure time.Time `json:"last_erasure,omitzero"`
	// Problem says why events are being refused.
	Problem string `json:"problem,omitzero"`
}

// An Observation is a stored event, a rejected one, or a count of those that went by unseen.
type Observation struct {
	// Seq numbers stored events from 1, and rejected ones likewise among those that this process knows.
	Seq      uint64         `json:"seq,omitzero"`
	Event    jsontext.Value `json:"event,omitzero"`
	Rejected *Rejected      `json:"rejected,omitzero"`
	Skipped  int            `json:"skipped,omitzero"`
	// Name and User are what could be read of a rejected event's whole body.
	Name string `json:"name,omitzero"`
	User string `json:"user,omitzero"`
	// CutFrom is the size of that body, if Rejected has only its start.
	CutFrom int `json:"cut_from_bytes,omitzero"`
}

// TurnedAway is the reply of GET /api/ingest/rejected.
type TurnedAway struct {
	// Rejected has the oldest first, and Refused the latest.
	Rejected []Observation `json:"rejected"`
	Refused  []Refused     `json:"refused"`
}

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/ingest", func(w http.ResponseWriter, _ *http.Request) {
		current := s.settings.Load()
		head, _ := s.options.Spool.Head()
		status := Status{
			Ack: s.options.Ack, Sources: current.SourceNames(), Spool: s.options.Spool.Usage(),
			AnyKey: current.anyKey != nil && s.options.Loopback, Stored: head.Seq,
			LastErasure: s.options.Erased.List().Summary().LastErasure,
		}
		if err := s.Ready(); err != nil {
			status.Problem = err.Error()
		}
		route.SendJSON(w, status)
	})
	admin.HandleFunc("GET /api/ingest/tail", s.tail)
	admin.HandleFunc("GET /api/ingest/recent", s.recent)
	admin.HandleFunc("GET /api/ingest/search", s.serveSearch)
	admin.HandleFunc("GET /api/ingest/rejected", func(w http.ResponseWriter, r *http.Request) {
		route.SendJSON(w, TurnedAway{Rejected: s.lastRejected(r), Refused: s.refused.list()})
	})
}

// An observer follows the events that match a request's source, type, name and user parameters.
type observer struct {
	service  *Service
	filter   event.Filter
	reader   *spool.Reader
	rejected int // how many have been seen
}

func (s *Service) observe(r *http.Request, from spool.Position) *observer {
	q := r.URL.Query()
	filter := event.Filter{Sources: q["source"], Types: q["type"], Names: q["name"], Users: q["user"]}
	return &observer{service: s, filter: filter, reader: s.options.Spool.NewReader(from)}
}

// stored shows the events up to head, while show returns true. An Event lasts only for the call.
func (o *observer) stored(head spool.Position, show func(Observation) bool) error {
	for {
		e, ok, err := o.reader.NextKept(head)
		if !ok {
			return err
		}
		if !o.filter.Matches(e.Data) || o.service.isErased(&e) {
			continue
		}
		if !show(Observation{Seq: e.Seq + 1, Event: e.Data}) {
			return nil
		}
	}
}

func (o *observer) newlyRejected() (seen []Observation, grown <-chan struct{}) {
	latest, total, grown := o.service.rejected.since(o.rejected)
	if skipped := total - o.rejected - len(latest); skipped > 0 {
		seen = append(seen, Observation{Skipped: skipped})
	}
	o.rejected = total
	for _, r := range latest {
		if r.matches(&o.filter) {
			seen = append(seen, r.observation())
		}
	}
	return seen, grown
}

// tail streams Observations, one a line, from now on.
func (s *Service) tail(w http.ResponseWriter, r *http.Request) {
	head, _ := s.options.Spool.Head()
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
		head, stored := s.options.Spool.Head()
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
func (s *Service) recent(w http.ResponseWriter, r *http.Request) {
	head, _ := s.options.Spool.Head()
	from := s.options.Spool.Recent(recentBytes)
	from.Seq = max(from.Seq, head.Seq-min(head.Seq, recentRecords))
	stored, err := s.matchesBetween(r, from.Seq, head.Seq)
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot read the spool: %v", err).Send(w)
		return
	}
	route.SendJSON(w, map[string][]Observation{"stored": lastFew(stored), "rejected": s.lastRejected(r)})
}

func (s *Service) lastRejected(r *http.Request) []Observation {
	o := s.observe(r, spool.Position{})
	defer o.reader.Close()
	rejected, _ := o.newlyRejected()
	return lastFew(slices.DeleteFunc(rejected, func(seen Observation) bool { return seen.Rejected == nil }))
}

func lastFew(all []Observation) []Observation { return all[max(0, len(all)-recentCount):] }
