// Package live serves JSON documents that change to many viewers, by polling and as Server-Sent
// Events. Each source is read once an interval and each version is prepared once, so a viewer costs
// little more than the write to its socket.
package live

import (
	"context"
	_ "embed" // for the browser client
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/route"
)

// firstReadWait is how long Start waits for the sources. It is enough for a healthy one, so that
// nobody is refused by a server that has just said it is ready, and a dead one holds up nothing.
const firstReadWait = 100 * time.Millisecond

//go:embed live.js
var clientScript []byte

// Live is the running part.
type Live struct {
	config    *Config
	documents []*document
	viewers   atomic.Int64 // of all documents

	stop    context.CancelFunc
	stopped chan struct{}
}

// Start follows the documents of c, whose sources are given in the same order. It closes them when
// it stops.
func Start(c *Config, sources []Source, log *slog.Logger, registerer prometheus.Registerer) *Live {
	ctx, stop := context.WithCancel(context.Background())
	l := &Live{config: c, stop: stop, stopped: make(chan struct{})}
	tried := make(chan struct{}, len(sources))
	var running sync.WaitGroup
	for i, settings := range c.Documents {
		if settings.CacheControl == "" {
			settings.CacheControl = defaultCacheControl(settings.Every)
		}
		d := &document{DocumentConfig: settings, source: sources[i], log: log.With("document", settings.Name)}
		d.audience.every, d.audience.silence = c.Heartbeat, time.NewTicker(c.Heartbeat)
		d.state.Store(&state{confirmed: time.Now()})
		d.metrics = newDocumentMetrics(registerer, d)
		l.documents = append(l.documents, d)
		running.Go(func() { d.follow(ctx, func() { tried <- struct{}{} }) })
		running.Go(func() { d.audience.beat(ctx) })
	}
	go func() {
		running.Wait()
		close(l.stopped)
	}()

	patience := time.After(firstReadWait)
	for range sources {
		select {
		case <-tried:
		case <-patience:
			return l
		}
	}
	return l
}

// Stop stops reading the sources. It waits only briefly for a read that cannot be interrupted, as
// nobody needs its result and the time that is left to stop in belongs to ingest's sinks.
func (l *Live) Stop(ctx context.Context) {
	l.stop()
	select {
	case <-l.stopped:
	case <-time.After(readGrace):
	case <-ctx.Done():
	}
}

// Ready names the documents that have no version yet. One that is stale can still be served.
func (l *Live) Ready() error {
	var waiting []string
	for _, d := range l.documents {
		if d.state.Load().version == nil {
			waiting = append(waiting, d.Name)
		}
	}
	if waiting != nil {
		return fmt.Errorf("there is no good version yet of %s", strings.Join(waiting, ", "))
	}
	return nil
}

// Outline returns the Routes of a part that has not been started. Their handlers must not be called.
func Outline(c *Config) []route.Route {
	var l Live
	for _, settings := range c.Documents {
		l.documents = append(l.documents, &document{DocumentConfig: settings})
	}
	return l.Routes()
}

// Routes are the part's public routes.
func (l *Live) Routes() []route.Route {
	get := func(name, path string, h route.Handler) route.Route {
		return route.Route{Name: name, Path: path, Methods: []string{http.MethodGet, http.MethodHead}, CORS: true, Handler: h}
	}
	script := newResource(clientScript, hash(clientScript), "text/javascript; charset=utf-8")
	unknown := get("live", "/v1/live/*", func(w *route.Reply, r *route.Request) {
		w.Fail(route.Errorf(http.StatusNotFound, "unknown_document", "%.200q names no document in live.documents", r.Path))
	})
	unknown.NotFound = true
	routes := []route.Route{
		get("live_script", "/v1/live.js", func(w *route.Reply, r *route.Request) {
			w.Add("Cache-Control", "public, max-age=300, stale-while-revalidate=86400")
			script.serve(w, r)
		}),
		unknown,
	}
	for _, d := range l.documents {
		routes = append(routes, get("live", "/v1/live/"+d.Name, d.poll), get("live_events", "/v1/live/"+d.Name+"/events", l.stream(d)))
	}
	return routes
}
