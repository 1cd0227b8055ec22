package ingest

import (
	"net/http"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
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
}
