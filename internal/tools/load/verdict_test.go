package load

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheReportSaysWhyAFasterTargetRanksLower(t *testing.T) {
	for mode, c := range map[Mode]struct {
		failed int64
		p99    float64
		want   string
	}{
		ClosedLoop: {100, 2, "quick is faster than steady, but ranks below it because over 1% of its requests failed."},
		OpenLoop:   {0, 900, "quick has a lower p50 than steady, but ranks below it because the rank goes by p99."},
	} {
		report := &Report{Mode: mode, Targets: []*Result{
			{Name: "quick", OK: 900, Failed: c.failed, OKPerSecond: 900, Latency: Latency{P50: 1, P99: c.p99}, mode: mode},
			{Name: "steady", OK: 100, OKPerSecond: 100, Latency: Latency{P50: 10, P99: 20}, mode: mode},
		}}
		rank(report.Targets)
		var text strings.Builder
		require.NoError(t, report.WriteText(&text))
		assert.Contains(t, text.String(), c.want)
		assert.Equal(t, 1, strings.Count(text.String(), "ranks below"))
	}
}

func TestATimeWithoutASuccessIsNotDrawnAsNoLatency(t *testing.T) {
	results := []*Result{
		{Name: "up", Rank: 1, OKPerSecond: 5, latency: newHistogram(), timeline: []moment{{1, 5, 0, 7}, {2, 0, 5, 0}, {3, 5, 0, 9}}},
		{Name: "dead", latency: newHistogram(), timeline: []moment{{1, 0, 5, 0}, {2, 0, 5, 0}}},
	}
	p := &page{Report: &Report{Mode: ClosedLoop}}
	for _, c := range p.section(table{results: results}).Charts {
		if c.Title == "Slowest success, ms" {
			require.Len(t, c.Lines, 1)
			assert.Len(t, c.Lines[0].Points, 2)
			return
		}
	}
	t.Fatal("there is no chart of latency over time")
}

func TestATargetThatFailsIsNotDrawnAsTheWinner(t *testing.T) {
	result := func(name string, rate float64, failed int64) *Result {
		r := &Result{Name: name, OK: 80, Failed: failed, OKPerSecond: rate, latency: newHistogram(), timeline: []moment{{1, rate, float64(failed), 5}}}
		require.NoError(t, r.latency.RecordValue(1000))
		return r
	}
	results := []*Result{result("shedding", 900, 20), result("steady", 100, 0)}
	rank(results)
	p := &page{Report: &Report{Mode: ClosedLoop}}
	s := p.section(table{results: results})
	assert.Equal(t, []any{"100", 100.0, "20% failed", 0.0}, []any{s.Bars[0].Label, s.Bars[0].Length, s.Bars[1].Label, s.Bars[1].Length})
	drawn := map[string]int{}
	for _, c := range s.Charts {
		drawn[c.Title] = len(c.Lines)
	}
	assert.Equal(t, map[string]int{"Latency, ms": 1, "Successes a second": 1, "Slowest success, ms": 1, "Failures a second": 2}, drawn)

	assert.Equal(t, "900, 20% failed", p.section(table{results: results[1:]}).Bars[0].Label, "alone, it is drawn")
}
