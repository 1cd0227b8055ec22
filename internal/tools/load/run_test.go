package load

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const ms = time.Millisecond

func TestAFixedDelayIsMeasuredAndCalledDistance(t *testing.T) {
	plan := Plan{Connections: []int{1, 10}, Duration: 10 * time.Second, Targets: targets(t, "http://far")}
	plan.Targets[0].Price = 26.28
	report, _ := simulate(t, plan, 0, func() hosts { return hosts{"far": delayed(100 * ms)} })

	require.Len(t, report.Targets, 2)
	for i, connections := range plan.Connections {
		r := report.Targets[i]
		assert.Equal(t, connections, r.Connections)
		assert.EqualValues(t, 100*connections+idleRequests, r.OK)
		assert.InDelta(t, 10*connections, r.OKPerSecond, 1e-9)
		assert.InEpsilon(t, 100, r.Latency.P50, 0.001)
		assert.InEpsilon(t, 100, r.Latency.Max, 0.001)
		assert.InDelta(t, 100, r.IdleRoundTrip, 1e-9)
		assert.Equal(t, Distance, r.BoundBy)
		assert.InEpsilon(t, 1/float64(connections), r.DollarsPerMillion, 1e-9)
	}
	assert.Contains(t, text(t, report), "A round trip takes 100ms, so 10 connections can carry only about 100 requests a second.")
}

func TestASlowServerNearbyIsNotCalledDistant(t *testing.T) {
	r, _ := simulateOne(t, Plan{Connections: []int{1}}, func() http.HandlerFunc { return queueing(20 * ms) })
	assert.InDelta(t, 50, r.OKPerSecond, 1e-9)
	assert.Empty(t, r.BoundBy)

	report, _ := simulate(t, Plan{Connections: []int{1}}, 0, func() hosts { return hosts{"far": queueing(time.Second)} })
	assert.InDelta(t, 90, report.Targets[0].NetworkRoundTrip, 1e-9)
	assert.Empty(t, report.Targets[0].BoundBy, "nor is a far one that takes most of the time itself")
}

func TestAFixedRateHasNoCost(t *testing.T) {
	plan := Plan{Rates: []float64{10}, Targets: targets(t, "http://one")}
	plan.Targets[0].Price = 7
	r, report := simulateOne(t, plan, func() http.HandlerFunc { return delayed(ms) })
	assert.Zero(t, r.DollarsPerMillion)
	assert.NotContains(t, text(t, report), "$/million")
	assert.Contains(t, text(t, report), "No cost is shown")
}

func TestA200WithoutTheExpectedTextFails(t *testing.T) {
	plan := Plan{Connections: []int{1}, Requests: 30}
	plan.Workload.ExpectBody(`"total"`)
	r, _ := simulateOne(t, plan, func() http.HandlerFunc {
		var n atomic.Int64
		return func(w http.ResponseWriter, _ *http.Request) {
			_, _ = w.Write([]byte([]string{`{"total":1}`, "Please log in", ""}[n.Add(1)%3]))
		}
	})
	assert.Equal(t, map[string]int64{"unexpected body": 20}, r.Failures)
}

func TestAServerAtItsCapacityIsNotCalledDistant(t *testing.T) {
	r, _ := simulateOne(t, Plan{Connections: []int{10}}, func() http.HandlerFunc { return queueing(20 * ms) })
	assert.InDelta(t, 50, r.OKPerSecond, 1e-9)
	assert.InEpsilon(t, 200, r.Latency.P50, 0.001)
	assert.Empty(t, r.BoundBy)
}

func TestAnOpenLoopChargesAFreezeToEveryRequestThatItHeldUp(t *testing.T) {
	for _, connections := range []int{1, 1000} {
		plan := Plan{Rates: []float64{100}, Connections: []int{connections}, Duration: 5 * time.Second}
		r, _ := simulateOne(t, plan, func() http.HandlerFunc { return freezing(2 * time.Second) })
		assert.EqualValues(t, 500+idleRequests, r.OK)
		assert.InDelta(t, 100, r.OKPerSecond, 1e-9)
		// A fifth of the requests fell due in the freeze, and waited for half of it on average.
		assert.InEpsilon(t, 1, r.Latency.P50, 0.001)
		assert.InDelta(t, 520, r.Latency.P90, 40)
		assert.InDelta(t, 950, r.Latency.P99, 10)
		assert.InDelta(t, 1000, r.Latency.Max, 10)
	}
}

func TestAClosedLoopShowsAFreezeOnlyInItsMaximumAndItsRate(t *testing.T) {
	r, _ := simulateOne(t, Plan{Connections: []int{1}, Duration: 2 * time.Second}, func() http.HandlerFunc { return freezing(500 * ms) })
	assert.InDelta(t, 500, r.OKPerSecond, 1)
	assert.InEpsilon(t, 1, r.Latency.P99, 0.001)
	assert.InDelta(t, 1001, r.Latency.Max, 1)
}

