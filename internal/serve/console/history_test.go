package console

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type rig struct {
	Options
	t     *testing.T
	admin *http.ServeMux
}

func withConsole(t *testing.T, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, admin: http.NewServeMux(), Options: Options{
			Parts:     func() []string { return nil },
			Requests:  prometheus.NewCounterVec(prometheus.CounterOpts{Name: "requests"}, []string{"route", "code"}),
			Durations: prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: "seconds", Buckets: []float64{0.01, 0.1, 1}}, []string{"route"}),
		}}
		defer Start(r.admin, r.Options)()
		test(t, r)
	})
}

func (r *rig) answer(n int, route, code string, took time.Duration) {
	for range n {
		r.Requests.WithLabelValues(route, code).Inc()
		r.Durations.WithLabelValues(route).Observe(took.Seconds())
	}
}

func (r *rig) after(d time.Duration, query string) (report Report) {
	time.Sleep(d)
	synctest.Wait()
	w := httptest.NewRecorder()
	r.admin.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/api/console"+query, nil))
	require.NoError(r.t, json.Unmarshal(w.Body.Bytes(), &report))
	return report
}

func TestAPointHasOnlyTheRequestsOfItsOwnSeconds(t *testing.T) {
	withConsole(t, func(t *testing.T, r *rig) {
		r.answer(7, "track", "200", time.Millisecond)
		r.answer(2, "track", "401", time.Millisecond)
		r.answer(1, "fetch", "503", time.Millisecond)
		r.after(2*interval, "")
		r.answer(4, "track", "200", 50*time.Millisecond)

		points := r.after(interval, "").Points
		require.Len(t, points, 3)
		assert.Equal(t, Traffic{2, 10, 2, 1, new(5.0), points[0].P99}, points[0].Traffic)
		assert.InDelta(t, 9.9, *points[0].P99, 1e-9)
		assert.Equal(t, Traffic{Seconds: 2}, points[1].Traffic)
		assert.Equal(t, 4.0, points[2].Requests)
		assert.InDelta(t, 55, *points[2].P50, 1e-9)
	})
}

func TestHistoryCanBeOfOneRoute(t *testing.T) {
	withConsole(t, func(t *testing.T, r *rig) {
		r.answer(7, "track", "200", time.Millisecond)
		r.answer(3, "fetch", "200", time.Hour)
		report := r.after(interval, "?route=fetch")
		assert.Equal(t, Traffic{2, 3, 0, 0, new(1000.0), new(1000.0)}, report.LastMinute, "latency stops at the last bound")
		assert.Equal(t, 7.0, report.Routes["track"].Requests)
	})
}

func TestARequestLeavesTheFiguresAfterAMinuteAndTheChartsAfterFive(t *testing.T) {
	withConsole(t, func(t *testing.T, r *rig) {
		r.answer(1, "track", "500", time.Millisecond)
		assert.Equal(t, 1.0, r.after(time.Minute, "").Routes["track"].ServerErrors)
		report := r.after(interval, "")
		assert.Empty(t, report.Routes)
		assert.Equal(t, Traffic{Seconds: 60}, report.LastMinute)

		assert.Equal(t, 1.0, r.after(4*time.Minute-interval, "").Points[0].Requests)
		points := r.after(interval, "").Points
		assert.Len(t, points, 150)
		assert.Zero(t, points[0].Requests)
	})
}

func TestARequestThatIsSampledBetweenItsCountAndItsTimeIsStillTimed(t *testing.T) {
	withConsole(t, func(t *testing.T, r *rig) {
		r.Requests.WithLabelValues("track", "200").Inc()
		assert.Nil(t, r.after(interval, "").LastMinute.P50)
		r.Durations.WithLabelValues("track").Observe(0.001)
		assert.Equal(t, new(5.0), r.after(interval, "").LastMinute.P50)
	})
}
