package spool

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

type metrics struct {
	records, failures, damaged, lost prometheus.Counter
	free                             prometheus.Gauge
	commits                          prometheus.Histogram
}

func newMetrics(r prometheus.Registerer, l *Log) metrics {
	auto := promauto.With(r)
	gauge := func(name, help string, value func() float64) {
		auto.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, value)
	}
	counter := func(name, help string) prometheus.Counter {
		return auto.NewCounter(prometheus.CounterOpts{Name: name, Help: help})
	}
	gauge("hotpath_spool_bytes", "Size on disk of all records kept.", func() float64 { return float64(l.Usage().Bytes) })
	gauge("hotpath_spool_undelivered_bytes", "Size on disk of the records that some sink still needs.", func() float64 { return float64(l.Usage().UndeliveredBytes) })
	gauge("hotpath_spool_max_bytes", "Undelivered size at which intake stops.", func() float64 { return float64(l.config.Load().MaxSize) })
	gauge("hotpath_spool_min_free_bytes", "Free space at which intake stops.", func() float64 { return float64(l.config.Load().MinFree) })
	gauge("hotpath_spool_accepting", "1, or 0 while the spool is full or its disk is failing.", func() float64 {
		if l.Trouble() != nil {
			return 0
		}
		return 1
	})
	return metrics{
		records:  counter("hotpath_spool_records_total", "Records made durable."),
		failures: counter("hotpath_spool_write_failures_total", "Commits whose write or sync failed."),
		damaged:  counter("hotpath_spool_damaged_total", "Stretches that were found unreadable or deleted."),
		lost:     counter("hotpath_spool_lost_records_total", "Records in those stretches."),
		free:     auto.NewGauge(prometheus.GaugeOpts{Name: "hotpath_spool_free_bytes", Help: "Free space on the spool's volume."}),
		commits: auto.NewHistogram(prometheus.HistogramOpts{
			Name: "hotpath_spool_commit_duration_seconds", Help: "Time to write and sync one group of records.",
			Buckets: prometheus.ExponentialBuckets(0.00025, 2, 14),
		}),
	}
}
