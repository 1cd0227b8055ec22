package live

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// metrics go by entry: the label `document` holds a name or a pattern, never what a viewer typed.
type metrics struct {
	part                                                      *Live
	reads, refused, loadsRefused, dropped, events, eventBytes *prometheus.CounterVec
	readTime                                                  *prometheus.HistogramVec
}

// entryMetrics are those of one entry.
type entryMetrics struct {
	reads                          *prometheus.CounterVec // by result
	readTime                       prometheus.Observer
	refused, loadsRefused, dropped prometheus.Counter
	snapshots, patches             eventCount
}

type eventCount struct{ events, bytes prometheus.Counter }

func (c eventCount) add(size int) {
	c.events.Inc()
	c.bytes.Add(float64(size))
}

func newMetrics(r prometheus.Registerer, l *Live) *metrics {
	auto := promauto.With(r)
	counter := func(name, help string, by ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, append([]string{"document"}, by...))
	}
	m := &metrics{
		part:         l,
		reads:        counter("hotpath_live_reads_total", "Reads of the source: changed, unchanged, or the reason for a failure.", "result"),
		refused:      counter("hotpath_live_viewers_refused_total", "Viewers told to come back because of live.max_viewers."),
		loadsRefused: counter("hotpath_live_loads_refused_total", "Names that got 503 busy, because of max_misses."),
		dropped:      counter("hotpath_live_viewers_dropped_total", "Slow viewers cut off because of max_old_size."),
		events:       counter("hotpath_live_events_total", "Snapshots and patches sent to viewers.", "kind"),
		eventBytes:   counter("hotpath_live_event_bytes_total", "Bytes of the snapshots and patches sent to viewers.", "kind"),
		readTime: auto.NewHistogramVec(prometheus.HistogramOpts{
			Name: "hotpath_live_read_duration_seconds", Help: "Time that a read of the source takes.",
			Buckets: []float64{.001, .005, .025, .1, .25, .5, 1, 2.5, 5, 10},
		}, []string{"document"}),
	}
	auto.NewGaugeFunc(prometheus.GaugeOpts{Name: "hotpath_live_streams", Help: "Open event streams."}, func() float64 { return float64(l.audience.size()) })
	r.MustRegister(m)
	return m
}

func (m *metrics) of(name string) entryMetrics {
	return entryMetrics{
		reads:        m.reads.MustCurryWith(prometheus.Labels{"document": name}),
		readTime:     m.readTime.WithLabelValues(name),
		refused:      m.refused.WithLabelValues(name),
		loadsRefused: m.loadsRefused.WithLabelValues(name),
		dropped:      m.dropped.WithLabelValues(name),
		snapshots:    eventCount{m.events.WithLabelValues(name, "snapshot"), m.eventBytes.WithLabelValues(name, "snapshot")},
		patches:      eventCount{m.events.WithLabelValues(name, "patch"), m.eventBytes.WithLabelValues(name, "patch")},
	}
}

// forget removes the series of an entry that is no longer in the settings.
func (m *metrics) forget(name string) {
	labels := prometheus.Labels{"document": name}
	for _, counter := range []*prometheus.CounterVec{m.reads, m.refused, m.loadsRefused, m.dropped, m.events, m.eventBytes} {
		counter.DeletePartialMatch(labels)
	}
	m.readTime.DeletePartialMatch(labels)
}

func newGauge(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"document"}, nil)
}

var (
	viewersGauge     = newGauge("hotpath_live_viewers", "Open event streams, each once for every document that it watches.")
	staleGauge       = newGauge("hotpath_live_stale", "1 if the last read failed or the document is past max_age. For a pattern, 1 if that is so of any document in use, or the source does not answer. Missing names and withdrawn documents do not count.")
	ageGauge         = newGauge("hotpath_live_age_seconds", "Time since the document, or any of the pattern's, last changed; 0 before the first version.")
	unconfirmedGauge = newGauge("hotpath_live_unconfirmed_seconds", "Time since the last good read or, without one, since the start; for a pattern, the longest.")
	bytesGauge       = newGauge("hotpath_live_document_bytes", "Size of the document, or of all the pattern's, as served, uncompressed; 0 before the first version.")
	loadedGauge      = newGauge("hotpath_live_documents", "Documents that have a version in memory.")
	withdrawnGauge   = newGauge("hotpath_live_withdrawn", "Documents in memory that are withdrawn, because the source does not have them.")
	channelDownGauge = newGauge("hotpath_live_channel_down", "1 while there is a channel and its messages cannot arrive.")
)

// Describe implements prometheus.Collector.
func (m *metrics) Describe(to chan<- *prometheus.Desc) {
	for _, gauge := range []*prometheus.Desc{viewersGauge, staleGauge, ageGauge, unconfirmedGauge, bytesGauge, loadedGauge, withdrawnGauge, channelDownGauge} {
		to <- gauge
	}
}

// Collect implements prometheus.Collector.
func (m *metrics) Collect(to chan<- prometheus.Metric) {
	for _, e := range m.part.catalog.settings.Load().entries {
		report := func(gauge *prometheus.Desc, value float64) {
			to <- prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, value, e.Name)
		}
		sum := e.summarize()
		var age time.Duration
		if sum.latest != nil {
			age = time.Since(sum.latest.since)
		}
		report(viewersGauge, float64(sum.viewers))
		report(staleGauge, oneIf(sum.problem != nil || !e.isReady()))
		report(ageGauge, age.Seconds())
		report(unconfirmedGauge, time.Since(sum.confirmed).Seconds())
		report(bytesGauge, float64(sum.bytes))
		report(loadedGauge, float64(sum.loaded))
		report(withdrawnGauge, float64(sum.withdrawn))
		channel := e.channel.Load()
		report(channelDownGauge, oneIf(channel != nil && !channel.Listening))
	}
}

func oneIf(is bool) float64 {
	if is {
		return 1
	}
	return 0
}
