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
