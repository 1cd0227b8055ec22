package ingest

import (
	"net/http"
	"strings"

	"hotpath/internal/platform/route"
)

type object = map[string]any

var errNotSettings = route.Errorf(http.StatusNotFound, "not_found", "the only route here is /v1/projects/{key}/settings")

// segmentSettings tells Segment's browser and mobile SDKs to send their events, and their own metrics, here.
func (s *Service) segmentSettings(w *route.Reply, r *route.Request) {
	_, rest, _ := strings.Cut(r.Path, "/projects/")
	key, ok := strings.CutSuffix(strings.TrimSuffix(rest, "/"), "/settings")
	if !ok {
		refuse(w, errNotSettings)
		return
	}
	current := s.settings.Load()
	src, refusal := current.authenticate(key)
	if refusal != nil {
		s.refused.addSDK("/v1/projects/{key}/settings", r, refusal)
		refuse(w, refusal)
		return
	}
	host := r.Host + "/v1"
	w.Add("Vary", "Origin")
	sendSettings(w, object{
		"integrations": object{"Segment.io": object{"apiKey": key, "apiHost": host, "protocol": protocolFor(r)}},
		"metrics":      object{"host": host, "sampleRate": 0},
		// The integration above must not be given a category, or the SDK falls back to Segment's own host.
		"consentSettings": current.Consent[src.Name],
	})
}

// protocolFor is what the browser SDK is to post with. A page on HTTPS may not post to http, and a
// proxy that ends TLS is often not in trusted_proxies. So any sign of HTTPS is believed: a client
// that lies about it misleads only itself.
func protocolFor(r *route.Request) string {
	forwarded, _, _ := strings.Cut(r.Header("X-Forwarded-Proto"), ",")
	if strings.EqualFold(strings.TrimSpace(forwarded), "https") {
		return "https"
	}
	// Browsers do let an HTTPS page call http on loopback, where a developer's server may be.
	if strings.HasPrefix(r.Header("Origin"), "https://") && !route.IsLoopback(r.Host) {
		return "https"
	}
	return r.Scheme
}

// rudderStackSettings is what RudderStack's SDKs wait for before they start. It turns off the
// reports that they would send to RudderStack.
func (s *Service) rudderStackSettings(w *route.Reply, r *route.Request) {
	key := keyOutsideBody(r)
	src, refusal := s.settings.Load().authenticate(key)
	if refusal != nil {
		s.refused.addSDK("/sourceConfig", r, refusal)
		refuse(w, refusal)
		return
	}
	off := object{"enabled": false}
	w.Add("Vary", "Authorization")
	sendSettings(w, object{"source": object{
		"id": src.Name, "name": src.Name, "workspaceId": "hotpath", "writeKey": key, "enabled": true, "destinations": []any{},
		"config": object{"statsCollection": object{"errors": off, "metrics": off}},
	}})
}

func sendSettings(w *route.Reply, reply object) {
	w.Add("Cache-Control", "private, max-age=300")
	w.JSON(http.StatusOK, route.Marshal(reply))
}
