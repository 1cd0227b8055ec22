package console

import (
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"

	"hotpath/internal/platform/health"
	"hotpath/internal/platform/health/healthtest"
)

func TestRoutesAreJudgedByTheirReplies(t *testing.T) {
	for _, c := range []struct {
		route, code string
		inHundred   float64
		want        []string
	}{
		{"fetch", "503", 1, []string{"warning ServerErrors fetch"}},
		{"carve", "502", 6, []string{"failing ServerErrors carve"}},
		{"health", "503", 100, nil},
		{"fetch", "404", 6, []string{"warning CallersRefused fetch"}},
		{"POST /Count", "401", 100, []string{"failing CallersRefused POST /Count"}},
		{"POST /Count", "400", 100, nil},
		{"live_refresh", "401", 6, []string{"warning CallersRefused live_refresh"}},
		{"live", "401", 40, nil},
		{"live", "403", 60, []string{"failing CallersRefused live"}},
		{"carve", "401", 100, nil},
		{"ingest_batch", "401", 100, nil},
	} {
		requests := prometheus.NewCounterVec(prometheus.CounterOpts{Name: "requests"}, []string{"route", "code"})
		requests.WithLabelValues(c.route, c.code).Add(c.inHundred)
		requests.WithLabelValues(c.route, "200").Add(100 - c.inHundred)
		found := healthtest.Findings(func(a *health.Assessment) { AssessRequests(a, requests) })
		assert.Equal(t, c.want, found, "%v in 100 requests to %s got %s", c.inHundred, c.route, c.code)
	}
}
