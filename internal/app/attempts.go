package app

import (
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// An Attempt is how a reload or an upgrade ended.
type Attempt struct {
	Time time.Time `json:"time"`
	// Error is "" after a success.
	Error string `json:"error,omitzero"`
}

// attempts remembers the last reload, or the last upgrade.
type attempts struct {
	last   atomic.Pointer[Attempt]
	failed prometheus.Gauge
}

func newAttempts(registry prometheus.Registerer, what string) *attempts {
	return &attempts{failed: promauto.With(registry).NewGauge(prometheus.GaugeOpts{
		Name: "hotpath_last_" + what + "_failed", Help: "1 if the last " + what + " failed and changed nothing, else 0.",
	})}
}

func (a *attempts) record(err error) {
	attempt, failed := Attempt{Time: time.Now().UTC()}, 0.0
	if err != nil {
		attempt.Error, failed = err.Error(), 1
	}
	a.last.Store(&attempt)
	a.failed.Set(failed)
}
