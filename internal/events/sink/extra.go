package sink

import (
	"github.com/prometheus/client_golang/prometheus"

	"hotpath/internal/platform/health"
)

// ExtraValues counts the values for which a sink with columns has none that fits.
type ExtraValues struct {
	sink    string
	counter prometheus.Counter
}

// NewExtraValues goes on with the count of the sink's earlier settings.
func NewExtraValues(o OpenOptions) ExtraValues {
	return ExtraValues{o.Name, o.Counter("hotpath_sink_extra_values_total", "Values kept in the _extra or extra column, counted in each row that has them. The SDKs' _metadata counts in extra, but not in _extra.")}
}

// CountExtra adds some.
func (e ExtraValues) CountExtra(values int) {
	if values > 0 {
		e.counter.Add(float64(values))
	}
}

// Assess implements [Assessor].
func (e ExtraValues) Assess(a *health.Assessment) {
	if values := health.Total(e.counter); values > 0 {
		a.Note("ExtraValues", e.sink, "The sink “%s” has kept %s in its _extra or extra column since the start, for want of a column that fits.", e.sink, health.Count(values, "value"))
	}
}
