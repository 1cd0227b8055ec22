package carve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"hotpath/internal/platform/config"
	"hotpath/internal/platform/tracing"
)

// The states of a back end.
const (
	BackEndUnknown = "unknown" // nothing has been sent to it yet
	BackEndUp      = "up"
	BackEndDown    = "down"
)

// A backEnd is one server of the monolith or of a candidate.
type backEnd struct {
	*standing
	side      side
	url       *url.URL // with no path
	transport http.RoundTripper
	// healthPath is "" if only its connections say how it is.
	healthPath string
	checkEvery time.Duration
	log        *slog.Logger
	// upstream is the transport, unless this process is the server.
	upstream *upstream
}

// A standing is what has been seen of a back end. It outlasts a reload.
type standing struct {
	// waiting counts the requests that lack the head of their reply.
	waiting            atomic.Int64
	requests, failures atomic.Int64
	lastFailure        atomic.Pointer[Failure]
	wasReached         atomic.Bool
	// down holds the cause while the back end is out of service.
	down atomic.Pointer[error]
}

// newBalancer keeps the standing of each server that old has too. old may be nil.
func newBalancer(c *Config, s side, urls config.URLs, healthPath string, log *slog.Logger, old *balancer) *balancer {
	var patience time.Duration // A candidate's is its route's.
	if s == monolithSide {
		patience = c.Timeout
	}
	b := new(balancer)
	for _, address := range urls {
		e := &backEnd{standing: new(standing), side: s, url: serverOf(address), healthPath: healthPath, checkEvery: c.HealthInterval}
		e.log = log.With("back_end", e.url.String())
		e.upstream = newUpstream(c, patience, connectTimeout(len(urls)), e.setDown)
		e.transport = e.upstream
		if old != nil {
			isSame := func(other *backEnd) bool { return *other.url == *e.url && other.healthPath == healthPath }
			if i := slices.IndexFunc(old.backEnds, isSame); i >= 0 {
				e.standing = old.backEnds[i].standing
			}
		}
		b.backEnds = append(b.backEnds, e)
	}
	return b
}

// newLocalBalancer has this process as its one back end, which is never down.
func newLocalBalancer(local http.RoundTripper) *balancer {
	return &balancer{backEnds: []*backEnd{{standing: new(standing), side: candidateSide, url: &url.URL{Scheme: "http", Host: "hotpath"}, transport: local}}}
}

// serverOf takes a URL that has been checked.
func serverOf(address config.URL) *url.URL {
	u, _ := address.Parse()
	return &url.URL{Scheme: u.Scheme, Host: u.Host}
}

// send changes r, which must be the caller's own.
func (e *backEnd) send(r *http.Request) (*http.Response, error) {
	r.URL.Scheme, r.URL.Host = e.url.Scheme, e.url.Host
	span := tracing.Call(r, e.side.String())
	e.requests.Add(1)
	e.waiting.Add(1)
	response, err := e.transport.RoundTrip(r)
	e.waiting.Add(-1)

	if err == nil {
		span.SetStatus(response.StatusCode)
		if e.healthPath == "" {
			e.setUp()
		}
	}
	if failure := failureOf(r.Context(), response, err); failure != nil {
		e.failures.Add(1)
		e.lastFailure.Store(newFailure(failure))
		span.Fail(kindOf(failure))
	}
	span.End()
	return response, err
}

// load orders back ends for a request: by how many are waiting, and those that are down last.
func (s *standing) load() int64 {
	const penalty = 1 << 32
	if s.down.Load() != nil {
		return penalty + s.waiting.Load()
	}
	return s.waiting.Load()
}

func (s *standing) downBecause() error {
	if cause := s.down.Load(); cause != nil {
		return *cause
	}
	return nil
}

func (e *backEnd) setDown(cause error) {
	if e.down.Swap(&cause) == nil {
		e.log.Warn("a back end is down", "error", describe(cause))
	}
}

func (e *backEnd) setUp() {
	if !e.wasReached.Load() {
		e.wasReached.Store(true)
	}
	if e.down.Load() != nil && e.down.Swap(nil) != nil {
		e.log.Info("a back end is up again")
	}
}

func (e *backEnd) report() BackEndReport {
	report := BackEndReport{
		URL: e.url.String(), State: BackEndUnknown, LastFailure: e.lastFailure.Load(),
		Waiting: e.waiting.Load(), Failures: e.failures.Load(), Requests: e.requests.Load(),
	}
	if cause := e.downBecause(); cause != nil {
		report.State, report.Cause = BackEndDown, describe(cause)
	} else if e.wasReached.Load() {
		report.State = BackEndUp
	}
	return report
}

// A statusError is a reply that says that its server has failed.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("it answered %d", int(s)) }

// failureOf is what a back end did wrong in a round trip. It is nil also if the user's body broke
// off, or if the user left.
func failureOf(ctx context.Context, response *http.Response, err error) error {
	switch {
	case err == nil && response.StatusCode >= http.StatusInternalServerError:
		return statusError(response.StatusCode)
	case err == nil, errors.As(err, new(clientError)), ctx.Err() != nil && !isTimeout(context.Cause(ctx)):
		return nil
	}
	return err
}

// kindOf names a failure for a span, which may quote nothing of a request.
func kindOf(failure error) string {
	switch status, isStatus := errors.AsType[statusError](failure); {
	case isStatus:
		return strconv.Itoa(int(status))
	case wasNotSent(failure):
		return "unreachable"
	case isTimeout(failure):
		return "timeout"
	}
	return "dropped"
}
