package ingest

import (
	"io"
	"net/http"

	"hotpath/internal/events/event"
	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/platform/route"
)

// Outline lists the routes without a running service. Their handlers must not be called.
func Outline() []route.Route { return new(Service).Routes() }

// Routes are those that Segment's and RudderStack's SDKs call, and the one for webhooks. They are the same for all settings.
func (s *Service) Routes() (routes []route.Route) {
	add := func(r route.Route, paths ...string) {
		r.CORS = true
		for _, r.Path = range paths {
			routes = append(routes, r)
		}
	}
	// Some SDKs are given a host that must end in /v1, and delete a batch that gets a 404 without it.
	addWithOrWithoutV1 := func(r route.Route, paths ...string) {
		for _, path := range paths {
			withV1, without := r, r
			if r.LogAs != "" {
				withV1.LogAs = "/v1" + r.LogAs
			}
			without.Alias = true
			add(withV1, "/v1"+path)
			add(without, path)
		}
	}
	post := func(name string, handler route.Handler) route.Route {
		return route.Route{Name: name, Methods: []string{http.MethodPost}, Credentials: true, Handler: handler}
	}
	get := func(name, logAs string, handler route.Handler) route.Route {
		return route.Route{Name: name, LogAs: logAs, Methods: []string{http.MethodGet}, Handler: handler}
	}
	taking := func(at *endpoint, r route.Route) route.Route {
		r.Handler, r.Attempt = s.serve(at), s.attempt(at)
		return r
	}

	for _, t := range event.Types {
		addWithOrWithoutV1(taking(bodyEndpoint(t), post("ingest_event", nil)), "/"+t, "/"+t[:1])
		add(taking(pixelEndpoint(t), get("ingest_pixel", "", nil)), "/v1/pixel/"+t)
	}
	batch := taking(bodyEndpoint(""), post("ingest_batch", nil))
	addWithOrWithoutV1(batch, "/batch", "/b")
	add(batch, "/v1/import", "/import", "/beacon/v1/batch")

	addWithOrWithoutV1(post("ingest_sdk", dropMetrics), "/m")
	addWithOrWithoutV1(get("ingest_sdk", "/projects/{key}/settings", s.sdk(browsersdk.SettingsPath, (*browsersdk.Site).SegmentSettings)), "/projects/*")
	add(get("ingest_sdk", "", s.sdk("/sourceConfig", (*browsersdk.Site).RudderStackSettings)), "/sourceConfig")

	file := func(logAs string, handler route.Handler) route.Route {
		return route.Route{Name: "ingest_sdk", LogAs: logAs, Methods: []string{http.MethodGet, http.MethodHead}, Handler: handler}
	}
	add(file(browsersdk.ScriptPath, s.sdk(browsersdk.ScriptPath, (*browsersdk.Site).Script)), browsersdk.ScriptPrefix+"*")
	add(file("", s.sdk("", (*browsersdk.Site).Bundle)), browsersdk.BundlePrefix+"*")

	hook := s.serve(&endpoint{eventType: "track", signed: true, read: (*submission).readHook, reply: replyInJSON})
	return append(routes, route.Route{Name: "ingest_hook", Path: hookPrefix + "*", Methods: []string{http.MethodPost}, Handler: hook})
}

// bodyEndpoint takes one event of the given type or, with "", a batch.
func bodyEndpoint(eventType string) *endpoint {
	return &endpoint{eventType: eventType, read: (*submission).readBody, reply: replyInJSON}
}

func (s *Service) serve(at *endpoint) route.Handler {
	return func(w *route.Reply, r *route.Request) {
		taken, refusal := s.accept(at, r)
		at.reply(w, taken, refusal)
	}
}

// sdk serves a request that an SDK makes before it sends events. Its path may have a write key, so
// a refusal is listed under pattern, or with "" not at all.
func (s *Service) sdk(pattern string, serve func(*browsersdk.Site, *route.Reply, *route.Request) *route.Error) route.Handler {
	return func(w *route.Reply, r *route.Request) {
		refusal := serve(&s.settings.Load().site, w, r)
		if refusal == nil {
			return
		}
		refuse(w, refusal)
		if refusal == browsersdk.ErrNoPackage {
			s.noSDKWarning.Do(func() {
				s.options.Log.Warn("a page has Segment's snippet, and its events are not being sent", "error", refusal)
			})
		}
		if pattern != "" {
			s.refused.addSDK(pattern, r, refusal)
		}
	}
}

func dropMetrics(w *route.Reply, r *route.Request) {
	_, _ = io.CopyN(io.Discard, r.Body, event.MaxBodySize) // so that the connection can be used again
	w.JSON(http.StatusOK, []byte(`{"success":true}`))
}
