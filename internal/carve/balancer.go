package carve

import (
	"context"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
)

// A balancer spreads requests over the servers of the monolith, or of one candidate.
type balancer struct {
	backEnds []*backEnd
	turn     atomic.Uint32
}

// RoundTrip addresses a request to a back end, and to the next for as long as none has been sent
// it. One that may be repeated also gets a second back end if the first drops it.
func (b *balancer) RoundTrip(r *http.Request) (*http.Response, error) {
	hasSecondChance := r.GetBody != nil || isSafe(r.Method) && r.Body == nil
	if r.Body != nil && r.GetBody == nil {
		r.Body = io.NopCloser(r.Body) // The transport closes a body even if it could not connect.
	}
	var tried []*backEnd
	for {
		chosen := b.choose(tried)
		response, err := chosen.send(r)
		if err == nil || r.Context().Err() != nil || len(tried)+1 == len(b.backEnds) {
			return response, err
		}
		if !wasNotSent(err) {
			if !hasSecondChance || isTimeout(err) {
				return nil, err
			}
			hasSecondChance = false
		}
		tried, r = append(tried, chosen), again(r.Context(), r)
	}
}

// choose returns the back end that has the fewest requests waiting, and takes equal ones in turn. It
// returns one that is down only if all that are left are, since trying beats a certain 502.
func (b *balancer) choose(tried []*backEnd) *backEnd {
	if len(b.backEnds) == 1 {
		return b.backEnds[0]
	}
	var best []*backEnd
	var least int64
	for _, e := range b.backEnds {
		switch load := e.load(); {
		case slices.Contains(tried, e):
		case len(best) == 0 || load < least:
			best, least = append(best[:0], e), load
		case load == least:
			best = append(best, e)
		}
	}
	return best[b.turn.Add(1)%uint32(len(best))]
}

// outage says why no back end is in service, or is nil if one is.
func (b *balancer) outage() (cause error) {
	for _, e := range b.backEnds {
		cause = e.downBecause()
		if cause == nil {
			return nil
		}
	}
	return cause
}

// watch checks the back ends until ctx ends, and then closes their idle connections.
func (b *balancer) watch(ctx context.Context, workers *background) {
	for _, e := range b.backEnds {
		workers.start(func(context.Context) { e.watch(ctx) })
	}
}

func (b *balancer) report() (reports []BackEndReport) {
	for _, e := range b.backEnds {
		reports = append(reports, e.report())
	}
	return reports
}
