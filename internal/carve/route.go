package carve

import (
	"log/slog"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/route"

	"github.com/zeebo/xxh3"
)

// A carvedRoute is one route under one version of the settings. As a handler it is a reverse proxy,
// and as a round tripper that proxy's transport.
type carvedRoute struct {
	RouteConfig
	http.Handler
	target         target
	monolith       http.RoundTripper
	candidate      http.RoundTripper
	copies         *background
	log            *slog.Logger
	hidesAddresses func() bool // or nil

	// These may come from the route of the same name before a reload.
	inFlight *atomic.Int64
	breaker  *breaker
	ledger   *ledger
}

// newRoute keeps what was learned under old, as long as it still describes the same experiment.
func (p *Proxy) newRoute(t *table, c RouteConfig, old *carvedRoute) *carvedRoute {
	r := &carvedRoute{RouteConfig: c, monolith: t.monolith, candidate: t.candidates, copies: p.copies, log: p.opts.Log.With("route", c.Name)}
	r.hidesAddresses = p.opts.HidesAddresses
	r.Handler = p.forwarder(t, r)
	r.target, _ = parseTarget(&c)
	if c.isLocal() {
		r.candidate = p.local
	}
	r.inFlight, r.breaker, r.ledger = new(atomic.Int64), newBreaker(c.Breaker), newLedger(p.metrics.forRoute(c.Name))
	if old != nil {
		r.inFlight = old.inFlight
		if old.To == c.To && old.Breaker == c.Breaker {
			r.breaker = old.breaker
		}
		sameCheck := old.Auth == c.Auth && old.AuthRequest == c.AuthRequest && slices.Equal(old.AuthReplyHeaders, c.AuthReplyHeaders)
		if old.To == c.To && old.Match == c.Match && sameCheck && reflect.DeepEqual(old.Compare, c.Compare) {
			r.ledger = old.ledger
		}
	}
	return r
}

// RoundTrip gets a request that is addressed to the monolith, and decides who answers it.
func (r *carvedRoute) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.isInRollout(request) {
		if permit, ok := r.breaker.admit(); ok {
			return r.rollOut(request, permit)
		}
	}
	r.served(request, servedByMonolith)
	if r.Shadow > 0 && r.mayRepeat(request) && rand.Float64()*100 < r.Shadow {
		return r.shadow(request)
	}
	return r.askMonolith(request)
}

// answeredBy is the access log's name for an outcome.
const answeredBy = "answered_by"

// served counts who answers a user's request, and tells the access log.
func (r *carvedRoute) served(request *http.Request, o outcome) {
	r.ledger.count(o)
	route.SetNote(request.Context(), answeredBy, outcomeLabels[o])
}

func (r *carvedRoute) mayRepeat(request *http.Request) bool {
	return r.Repeatable || isSafe(request.Method)
}

// isInRollout gives a sticky user a fixed place from 0 to 100, the same on every node, so that
// raising percent moves nobody back. The route's name is mixed in so that the same users are not
// the first on every route.
func (r *carvedRoute) isInRollout(request *http.Request) bool {
	if r.Percent == 0 {
		return false
	}
	key := request.Header.Get(r.Sticky.Header)
	if key == "" && r.Sticky.Cookie != "" {
		if cookie, err := request.Cookie(r.Sticky.Cookie); err == nil {
			key = cookie.Value
		}
	}
	if key == "" {
		return rand.Float64()*100 < r.Percent
	}
	return float64(xxh3.HashString(r.Name+"\x00"+key)%1_000_000) < r.Percent*10_000
}

func (r *carvedRoute) askMonolith(request *http.Request) (*http.Response, error) {
	start := time.Now()
	response, err := r.monolith.RoundTrip(request)
	r.ledger.noteLatency(request.Context(), monolithSide, start, time.Since(start), err)
	return response, err
}
