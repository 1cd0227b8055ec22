package ingest

import (
	"net/http"
	"path"
	"strings"

	"hotpath/internal/events/ingest/browsersdk"
	"hotpath/internal/platform/route"
)

// Where Segment's snippet looks for the browser SDK, and where that looks for its other files.
const (
	scriptPrefix = "/analytics.js/v1/"
	scriptPath   = scriptPrefix + "{key}/analytics.min.js"
	bundlePrefix = "/analytics-next/bundles/"
)

var (
	errNoSDK = route.Errorf(http.StatusNotFound, "not_found",
		"this server has no browser SDK to give; run `npm pack @segment/analytics-next`, and set ingest.browser_sdk to the file that it makes")
	errNotScript = route.Errorf(http.StatusNotFound, "not_found", "the only route here is %s", scriptPath)
	errNoBundle  = route.Errorf(http.StatusNotFound, "not_found", "the package in ingest.browser_sdk has no such file")
)

// script serves what the snippet loads.
func (s *Service) script(w *route.Reply, r *route.Request) {
	current := s.settings.Load()
	folder, name := path.Split(strings.TrimPrefix(r.Path, scriptPrefix))
	_, unauthorized := current.authenticate(strings.TrimSuffix(folder, "/"))
	switch {
	case name != "analytics.min.js" && name != "analytics.js":
		refuse(w, errNotScript)
	case current.browserSDK == nil:
		s.refuseForNoSDK(w)
		s.refused.add(causeNoSDK, Refused{Route: scriptPath}, r, errNoSDK)
	case unauthorized != nil:
		// An SDK that loaded and then got no settings would report that to Segment's own host.
		refuse(w, unauthorized)
		s.refused.addSDK(scriptPath, r, unauthorized)
	default:
		// Its address is the same for every version, and it names bundles that only its own version has.
		sendFile(w, r, current.browserSDK.Script(), "public, max-age=120")
	}
}

// bundle serves a part of the SDK that is loaded on demand. Its name has a hash of its contents.
func (s *Service) bundle(w *route.Reply, r *route.Request) {
	sdk := s.settings.Load().browserSDK
	if sdk == nil {
		s.refuseForNoSDK(w)
		return
	}
	file := sdk.Bundle(strings.TrimPrefix(r.Path, bundlePrefix))
	if file == nil {
		refuse(w, errNoBundle)
		return
	}
	sendFile(w, r, file, "public, max-age=31536000, immutable")
}

func (s *Service) refuseForNoSDK(w *route.Reply) {
	s.noSDKWarning.Do(func() {
		s.options.Log.Warn("a page has Segment's snippet, and its events are not being sent", "error", errNoSDK)
	})
	w.Add("Cache-Control", "no-store")
	refuse(w, errNoSDK)
}

func sendFile(w *route.Reply, r *route.Request, file *browsersdk.File, cacheControl string) {
	w.Add("Cache-Control", cacheControl)
	w.Add("Vary", "Accept-Encoding")
	w.Add("ETag", `W/"`+file.Hash+`"`)
	if strings.Contains(r.Header("If-None-Match"), file.Hash) {
		w.Status = http.StatusNotModified
		return
	}
	w.Add("Content-Type", "text/javascript; charset=utf-8")
	w.Add("Cross-Origin-Resource-Policy", "cross-origin")
	w.Body = file.Text
	if route.Accepts(r.Header("Accept-Encoding"), "gzip") {
		w.Add("Content-Encoding", "gzip")
		w.Body = file.Gzipped()
	}
}
