// Package console is the pages on the admin listener, and the few minutes of history
// behind their charts. The pages get everything else from each part's admin API.
package console

import (
	"context"
	"embed"
	"net/http"
	"path"
	"sync"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/route"
)

//go:embed static
var static embed.FS

// policy allows the console's own files and nothing else. Requiring trusted types, and allowing
// none, makes the browser refuse any attempt to set a string as markup.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// contentTypes are fixed because the host's own table can be wrong, and a browser then refuses a module.
var contentTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml",
}

// Options are what a console shows.
type Options struct {
	// Parts names those that are running.
	Parts func() []string
	// URL reaches the main listener from this machine.
	URL string
	// API serves the rest of the admin API.
	API http.Handler
	// Requests has the labels route and code, and Durations has route alone.
	Requests  *prometheus.CounterVec
	Durations *prometheus.HistogramVec
}

// A Report is the answer to GET /api/console.
type Report struct {
	Parts []string `json:"parts"`
	// URL is where this node takes events.
	URL     string    `json:"url"`
	Started time.Time `json:"started"`
	// Now lets a page tell ages by the server's clock.
	Now     time.Time `json:"now"`
	History `json:",inline"`
	// Answers has the replies of the routes that the parameter `with` names.
	Answers map[string]jsontext.Value `json:"answers,omitzero"`
}

// Start adds the pages and their API to admin, and keeps history until stop is called.
func Start(admin *http.ServeMux, o Options) (stop func()) {
	started := time.Now()
	r := newRecorder(o.Requests, o.Durations, started)
	admin.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) { sendFile(w, r, "index.html") })
	admin.HandleFunc("GET /console/{name}", func(w http.ResponseWriter, r *http.Request) { sendFile(w, r, r.PathValue("name")) })
	admin.HandleFunc("GET /api/console", func(w http.ResponseWriter, request *http.Request) {
		answers, refusal := askAPI(o.API, request, request.FormValue("with"))
		if refusal != nil {
			refusal.Send(w)
			return
		}
		route.SendJSON(w, Report{o.Parts(), o.URL, started.UTC(), time.Now().UTC(), r.history(request.FormValue("route")), answers})
	})

	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { r.run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func sendFile(w http.ResponseWriter, r *http.Request, name string) {
	body, err := static.ReadFile("static/" + name)
	if err != nil {
		route.Errorf(http.StatusNotFound, "not_found", "the console has no file at %.200q", r.URL.Path).Send(w)
		return
	}
	w.Header().Set("Content-Type", contentTypes[path.Ext(name)])
	w.Header().Set("Content-Security-Policy", policy)
	w.Header().Set("Cache-Control", "no-cache")
	_, _ = w.Write(body) // A browser that has left needs no answer.
}
