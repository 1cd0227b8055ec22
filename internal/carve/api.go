package carve

import (
	"net/http"

	"hotpath/internal/platform/route"
)

// Register adds the admin API.
func (p *Proxy) Register(admin *http.ServeMux) {
	admin.HandleFunc("GET /api/carve", func(w http.ResponseWriter, _ *http.Request) { route.SendJSON(w, p.Report()) })
	admin.HandleFunc("POST /api/carve/reset", func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Query().Get("route")
		found := p.Reset(name)
		if !found {
			route.Errorf(http.StatusNotFound, "not_found", "no route is called %.100q", name).Send(w)
			return
		}
		route.SendJSON(w, p.Report())
	})
}
