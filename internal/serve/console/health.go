package console

import (
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/health"
)

// AssessRequests judges each route by its 5xx replies. requests has the labels route and code.
func AssessRequests(a *health.Assessment, requests *prometheus.CounterVec) {
	counts := countRequests(requests)
	delete(counts, "health") // A 503 from /readyz is an answer, and its cause has a finding of its own.
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		failed := a.Share("5xx "+name, int64(counts[name].serverErrors), int64(counts[name].requests))
		const message = "%v requests to “%s” failed with a 5xx in %s."
		switch {
		case failed.Over(health.TooMany):
			a.Fail("ServerErrors", name, message, failed, name, failed.Period)
		case failed.Part > 0:
			a.Warn("ServerErrors", name, message, failed, name, failed.Period)
		}
	}
}
