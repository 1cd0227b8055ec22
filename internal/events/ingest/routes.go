package ingest

import (
	"io"
	"net/http"
	"strings"

	"hotpath/internal/events/event"
	"hotpath/internal/platform/route"
)

// Routes are those that Segment's SDKs call.
func (s *Service) Routes() (routes []route.Route) {
	add := func(name, method string, handler route.Handler, paths ...string) {
		for _, path := range paths {
			routes = append(routes, route.Route{Name: name, Path: path, Methods: []string{method}, CORS: true, Handler: handler})
		}
	}
	for _, t := range event.Types {
		add("ingest_event", http.MethodPost, s.post(t), "/v1/"+t, "/v1/"+t[:1])
		add("ingest_pixel", http.MethodGet, s.pixel(t), "/v1/pixel/"+t)
	}
	add("ingest_batch", http.MethodPost, s.post(""), "/v1/batch", "/v1/b", "/v1/import", "/import")
	add("ingest_sdk", http.MethodPost, dropMetrics, "/v1/m")
	return append(routes, route.Route{
		Name: "ingest_sdk", Path: "/v1/projects/*", LogAs: settingsPath, Methods: []string{http.MethodGet}, CORS: true, Handler: s.settings,
	})
}

const settingsPath = "/v1/projects/{key}/settings"

// post takes one event of the given type or, with "", a batch.
func (s *Service) post(eventType string) route.Handler {
	return func(w *route.Reply, r *route.Request) {
		reply, refusal := s.accept(&submission{
			arrival:    event.Arrival{Type: eventType, Direct: r.Header("Origin") != "", IP: r.Addr, UserAgent: r.Header("User-Agent")},
			key:        basicUser(r.Header("Authorization")),
			mayBeBatch: eventType == "",
			body:       func() (*buffer, *route.Error) { return s.readBody(r) },
		})
		if refusal != nil {
			w.Fail(refusal)
			return
		}
		w.JSON(http.StatusOK, reply)
	}
}

// settings tells the browser and mobile SDKs to send their events, and their own metrics, here.
func (s *Service) settings(w *route.Reply, r *route.Request) {
	key, ok := strings.CutSuffix(strings.TrimSuffix(strings.TrimPrefix(r.Path, "/v1/projects/"), "/"), "/settings")
	if !ok {
		w.Fail(route.Errorf(http.StatusNotFound, "not_found", "the only route here is %s", settingsPath))
		return
	}
	if _, refusal := s.authenticate(key); refusal != nil {
		w.Fail(refusal)
		return
	}
	type object = map[string]any
	host := r.Host + "/v1"
	w.Add("Cache-Control", "private, max-age=300")
	w.JSON(http.StatusOK, route.Marshal(object{
		"integrations": object{"Segment.io": object{"apiKey": key, "apiHost": host, "protocol": r.Scheme}},
		"metrics":      object{"host": host, "sampleRate": 0},
	}))
}

func dropMetrics(w *route.Reply, r *route.Request) {
	_, _ = io.CopyN(io.Discard, r.Body, event.MaxBodySize) // so that the connection can be used again
	w.JSON(http.StatusOK, []byte(`{"success":true}`))
}
