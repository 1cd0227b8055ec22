package ingest

import (
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/health"
)

// A writeKey is a valid key. It is counted by its place among its source's keys, which gives nothing away.
type writeKey struct {
	source *source
	// place counts from 1.
	place  int
	events prometheus.Counter
}

func (k *writeKey) labels() []string { return []string{k.source.Name, strconv.Itoa(k.place)} }

// countKeys gives the keys their counters. A place that another key has taken starts again from zero.
func (m *metrics) countKeys(old, next map[string]*writeKey) {
	for text, key := range old {
		if now := next[text]; now == nil || now.place != key.place || now.source.Name != key.source.Name {
			m.keyEvents.DeleteLabelValues(key.labels()...)
		}
	}
	for _, key := range next {
		key.events = m.keyEvents.WithLabelValues(key.labels()...)
	}
}

// sourceOfOwnKey is for event.Arrival.SourceOf, which is asked once for each event with a key of its own.
func (sub *submission) sourceOfOwnKey(text string) (name string, ok bool) {
	key := sub.settings.keyOf(text)
	if key == nil {
		return "", false
	}
	if key != sub.key {
		sub.otherKeys = append(sub.otherKeys, key)
	}
	return key.source.Name, true
}

// countByKey counts the invalid events and the duplicates too, since they show that a key is in use.
func (sub *submission) countByKey() {
	if sub.key == nil { // A webhook has none.
		return
	}
	for _, key := range sub.otherKeys {
		key.events.Inc()
	}
	sub.key.events.Add(float64(max(0, sub.accepted+len(sub.invalid)-len(sub.otherKeys))))
}

// noteKeys tells how a rotation is going.
func noteKeys(a *health.Assessment, src *source) {
	if len(src.keys) < 2 {
		return
	}
	var counts []string
	for _, key := range src.keys {
		counts = append(counts, health.Count(health.Total(key.events), "event")+" with key "+strconv.Itoa(key.place))
	}
	a.Note("WriteKeys", src.Name, "“%s” has had %s.", src.Name, strings.Join(counts, ", and "))
}
