package carve

import (
	"context"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"github.com/zeebo/xxh3"

	"hotpath/internal/platform/route"
	"hotpath/internal/platform/tracing"
)

// A carvedRoute is one route under one version of the settings. As a handler it is a reverse proxy,
// and as a round tripper that proxy's transport.
type carvedRoute struct {
	RouteConfig
	http.Handler
	target              target
	monolith, candidate *balancer
	// forgeable has the headers that a client may not send the candidate, as foldHeader spells them.
	forgeable      map[string]bool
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
	r := &carvedRoute{RouteConfig: c, monolith: t.monolith, copies: p.background, log: p.opts.Log.With("route", c.Name)}
	r.hidesAddresses = p.opts.HidesAddresses
	r.forgeable = forgeableHeaders(&c, t.config.Routes)
	r.Handler = p.forwarder(r)
	r.target, _ = parseTarget(&c)
	r.inFlight, r.breaker, r.ledger = new(atomic.Int64), newBreaker(c.Breaker), newLedger(p.metrics.forRoute(c.Name))
	var oldCandidate *balancer
	if old != nil {
		r.inFlight, oldCandidate = old.inFlight, old.candidate
		sameCandidate := slices.Equal(old.To, c.To)
		if sameCandidate && old.Breaker == c.Breaker {
			r.breaker = old.breaker
		}
		sameCheck := old.Auth == c.Auth && old.AuthRequest == c.AuthRequest && slices.Equal(old.AuthReplyHeaders, c.AuthReplyHeaders)
		if sameCandidate && old.Match == c.Match && sameCheck && reflect.DeepEqual(old.Compare, c.Compare) {
			r.ledger = old.ledger
		}
	}
	if c.isLocal() {
		r.candidate = newLocalBalancer(p.local)
	} else {
		r.candidate = newBalancer(t.config, candidateSide, c.To, c.Health, r.log, oldCandidate)
	}
	return r
}

// RoundTrip decides who answers a request.
func (r *carvedRoute) RoundTrip(request *http.Request) (*http.Response, error) {
	if r.isInRollout(request) {
		if permit, ok := r.breaker.admit(); ok {
			return r.rollOut(request, permit)
		}
	}
	if r.Shadow > 0 && r.mayRepeat(request) && rand.Float64()*100 < r.Shadow {
		return r.shadow(request)
	}
	return r.askMonolith(request, servedByMonolith)
}

// served counts who answers a user's request.
func (r *carvedRoute) served(request *http.Request, o outcome) {
	r.ledger.count(o)
	tellOutcome(request.Context(), o)
}

// tellOutcome tells the access log and the trace who answers a request.
func tellOutcome(ctx context.Context, o outcome) {
	route.SetNote(ctx, "answered_by", outcomeLabels[o])
	tracing.Current(ctx).Set("hotpath.answered_by", outcomeLabels[o])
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

// askMonolith counts the request as o, if the monolith does answer it.
func (r *carvedRoute) askMonolith(request *http.Request, o outcome) (*http.Response, error) {
	ctx, start := request.Context(), time.Now()
	response, err := r.monolith.RoundTrip(request)
	r.ledger.noteLatency(ctx, monolithSide, start, time.Since(start), response, err)
	if failureOf(ctx, response, err) != nil {
		r.served(request, servedFailure)
	} else if err == nil {
		r.served(request, o)
	}
	return response, err
}
