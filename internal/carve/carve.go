// Package carve is a proxy in front of a monolith that compares a candidate with it on real
// traffic, and then moves that traffic over.
//
// httputil.ReverseProxy does the proxying. All that is particular to a route happens below it, in
// round trips to the monolith and the candidate, so either one's reply reaches the user the same way.
package carve

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/tracing"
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
	opts       Options
	metrics    *metrics
	local      *localServer
	background *background
	buffers    bufferPool
	table      atomic.Pointer[table]
}

// A table is one version of the settings. A request keeps the table that it started with.
type table struct {
	config   *Config
	monolith *balancer
	routes   []*carvedRoute
	mux      *http.ServeMux
	unrouted http.Handler
	// stopWatching ends the checks of the back ends.
	stopWatching context.CancelFunc
}

// New returns a proxy for settings that have passed Check.
func New(c *Config, opts Options) *Proxy {
	p := &Proxy{opts: opts, metrics: newMetrics(opts.Metrics), local: newLocalServer(opts.Local, opts.Log), background: newBackground()}
	p.table.Store(&table{stopWatching: func() {}})
	p.Reload(c)
	opts.Metrics.MustRegister(p.gauges(), p.backEndMetrics())
	return p
}

// Reload switches to settings that have passed Check. It is not safe to call twice at a time.
func (p *Proxy) Reload(c *Config) {
	old := p.table.Load()
	old.stopWatching()
	before := map[string]*carvedRoute{}
	for _, r := range old.routes {
		before[r.Name] = r
	}

	watching, stop := context.WithCancel(p.background.ctx)
	t := &table{config: c, mux: http.NewServeMux(), stopWatching: stop}
	t.monolith = newBalancer(c, monolithSide, c.Monolith, c.Health, p.opts.Log, old.monolith)
	t.monolith.watch(watching, p.background)
	t.unrouted = p.forwarder(unrouted{t.monolith})
	for _, settings := range c.Routes {
		r := p.newRoute(t, settings, before[settings.Name])
		if !r.isLocal() {
			r.candidate.watch(watching, p.background)
		}
		t.routes = append(t.routes, r)
		t.mux.Handle(r.Match, r)
	}
	p.table.Store(t)
}

// unrouted is the transport of the requests that match no route.
type unrouted struct{ monolith *balancer }

func (u unrouted) RoundTrip(r *http.Request) (*http.Response, error) {
	response, err := u.monolith.RoundTrip(r)
	if failureOf(r.Context(), response, err) != nil {
		tellOutcome(r.Context(), servedFailure)
	}
	return response, err
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	t := p.table.Load()
	handler := t.unrouted
	if carved := t.match(r); carved != nil && !t.isAmbiguous(r, carved) {
		handler = carved
		tracing.Current(r.Context()).SetRoute(r.Method, carved.Match)
	}
	tellOutcome(r.Context(), servedByMonolith)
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

// Ready says why the monolith cannot be reached, if it cannot.
func (p *Proxy) Ready() error {
	if p.table.Load().monolith.outage() != nil {
		return errors.New("every server of the monolith is down")
	}
	return nil
}

// Close ends the shadow copies in flight and the checks of back ends, and waits for them.
func (p *Proxy) Close(ctx context.Context) {
	p.background.stop()
	p.local.close(ctx)
}
