// Package carve is a proxy in front of a monolith that compares a candidate with it on real
// traffic, and then moves that traffic over.
//
// httputil.ReverseProxy does the proxying. All that is particular to a route happens below it, in
// round trips to the monolith and the candidate, so either one's reply reaches the user the same way.
package carve

import (
	"context"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"

	"github.com/prometheus/client_golang/prometheus"
)

// Options are the settings that a reload cannot change.
type Options struct {
	// HidesAddresses, if set, says whether the privacy settings now keep clients' addresses from being shown.
	HidesAddresses func() bool
	// Local answers for a candidate that is a path.
	Local http.Handler
	// BodyTimeout and WriteTimeout are how long a client may stall while it sends and receives.
	BodyTimeout, WriteTimeout time.Duration
	Log                       *slog.Logger
	Metrics                   prometheus.Registerer
}

// A Proxy is the handler of carve's listener.
type Proxy struct {
	opts    Options
	metrics *metrics
	local   *localServer
	copies  *background
	buffers bufferPool
	table   atomic.Pointer[table]
}

// A table is one version of the settings. A request keeps the table that it started with.
type table struct {
	monolithURL *url.URL
	monolith    *upstream
	candidates  *upstream
	routes      []*carvedRoute
	mux         *http.ServeMux
	unrouted    http.Handler
}

// New returns a proxy for settings that have passed Check.
func New(c *Config, opts Options) *Proxy {
	p := &Proxy{opts: opts, metrics: newMetrics(opts.Metrics), local: newLocalServer(opts.Local, opts.Log), copies: newBackground()}
	p.Reload(c)
	opts.Metrics.MustRegister(p.gauges())
	return p
}

// Reload switches to settings that have passed Check. It is not safe to call twice at a time.
func (p *Proxy) Reload(c *Config) {
	t := &table{monolith: newUpstream(c, c.Timeout), candidates: newUpstream(c, 0), mux: http.NewServeMux()}
	t.monolithURL, _ = c.Monolith.Parse()
	t.unrouted = p.forwarder(t, t.monolith)

	before := map[string]*carvedRoute{}
	old := p.table.Load()
	if old != nil {
		defer old.closeIdle()
		for _, r := range old.routes {
			before[r.Name] = r
		}
	}
	for _, settings := range c.Routes {
		r := p.newRoute(t, settings, before[settings.Name])
		t.routes = append(t.routes, r)
		t.mux.Handle(r.Match, r)
	}
	p.table.Store(t)
}

func (t *table) closeIdle() {
	t.monolith.closeIdle()
	t.candidates.closeIdle()
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t := p.table.Load()
	handler := t.unrouted
	if carved := t.match(r); carved != nil && !t.isAmbiguous(r, carved) {
		handler = carved
	}
	route.SetNote(r.Context(), answeredBy, outcomeLabels[servedByMonolith])
	client := newClientConn(w, r, &p.opts)
	defer client.release()
	handler.ServeHTTP(client, client.request)
	client.finish()
}

// match returns nil also where the mux would redirect or refuse, as for /a//b.
func (t *table) match(r *http.Request) *carvedRoute {
	if len(t.routes) == 0 {
		return nil
	}
	found, _ := t.mux.Handler(r)
	carved, _ := found.(*carvedRoute)
	return carved
}

// isAmbiguous reports whether a candidate could read the path as one outside its route, and so be
// reached without the auth check that belongs there. The mux takes %2F and %2e%2e for parts of a
// name, but Twirp, WSGI and nginx decode before they route, and Node's URL reads \ as /.
func (t *table) isAmbiguous(r *http.Request, carved *carvedRoute) bool {
	decoded := strings.ReplaceAll(r.URL.Path, `\`, "/")
	for segment := range strings.SplitSeq(decoded, "/") {
		if segment == "." || segment == ".." {
			return true
		}
	}
	if r.URL.RawPath == "" && decoded == r.URL.Path {
		return false
	}
	for strings.Contains(decoded, "//") {
		decoded = strings.ReplaceAll(decoded, "//", "/")
	}
	other := t.match(&http.Request{Method: r.Method, Host: r.Host, URL: &url.URL{Path: decoded}})
	return other != nil && other != carved && other.Auth != ""
}

// Close ends the shadow copies in flight and waits for them.
func (p *Proxy) Close(ctx context.Context) {
	p.copies.stop()
	p.table.Load().closeIdle()
	p.local.close(ctx)
}