func TestAnOverloadedOpenLoopIsCreditedOnlyWithWhatWasServed(t *testing.T) {
	r, _ := simulateOne(t, Plan{Rates: []float64{200}, Duration: 2 * time.Second}, func() http.HandlerFunc { return queueing(10 * ms) })
	assert.InDelta(t, 100, r.OKPerSecond, 1e-9)
	assert.InDelta(t, 2000, r.Latency.Max, 10)
}

func TestErrorsEarnNoRateHoweverQuickTheyAre(t *testing.T) {
	var served atomic.Int64
	report, _ := simulate(t, Plan{Connections: []int{2}, Duration: 900 * ms}, 0, func() hosts {
		return hosts{
			"slow": delayed(100 * ms),
			"broken": func(w http.ResponseWriter, _ *http.Request) {
				time.Sleep(5 * ms)
				w.WriteHeader(http.StatusBadGateway)
			},
			"flaky": func(w http.ResponseWriter, _ *http.Request) {
				time.Sleep(5 * ms)
				if served.Add(1)%10 == 0 {
					w.WriteHeader(http.StatusServiceUnavailable)
				}
			},
		}
	})
	slow, flaky, broken := report.Targets[0], report.Targets[1], report.Targets[2]
	assert.Equal(t, []any{"slow", 1, "flaky", 2, "broken", 0}, []any{slow.Name, slow.Rank, flaky.Name, flaky.Rank, broken.Name, broken.Rank})
	assert.Equal(t, served.Load(), flaky.OK+flaky.Failed)
	assert.Equal(t, map[string]int64{"HTTP 503": served.Load() / 10}, flaky.Failures)
	assert.Zero(t, broken.OK)
	assert.Zero(t, broken.OKPerSecond)
	assert.Zero(t, broken.Latency)
	assert.Contains(t, text(t, report), "broken: 100% failed: HTTP 502 (361).")
	assert.EqualError(t, report.Check(Thresholds{}), "broken (2 connections): no request succeeded")
}

func TestARunAgainstAHungServerEnds(t *testing.T) {
	for name, plan := range map[string]Plan{
		"closed":  {Connections: []int{3}},
		"open":    {Connections: []int{3}, Rates: []float64{100}},
		"viewers": {Connections: []int{3}, Workload: Live()},
	} {
		plan.Duration, plan.Timeout = 3*time.Second, time.Second
		report, took := simulate(t, plan, 0, func() hosts { return hosts{"one": hung} })
		r := report.Targets[0]
		assert.LessOrEqual(t, took, plan.Duration+2*plan.Timeout, name)
		assert.Zero(t, r.OK, name)
		assert.Positive(t, r.Failures["timeout"], name)
		if name == "open" {
			assert.EqualValues(t, 301, r.Failed, "every request that was due is accounted for")
		}
	}
}

func TestOneHungRequestDoesNotThinTheRate(t *testing.T) {
	var served atomic.Int64
	r, _ := simulateOne(t, Plan{Connections: []int{1}, Duration: time.Second}, func() http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if served.Add(1) == idleRequests+100 {
				hung(w, r)
			}
			time.Sleep(10 * ms)
		}
	})
	assert.InDelta(t, 99, r.OKPerSecond, 1e-9)
	assert.Equal(t, map[string]int64{"timeout": 1}, r.Failures)
}

func TestTheServerSeesExactlyTheRequestsAskedFor(t *testing.T) {
	for _, requests := range []int64{1, 2, 7, 100} {
		for _, plan := range []Plan{{}, {Rounds: 3}, {Rates: []float64{50}, Rounds: 3}, {Ramp: time.Minute}} {
			var served atomic.Int64
			plan.Requests = requests
			r, _ := simulateOne(t, plan, func() http.HandlerFunc {
				return func(http.ResponseWriter, *http.Request) { served.Add(1); time.Sleep(ms) }
			})
			assert.Equal(t, requests, served.Load())
			assert.Equal(t, requests, r.OK)
			assert.Positive(t, r.OKPerSecond)
			if plan.Rates != nil {
				assert.InDelta(t, 50, r.OKPerSecond, 1e-6)
			}
		}
	}
}

func TestARampAddsConnectionsEvenlyAndIsNotMeasured(t *testing.T) {
	var mu sync.Mutex
	var busy int
	var grew []time.Duration
	r, _ := simulateOne(t, Plan{Connections: []int{4}, Ramp: 4 * time.Second, Duration: 10 * time.Second}, func() http.HandlerFunc {
		start := time.Now()
		return func(http.ResponseWriter, *http.Request) {
			mu.Lock()
			busy++
			if busy > len(grew) {
				grew = append(grew, time.Since(start).Truncate(time.Second))
			}
			mu.Unlock()
			time.Sleep(70 * ms)
			mu.Lock()
			busy--
			mu.Unlock()
		}
	})
	assert.Equal(t, []time.Duration{0, time.Second, 2 * time.Second, 3 * time.Second}, grew)
	assert.InEpsilon(t, 4/0.07, r.OKPerSecond, 0.01)
}

