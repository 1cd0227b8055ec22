package pipeline

import "github.com/prometheus/client_golang/prometheus"

// counters has each metric's series, by its name.
type counters map[string][]series

type series struct {
	labels map[string]string
	value  int64
}

// A key is the values of up to two labels.
type key [2]string

func readCounters(metrics prometheus.Gatherer) counters {
	families, _ := metrics.Gather() // It returns what it could read.
	all := counters{}
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			s := series{labels: map[string]string{}, value: int64(metric.GetCounter().GetValue())}
			for _, label := range metric.GetLabel() {
				s.labels[label.GetName()] = label.GetValue()
			}
			all[family.GetName()] = append(all[family.GetName()], s)
		}
	}
	return all
}

// by groups a metric's series by all but the last of some labels, and counts each group by the last.
func (c counters) by(metric string, labels ...string) map[key]Counts {
	groups := map[key]Counts{}
	last := len(labels) - 1
	for _, s := range c[metric] {
		var k key
		for i, label := range labels[:last] {
			k[i] = s.labels[label]
		}
		if groups[k] == nil {
			groups[k] = Counts{}
		}
		groups[k][s.labels[labels[last]]] += s.value
	}
	return groups
}
