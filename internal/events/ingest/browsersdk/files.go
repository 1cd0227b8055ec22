package browsersdk

import (
	"net/http"
	"path"
	"strings"

	"hotpath/internal/platform/route"
)

// Where Segment's snippet looks for the browser SDK, and where that looks for its other files.
const (
	ScriptPrefix = "/analytics.js/v1/"
	ScriptPath   = ScriptPrefix + "{key}/analytics.min.js"
	BundlePrefix = "/analytics-next/bundles/"
)

var (
	// ErrNoPackage refuses a request for a file while the site has no Package.
	ErrNoPackage = route.Errorf(http.StatusNotFound, "not_found",
		"this server has no browser SDK to give; run `npm pack @segment/analytics-next`, and set ingest.browser_sdk to the file that it makes")
	errNotScript = route.Errorf(http.StatusNotFound, "not_found", "the only route here is %s", ScriptPath)
	errNoBundle  = route.Errorf(http.StatusNotFound, "not_found", "the package in ingest.browser_sdk has no such file")
)

// Script serves what the snippet loads.
func (s *Site) Script(w *route.Reply, r *route.Request) *route.Error {
	folder, name := path.Split(strings.TrimPrefix(r.Path, ScriptPrefix))
	if name != "analytics.min.js" && name != "analytics.js" {
		return errNotScript
	}
	if s.Package == nil {
		w.Add("Cache-Control", "no-store")
		return ErrNoPackage
	}
	// An SDK that loaded and then got no settings would report that to Segment's own host.
	if _, refusal := s.Authenticate(strings.TrimSuffix(folder, "/")); refusal != nil {
		return refusal
	}
	// Its address is the same for every version, and it names bundles that only its own version has.
	sendFile(w, r, s.Package.Script(), "public, max-age=120")
	return nil
}

// Bundle serves a part of the SDK that is loaded on demand. Its name has a hash of its contents.
func (s *Site) Bundle(w *route.Reply, r *route.Request) *route.Error {
	if s.Package == nil {
		w.Add("Cache-Control", "no-store")
		return ErrNoPackage
	}
	file := s.Package.Bundle(strings.TrimPrefix(r.Path, BundlePrefix))
	if file == nil {
		return errNoBundle
	}
	sendFile(w, r, file, "public, max-age=31536000, immutable")
	return nil
}

func sendFile(w *route.Reply, r *route.Request, file *File, cacheControl string) {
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
