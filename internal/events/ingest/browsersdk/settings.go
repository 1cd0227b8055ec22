package browsersdk

import (
	"cmp"
	"net/http"
	"strings"

	"hotpath/internal/platform/route"
)

// A Site answers the requests that SDKs make before they send events. Its methods leave it to their
// caller to send a refusal.
type Site struct {
	// Package may be nil.
	Package *Package
	// PublicURL, if set, is where SDKs are told to send their events.
	PublicURL PublicURL
	// Consent is by source.
	Consent map[string]Consent
	// KeyOf returns the write key in a request's head, and Authenticate the name of a key's source.
	KeyOf        func(*route.Request) string
	Authenticate func(key string) (source string, refusal *route.Error)
}

// Consent is what Segment's consent wrapper needs to know of a source's sinks.
type Consent struct {
	Categories []string `json:"allCategories"`
	// Unconditional is true if a sink takes events whatever the user chooses. Otherwise the wrapper
	// stays silent for a user who refuses every category.
	Unconditional bool `json:"hasUnmappedDestinations"`
}

type object = map[string]any

// SettingsPath is where Segment's SDKs ask for their settings.
const SettingsPath = "/v1/projects/{key}/settings"

var errNotSettings = route.Errorf(http.StatusNotFound, "not_found", "the only route here is %s", SettingsPath)

// SegmentSettings tells Segment's browser and mobile SDKs to send their events, and their own metrics, here.
func (s *Site) SegmentSettings(w *route.Reply, r *route.Request) *route.Error {
	_, rest, _ := strings.Cut(r.Path, "/projects/")
	key, ok := strings.CutSuffix(strings.TrimSuffix(rest, "/"), "/settings")
	if !ok {
		return errNotSettings
	}
	source, refusal := s.Authenticate(key)
	if refusal != nil {
		return refusal
	}
	base := cmp.Or(s.PublicURL, publicURLOf(r))
	host := base.hostAndPath + "/v1"
	w.Add("Vary", "Origin")
	sendSettings(w, object{
		"integrations": object{"Segment.io": object{"apiKey": key, "apiHost": host, "protocol": base.scheme}},
		"metrics":      object{"host": host, "sampleRate": 0},
		// The integration above must not be given a category, or the SDK falls back to Segment's own host.
		"consentSettings": s.Consent[source],
	})
	return nil
}

// RudderStackSettings is what RudderStack's SDKs wait for before they start. It turns off the
// reports that they would send to RudderStack.
func (s *Site) RudderStackSettings(w *route.Reply, r *route.Request) *route.Error {
	key := s.KeyOf(r)
	source, refusal := s.Authenticate(key)
	if refusal != nil {
		return refusal
	}
	off := object{"enabled": false}
	w.Add("Vary", "Authorization")
	sendSettings(w, object{"source": object{
		"id": source, "name": source, "workspaceId": "hotpath", "writeKey": key, "enabled": true, "destinations": []any{},
		"config": object{"statsCollection": object{"errors": off, "metrics": off}},
	}})
	return nil
}

func sendSettings(w *route.Reply, reply object) {
	w.Add("Cache-Control", "private, max-age=300")
	w.JSON(http.StatusOK, route.Marshal(reply))
}
