package input

import "github.com/prometheus/client_golang/prometheus"

// A metric is one figure of each input's Status.
type metric struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(*Status) float64
}

func newMetrics() []metric {
	of := func(name, help string, kind prometheus.ValueType, value func(*Status) float64) metric {
		return metric{prometheus.NewDesc(name, help, []string{"input"}, nil), kind, value}
	}
	oneIf := func(holds bool) float64 {
		if holds {
			return 1
		}
		return 0
	}
	const gauge, counter = prometheus.GaugeValue, prometheus.CounterValue
	return []metric{
		of("hotpath_input_up", "1 while the input is in its group and knows its lag.", gauge,
			func(s *Status) float64 { return oneIf(s.IsUp()) }),
		of("hotpath_input_paused", "1 while the input waits for room in the spool, or for its sinks to catch up.", gauge,
			func(s *Status) float64 { return oneIf(s.State == Paused) }),
		of("hotpath_input_partitions", "Partitions that the group has given this node.", gauge,
			func(s *Status) float64 { return float64(len(s.Partitions)) }),
		of("hotpath_input_lag_records", "Records beyond the committed offsets of this node's partitions: unread, or not yet at every required sink.", gauge,
			func(s *Status) float64 { return float64(s.Lag) }),
		of("hotpath_input_lag_seconds", "About how long the oldest unread record has waited, or 0.", gauge,
			func(s *Status) float64 { return s.LagSeconds }),
		of("hotpath_input_read_records_total", "Records read from the topic.", counter,
			func(s *Status) float64 { return float64(s.Read) }),
		of("hotpath_input_rejected_records_total", "Records that were no event, or held an invalid one.", counter,
			func(s *Status) float64 { return float64(s.Rejected) }),
		of("hotpath_input_lost_records_total", "Records that the topic's retention removed before they were read.", counter,
			func(s *Status) float64 { return float64(s.Lost) }),
	}
}

type collector struct {
	service *Service
	metrics []metric
}

func (c collector) Describe(out chan<- *prometheus.Desc) {
	for _, m := range c.metrics {
		out <- m.desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	for _, status := range c.service.Status() {
		for _, m := range c.metrics {
			out <- prometheus.MustNewConstMetric(m.desc, m.kind, m.value(&status), status.Name)
		}
	}
}
