package fetch

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

var secondsBuckets = []float64{.001, .0025, .005, .01, .025, .05, .075, .1, .15, .25, .5, 1, 1.25, 2.5, 5, 10}

// registerMetrics exports the figures that State reports, so that the two cannot disagree.
func (s *Store) registerMetrics() {
	s.metrics = prometheus.NewRegistry()
	with := promauto.With(s.metrics)
	opts := func(name, help string) prometheus.Opts {
		return prometheus.Opts{Name: name, Help: help, ConstLabels: prometheus.Labels{"store": s.config.Name}}
	}
	locked := func(read func() float64) func() float64 {
		return func() float64 {
			s.mu.Lock()
			defer s.mu.Unlock()
			return read()
		}
	}
	counter := func(o prometheus.Opts, n *int64) {
		with.NewCounterFunc(prometheus.CounterOpts(o), locked(func() float64 { return float64(*n) }))
	}
	gauge := func(o prometheus.Opts, read func() float64) { with.NewGaugeFunc(prometheus.GaugeOpts(o), locked(read)) }
	histogram := func(o prometheus.Opts) prometheus.Observer {
		return with.NewHistogram(prometheus.HistogramOpts{Name: o.Name, Help: o.Help, ConstLabels: o.ConstLabels, Buckets: secondsBuckets})
	}

	c := &s.counts
	counter(opts("hotpath_fetch_batches_total", "Batches admitted. A GET that asks the cache counts as a batch of one."), &c.Batches)
	counter(opts("hotpath_fetch_refused_total", "Batches and GETs refused for lack of capacity."), &c.Refused)
	counter(opts("hotpath_fetch_deadlines_missed_total", "Batches that still lacked a read at their deadline."), &c.DeadlinesMissed)
	counter(opts("hotpath_fetch_streams_total", "GETs that went straight to the store, for a large object or a range."), &c.Streams)
	results := map[Status]*int64{"stale": &c.Stale, "invalid": &c.Keys.Invalid}
	for _, status := range []Status{StatusOK, StatusMissing, StatusTimeout, StatusTooLarge, StatusError} {
		results[status] = c.Keys.of(status)
	}
	for status, n := range results {
		o := opts("hotpath_fetch_keys_total", "Results, by status. A stale copy counts as stale and not as ok, and an invalid key as invalid and not as error.")
		o.ConstLabels["status"] = string(status)
		counter(o, n)
	}
	counter(opts("hotpath_fetch_cache_hits_total", "Results from the cache: fresh, revalidated, or within stale_while_revalidate."), &c.CacheHits)
	counter(opts("hotpath_fetch_stale_total", "Results that were stale copies."), &c.Stale)
	counter(opts("hotpath_fetch_revalidations_total", "Reads that found the cached copy current."), &c.Revalidations)
	counter(opts("hotpath_fetch_shared_reads_total", "Keys that joined another batch's read."), &c.SharedReads)
	counter(opts("hotpath_fetch_reads_total", "Requests to the store that have ended, hedges and retries included."), &c.Reads)
	counter(opts("hotpath_fetch_hedges_total", "Extra requests for reads that were slow."), &c.Hedges)
	counter(opts("hotpath_fetch_hedges_won_total", "Hedges that finished first."), &c.HedgesWon)
	counter(opts("hotpath_fetch_retries_total", "Requests that were repeated."), &c.Retries)
	counter(opts("hotpath_fetch_slow_downs_total", "Answers that asked for fewer requests."), &c.SlowDowns)

	gauge(opts("hotpath_fetch_down", "1 from five failed reads in a row until the store answers, else 0."), func() float64 {
		if s.health.state() == HealthDown {
			return 1
		}
		return 0
	})
	gauge(opts("hotpath_fetch_channel_down", "1 while there is a channel and its purges cannot arrive, else 0."), func() float64 {
		if channel := s.channel.current(); channel != nil && !channel.Listening {
			return 1
		}
		return 0
	})
	gauge(opts("hotpath_fetch_reads_in_flight", "Slots of the pool in use."), func() float64 { return float64(s.pool.busy) })
	gauge(opts("hotpath_fetch_reads_queued", "Reads waiting for a slot."), func() float64 { return float64(s.pool.queued) })
	gauge(opts("hotpath_fetch_memory_bytes", "The part of max_memory in use."), func() float64 { return float64(s.memory.used) })
	gauge(opts("hotpath_fetch_hedge_delay_seconds", "How long a read may take before it is hedged."), func() float64 { return s.hedging.delay.Seconds() })
	gauge(opts("hotpath_fetch_cache_bytes", "The size of the cache."), func() float64 {
		_, bytes := s.cache.size()
		return float64(bytes)
	})

	s.batchSeconds = histogram(opts("hotpath_fetch_batch_seconds", "Time from a batch's arrival to its last result."))
	s.readSeconds = histogram(opts("hotpath_fetch_read_seconds", "Time that the store took to answer a request, body included."))
}
