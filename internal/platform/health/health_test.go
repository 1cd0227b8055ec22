package health_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"hotpath/internal/platform/health"
)

func monitor(assess func(*health.Assessment)) *health.Monitor {
	return health.NewMonitor(func() []health.Part { return []health.Part{{Name: "part", Assess: assess}} })
}

func TestEarlierTrafficHidesNoFailureAndTimeClearsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counts := make(chan [2]int64, 1)
		var failed, tried int64
		m := monitor(func(a *health.Assessment) {
			select {
			case next := <-counts:
				failed, tried = next[0], next[1]
			default:
			}
			share := a.Share("reads", failed, tried)
			a.Proportion("Reads", "", share, health.TooMany, share.String()+" in "+share.Period)
		})
		go m.Run(t.Context())
		counts <- [2]int64{0, 100_000}
		time.Sleep(2 * time.Minute)
		assert.Equal(t, health.OK, m.Report().Level)

		counts <- [2]int64{10, 100_010}
		assert.Equal(t, []health.Finding{{Part: "part", Check: "Reads", Level: health.Failing, Message: "10 of 10 in the last minute"}}, m.Report().Findings)
		time.Sleep(4 * time.Minute)
		assert.Equal(t, "10 of 10 in the last 5 minutes", m.Report().Findings[0].Message)
		time.Sleep(2 * time.Minute)
		assert.Equal(t, health.OK, m.Report().Level)

		counts <- [2]int64{1, 10}
		assert.Equal(t, health.Warning, m.Report().Level, "counters that were reset count from 0")
	})
}

func TestTheMetricHasEachProblemOnceAndNoNotes(t *testing.T) {
	m := monitor(func(a *health.Assessment) {
		a.Note("Reloaded", "", "fine")
		a.Warn("Down", "a", "its replay")
		a.Fail("Down", "a", "itself")
	})
	assert.Equal(t, health.Failing, m.Report().Level)
	registry := prometheus.NewRegistry()
	registry.MustRegister(m)
	families, err := registry.Gather()
	require.NoError(t, err)
	require.Len(t, families[0].GetMetric(), 1)
	assert.Equal(t, 2.0, families[0].GetMetric()[0].GetGauge().GetValue())

	assert.Equal(t, health.OK, monitor(func(a *health.Assessment) { a.Note("Reloaded", "", "fine") }).Report().Level)
}
