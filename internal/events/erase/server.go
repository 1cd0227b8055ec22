package erase

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"

	"github.com/go-json-experiment/json"

	"hotpath/internal/events/deliver"
	"hotpath/internal/events/erase/erased"
	"hotpath/internal/events/ingest/rejected"
	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A Server is a running node's half of an erasure.
type Server struct {
	List     *erased.Store
	Spool    *spool.Log
	Sinks    *deliver.Service
	Rejected *rejected.Log
	Log      *slog.Logger
}

// Register adds the admin API.
func (s *Server) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/erased", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, s.List.List().Summary()) })
	admin.HandleFunc("POST /api/erased", s.serveApply)
	admin.HandleFunc("POST /api/erased/search", s.serveSearch)
}

func (s *Server) serveApply(w http.ResponseWriter, r *http.Request) {
	route.SetBodyLimit(w, r, erased.MaxSize)
	changes, err := erased.Decode(r.Body)
	if err != nil {
		route.Errorf(http.StatusBadRequest, "invalid_body", "%v", err).Send(w)
		return
	}
	applied, err := s.Apply(r.Context(), changes)
	switch {
	case errors.Is(err, erased.ErrClosed):
		route.Errorf(http.StatusServiceUnavailable, "draining", "%v", err).Send(w)
	case err != nil:
		route.Errorf(http.StatusServiceUnavailable, "erase_failed", "%v", err).Send(w)
	default:
		route.SendJSON(w, applied)
	}
}

// Apply implements [Node].
func (s *Server) Apply(ctx context.Context, changes *erased.List) (applied Applied, err error) {
	before := s.List.List()
	if err := s.List.Merge(changes); err != nil {
		return applied, err
	}
	if after := s.List.List(); after != before {
		s.Log.Info("the list of erased ids has changed", "ids", after.Summary().IDs)
	}
	applied.RejectedFiles, err = s.Rejected.Seal()
	if err != nil {
		return applied, fmt.Errorf("cannot list the rejected events: %w", err)
	}

	ctx, cancel := context.WithTimeout(ctx, callTime)
	defer cancel()
	applied.Busy = s.Sinks.AwaitErasure(ctx)
	applied.Locations = map[string]string{}
	for _, sink := range s.Sinks.Status() {
		applied.Locations[sink.Name] = sink.URL.String()
		applied.Sinks = append(applied.Sinks, sink.Name)
	}
	return applied, nil
}

// Search implements [Node].
func (s *Server) Search(ctx context.Context, search Search) (Found, error) {
	return SearchSpool(ctx, s.Spool, search)
}

func (s *Server) serveSearch(w http.ResponseWriter, r *http.Request) {
	var search Search
	route.SetBodyLimit(w, r, erased.MaxSize)
	err := json.UnmarshalRead(r.Body, &search, json.RejectUnknownMembers(true))
	if err != nil {
		route.Errorf(http.StatusBadRequest, "invalid_body", `the body must be like {"users":["ID"],"anonymous_ids":[],"from":0}: %v`, err).Send(w)
		return
	}
	found, err := s.Search(r.Context(), search)
	if err != nil {
		route.Errorf(http.StatusServiceUnavailable, "spool_failed", "%v", err).Send(w)
		return
	}
	route.SendJSON(w, found)
}