func TestTargetsTakeTurnsAndEqualOnesTie(t *testing.T) {
	var mu sync.Mutex
	var order []string
	plan := Plan{Connections: []int{1}, Duration: 3 * time.Second, Targets: targets(t, "http://a", "http://b", "http://c")}
	report, took := simulate(t, plan, 0, func() hosts {
		noting := func(delay time.Duration) http.HandlerFunc {
			return func(_ http.ResponseWriter, r *http.Request) {
				mu.Lock()
				order = append(order, r.Host)
				mu.Unlock()
				time.Sleep(delay)
			}
		}
		return hosts{"a": noting(100 * ms), "b": noting(50 * ms), "c": noting(50 * ms)}
	})
	assert.Equal(t, []string{"a", "b", "c", "b", "c", "a", "c", "a", "b"}, slices.Compact(order))
	assert.Equal(t, 10*time.Second, took, "three seconds each, and the idle round trips")
	var ranks []string
	for _, r := range report.Targets {
		ranks = append(ranks, fmt.Sprint(r.Name, r.Rank, r.Tie, len(r.Rounds)))
	}
	assert.Equal(t, []string{"b1 true 3", "c1 true 3", "a3 false 3"}, ranks)
}

func TestASearchFindsTheCapacity(t *testing.T) {
	for _, capacity := range []float64{20, 250} {
		each := time.Duration(float64(time.Second) / capacity)
		report, took := simulate(t, Plan{SearchP99: 2 * each, Duration: 24 * time.Second}, 0, func() hosts { return hosts{"one": queueing(each)} })
		r := report.Targets[0]
		assert.InEpsilon(t, capacity, *r.MaxRate, 0.05)
		assert.LessOrEqual(t, r.Latency.P99, 2.01*milliseconds(each))
		assert.Less(t, took, 25*time.Second)
		assert.NoError(t, report.Check(Thresholds{}))
	}
}

func TestASearchSaysWhenNoRateIsLowEnough(t *testing.T) {
	r, report := simulateOne(t, Plan{SearchP99: 10 * ms}, func() http.HandlerFunc { return delayed(50 * ms) })
	assert.Zero(t, *r.MaxRate)
	assert.Zero(t, r.Rank)
	assert.ErrorContains(t, report.Check(Thresholds{}), "no rate kept p99 within 10ms")
}

func TestAnInterruptKeepsWhatWasMeasuredAndCountsNoFailure(t *testing.T) {
	for _, plan := range []Plan{{Connections: []int{10, 20}}, {Rates: []float64{100}}, {SearchP99: time.Second}} {
		plan.Duration = 2 * time.Minute
		report, took := simulate(t, plan, 20550*ms, func() hosts { return hosts{"one": delayed(100 * ms)} })
		assert.Equal(t, 20550*ms, took)
		require.Len(t, report.Targets, 1)
		assert.Zero(t, report.Targets[0].Failed)
		assert.InEpsilon(t, 100, report.Targets[0].OKPerSecond, 0.02)
		assert.Contains(t, text(t, report), interruptedNote)
		assert.NoError(t, report.Check(Thresholds{}))
		assert.ErrorContains(t, report.Check(Thresholds{MinRate: 1}), "interrupted")
	}
}

func TestViewersAreTimedFromTheFirstToGetEachVersion(t *testing.T) {
	var joined atomic.Int64
	r, _ := simulateOne(t, Plan{Workload: Live(), Connections: []int{2}, Duration: 4500 * ms}, func() http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			lag := time.Duration(joined.Add(1)-1) * 30 * ms
			time.Sleep(5*ms + lag)
			// The document changes back and forth, so its ids repeat.
			for version := 0; r.Context().Err() == nil; version++ {
				fmt.Fprintf(w, ": heartbeat\n\nevent: snapshot\r\nid: v%d\r\ndata: %9000d\r\n\r\n", version%2, version)
				w.(http.Flusher).Flush()
				time.Sleep(time.Second)
			}
		}
	})
	assert.EqualValues(t, 10, r.OK)
	assert.Zero(t, r.Failed)
	assert.InEpsilon(t, 30, r.Latency.P90, 0.001)
	assert.InEpsilon(t, 35, r.Latency.Max, 0.001, "the second viewer's wait for its first snapshot")
}

func TestAViewerWhoseStreamEndsCountsAFailureAndComesBack(t *testing.T) {
	r, _ := simulateOne(t, Plan{Workload: Live(), Connections: []int{1}, Duration: 2500 * ms}, func() http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "id: a\ndata: 1\n\n") }
	})
	assert.EqualValues(t, 3, r.OK)
	assert.Equal(t, map[string]int64{"stream ended": 3}, r.Failures)
}

func TestARunThatMeasuredNothingMeetsNoThreshold(t *testing.T) {
	plan := Plan{Workload: Live(), Connections: []int{2}, Ramp: time.Second, Duration: time.Second, Targets: targets(t, "http://one/v1/live/still/")}
	r, report := simulateOne(t, plan, func() http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "/v1/live/still/events", r.URL.Path)
			fmt.Fprint(w, "id: a\ndata: 1\n\n")
			w.(http.Flusher).Flush()
			<-r.Context().Done()
		}
	})
	assert.EqualValues(t, 2, r.OK)
	assert.ErrorContains(t, report.Check(Thresholds{MaxP99: time.Second}), "nothing succeeded in the measured time")
}
