package bigquery

import (
	"fmt"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestNoDayHasMoreLoadsThanAllowed(t *testing.T) {
	const allowed, day = 30_000, 24 * time.Hour
	for _, c := range []struct {
		tables  int
		rollAge time.Duration
		backlog bool
		// period is the time from batch to batch in the end.
		period time.Duration
	}{
		{50, 5 * time.Minute, false, 5 * time.Minute},
		{500, 5 * time.Minute, false, 30 * time.Minute},
		{500, 5 * time.Minute, true, 30 * time.Minute},
		{1, time.Second, false, 10800 * time.Millisecond},
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s := &Sink{config: Config{RollAge: c.rollAge}, quota: newQuota(allowed, "")}
				var loads, batches []time.Time
				for began := time.Now(); time.Since(began) < 2*day; s.quota.endBatch() {
					if !c.backlog {
						time.Sleep(s.Linger())
					}
					for range c.tables {
						_, err := s.quota.admit(t.Context())
						require.NoError(t, err)
						loads = append(loads, time.Now())
					}
					batches = append(batches, time.Now())
				}
				requireAtMost := func(most int, times []time.Time) {
					for i := most + 1; i < len(times); i++ {
						require.Greater(t, times[i].Sub(times[i-most-1]), day)
					}
				}
				requireAtMost(allowed, loads)
				requireAtMost(11_000, batches)
				assert.InEpsilon(t, c.period, batches[len(batches)-1].Sub(batches[len(batches)-2]), 0.01)
			})
		})
	}
}

func TestTheQuotaOutlastsARestartAndShowsInHealth(t *testing.T) {
	r := newRig(t)
	r.config.MaxDailyLoads, r.config.dataDir = 100, t.TempDir()
	for i := range 6 {
		r.send(track(fmt.Sprint(i), "Paid", `{}`))
	}
	assert.FileExists(t, filepath.Join(r.config.dataDir, "bigquery-out.quota"))
	assert.Equal(t, 36*time.Minute, r.last.Linger())
	assert.Contains(t, r.findings()["LoadsRationed"], "loads every 36m")
}
