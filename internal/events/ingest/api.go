package ingest

import (
	"bytes"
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
	// Problem says why events are being refused.
	Problem string `json:"problem,omitzero"`
}

// An Observation is a stored event, a rejected one, or a count of those that went by unseen.
type Observation struct {
	// Seq numbers stored events from 1, and rejected ones likewise since the start.
	Seq      uint64         `json:"seq,omitzero"`
	Event    jsontext.Value `json:"event,omitzero"`
	Rejected *Rejected      `json:"rejected,omitzero"`
	Skipped  int            `json:"skipped,omitzero"`
}

// Register adds the admin API.
func (s *Service) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/ingest", func(w http.ResponseWriter, _ *http.Request) {
		status := Status{Ack: s.options.Ack, Sources: s.settings.Load().SourceNames(), Spool: s.options.Spool.Usage()}
		if err := s.Ready(); err != nil {
			status.Problem = err.Error()
		}
		route.SendJSON(w, status)
	})
	admin.HandleFunc("GET /api/ingest/tail", s.tail)
	admin.HandleFunc("GET /api/ingest/recent", s.recent)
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
	for i, r := range latest {
		if o.filter.MatchesRejected([]byte(r.Body), r.SourceName, r.Type) {
			seen = append(seen, Observation{Seq: uint64(total - len(latest) + i + 1), Rejected: &r})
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
	o := s.observe(r, from)
	defer o.reader.Close()
	var stored []Observation
	err := o.stored(head, func(seen Observation) bool {
		seen.Event = bytes.Clone(seen.Event)
		stored = append(stored, seen)
		return true
	})
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "spool_failed", "cannot read the spool: %v", err).Send(w)
		return
	}
	rejected, _ := o.newlyRejected()
	rejected = slices.DeleteFunc(rejected, func(seen Observation) bool { return seen.Rejected == nil })
	last := func(all []Observation) []Observation { return all[max(0, len(all)-recentCount):] }
	route.SendJSON(w, map[string][]Observation{"stored": last(stored), "rejected": last(rejected)})
}
