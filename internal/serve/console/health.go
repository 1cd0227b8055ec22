package console

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/health"
)

// AssessRequests judges each route by its replies. requests has the labels route and code.
func AssessRequests(a *health.Assessment, requests *prometheus.CounterVec) {
	counts := countRequests(requests)
	delete(counts, "health") // A 503 from /readyz is an answer, and its cause has a finding of its own.
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		assessServerErrors(a, name, counts[name])
		assessRefusals(a, name, counts[name])
	}
}

func assessServerErrors(a *health.Assessment, route string, t tally) {
	failed := a.Share("5xx "+route, int64(t.serverErrors), int64(t.requests))
	const message = "%v requests to “%s” failed with a 5xx in %s."
	switch {
	case failed.Over(health.TooMany):
		a.Fail("ServerErrors", route, message, failed, route, failed.Period)
	case failed.Part > 0:
		a.Warn("ServerErrors", route, message, failed, route, failed.Period)
	}
}

// assessRefusals finds the callers that a changed token or a renamed store has locked out.
func assessRefusals(a *health.Assessment, route string, t tally) {
	count, cause, limit := t.denied, "for their token", health.TooMany
	switch {
	case strings.HasPrefix(route, "ingest_"): // Ingest knows the causes, and reports them itself.
		return
	case route == "carve": // The monolith's logins are its own affair.
		return
	case route == "fetch":
		count, cause = t.clientErrors, "for their token, store or body"
	case route == "live", route == "live_events": // Some viewers' tokens have always just expired.
		limit = 0.5
	}
	refused := a.Share("refused "+route, int64(count), int64(t.requests))
	a.Proportion("CallersRefused", route, refused, limit, fmt.Sprintf("%v requests to “%s” were refused %s in %s.", refused, route, cause, refused.Period))
}
