package app

import (
	"net/http"
	"time"

	"hotpath/internal/events/watch/catalog"
	"hotpath/internal/platform/route"
	"hotpath/internal/serve/fleet"
)

// A catalogSummary is the reply of GET /api/fleet/catalog/summary.
type catalogSummary struct {
	catalog.Summary
	Nodes []fleet.Node `json:"nodes"`
}

// serveCatalogSummary finds the changes after the merge, since an event that is new to one node may be old to another.
func (a *App) serveCatalogSummary(w http.ResponseWriter, r *http.Request) {
	since := time.Now().Add(-24 * time.Hour)
	if text := r.FormValue("changes_since"); text != "" && since.UnmarshalText([]byte(text)) != nil {
		route.Errorf(http.StatusBadRequest, "invalid_query", "changes_since must be a time such as 2026-03-01T09:00:00Z").Send(w)
		return
	}
	all := a.fleetCatalog(r.Context(), catalog.Query{}.Path())
	route.SendJSON(w, catalogSummary{all.Summarize(since, r.FormValue("source"), r.FormValue("type"), r.FormValue("name")), all.Nodes})
}
