package load

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestADifferenceWithinTheSpreadIsATie(t *testing.T) {
	for _, tc := range []struct {
		name string
		mode Mode
		// Each target's rounds, of which the first is also its figure.
		rounds [][]float64
		want   string
	}{
		{"within the spread", ClosedLoop, [][]float64{{95, 90, 100}, {100, 99, 101}}, "b1= a1="},
		{"beyond it", ClosedLoop, [][]float64{{95, 94, 96}, {100, 99, 101}}, "b1 a2"},
		{"steady by luck", ClosedLoop, [][]float64{{99, 99}, {100, 100}}, "b1= a1="},
		{"ties do not chain", ClosedLoop, [][]float64{{100, 94}, {95, 89}, {90, 84}}, "a1= b1= c3"},
		{"a pause earns no tie", OpenLoop, [][]float64{{652, 18, 900}, {18, 17, 19}}, "b1 a2"},
		{"nor does a stall in a closed loop", ClosedLoop, [][]float64{{80, 100, 40}, {100, 99, 101}}, "b1 a2"},
		{"nor a pause in each", OpenLoop, [][]float64{{652, 18, 900}, {18, 17, 800}}, "b1 a2"},
		{"noise that both have", OpenLoop, [][]float64{{14, 9, 16}, {10, 8, 15}}, "b1= a1="},
		{"a lower p99 wins", OpenLoop, [][]float64{{20, 21}, {10, 11}}, "b1 a2"},
	} {
		var results []*Result
		for i, rounds := range tc.rounds {
			r := &Result{Name: string(rune('a' + i)), mode: tc.mode, OK: 1, OKPerSecond: rounds[0], Latency: Latency{P99: rounds[0]}}
			for _, value := range rounds {
				r.Rounds = append(r.Rounds, Round{value, value})
			}
			results = append(results, r)
		}
		rank(results)
		var got []string
		for _, r := range results {
			got = append(got, r.Name+r.row()[0])
		}
		assert.Equal(t, tc.want, strings.Join(got, " "), tc.name)
	}
}

func TestABusyGeneratorOwnsUp(t *testing.T) {
	r := &Result{OKPerSecond: 50_000, Connections: 50, IdleRoundTrip: 0.1, GeneratorCPU: 0.97}
	r.BoundBy = r.bound()
	assert.Equal(t, GeneratorCPU, r.BoundBy)
	assert.Contains(t, r.notes()[0], "bound by the generator, which used 97% of its CPU")
	r.GeneratorCPU = 0.4
	assert.Empty(t, r.bound())
}

func TestAColdServerNearbyIsNotCalledDistant(t *testing.T) {
	r := &Result{OKPerSecond: 9000, Connections: 2, IdleRoundTrip: 2.2, Latency: Latency{P50: 0.2}}
	assert.Empty(t, r.bound())
}

func TestThresholdsNameWhatWasMissed(t *testing.T) {
	report := &Report{Targets: []*Result{{Name: "a", level: level{connections: 5}, OK: 995, Failed: 5, OKPerSecond: 1200, Latency: Latency{P99: 30}}}}
	assert.NoError(t, report.Check(Thresholds{MinRate: 1200, MaxP99: 30 * ms, MaxFailedPercent: new(0.5)}))
	assert.EqualError(t, report.Check(Thresholds{MinRate: 1500, MaxP99: 20 * ms, MaxFailedPercent: new(0.0)}),
		"a (5 connections): 1,200 a second is under --min-rate 1,500\n"+
			"a (5 connections): a p99 of 30ms is over --max-p99 20ms\n"+
			"a (5 connections): 0.5% failed, which is over --max-failed 0")
}

func TestNamesStayTextInEveryReport(t *testing.T) {
	plan := Plan{Connections: []int{1, 2}, Duration: time.Second, Targets: targets(t, "<script>\x1b[2J\xff=http://one/?q=<b>")}
	report, _ := simulate(t, plan, 0, func() hosts { return hosts{"one": delayed(10 * ms)} })
	assert.NotContains(t, text(t, report), "\x1b")

	var page, data strings.Builder
	require.NoError(t, report.WriteJSON(&data))
	require.NoError(t, report.WriteHTML(&page))
	assert.Contains(t, page.String(), "&lt;script&gt;")
	assert.Equal(t, 2+2*3, strings.Count(page.String(), "<svg"), "two charts over the levels, and three for each")
	for _, unwanted := range []string{"<script", "src=", "href=", "url(", "NaN", "ZgotmplZ"} {
		assert.NotContains(t, page.String(), unwanted)
	}
}

func TestALongTurnKeepsAShortTimeline(t *testing.T) {
	report, _ := simulate(t, Plan{Rates: []float64{1}, Duration: 1024 * time.Second}, 0, func() hosts { return hosts{"one": delayed(ms)} })
	timeline := report.Targets[0].timeline
	assert.Len(t, timeline, 80)
	for _, m := range timeline {
		assert.InDelta(t, 1, m.okPerSecond, 0.1)
	}
}

func TestAxesEndOnARoundNumber(t *testing.T) {
	for most, want := range map[float64]string{0.27: "0.3", 1: "1", 6: "6", 6.1: "8", 73_000: "80,000"} {
		ticks := roundTicks(most)
		assert.Equal(t, want, ticks[len(ticks)-1].Label)
	}
}

func TestTargetsGetNamesOfTheirOwn(t *testing.T) {
	parsed, err := ParseTargets([]string{"http://a/x?q=1", "http://a/y?q=1", "http://a/y?q=2", "http://c/z", "eu=https://b/?k=v"}, []string{"eu=$7.50"})
	require.NoError(t, err)
	var got []string
	for _, target := range parsed {
		got = append(got, fmt.Sprintf("%s %s %v", target.Name, target.URL, target.Price))
	}
	assert.Equal(t, []string{"a/x http://a/x?q=1 0", "a/y#2 http://a/y?q=1 0", "a/y#3 http://a/y?q=2 0", "c http://c/z 0", "eu https://b/?k=v 7.5"}, got)
}

func TestMistakesAreNamed(t *testing.T) {
	parse := func(price string, args ...string) error {
		_, err := ParseTargets(args, strings.Fields(price))
		return err
	}
	validate := func(p Plan) error {
		p.Targets = targets(t, "http://one")
		return p.Validate()
	}
	failed := func(_ Workload, err error) error { return err }
	for message, err := range map[string]error{
		"target 2 must be a URL":             parse("", "http://a", "ann:hush@b/ping"),
		`two targets are called "x"`:         parse("", "x=http://a", "x=http://b"),
		"names no target":                    parse("http://a?hush=5", "x=http://a"),
		"must be NAME=DOLLARS_A_MONTH":       parse("x=NaN", "x=http://a"),
		"--connections 0 must be from 1":     validate(Plan{Connections: []int{0}}),
		"must not repeat a number":           validate(Plan{Connections: []int{5, 1, 5}}),
		"--rate NaN must be from":            validate(Plan{Rates: []float64{math.NaN()}}),
		"--duration -1s must be above 0":     validate(Plan{Duration: -time.Second}),
		"must give each round at least 1ms":  validate(Plan{Duration: 2, Rounds: 3}),
		"one upper limit and not a list":     validate(Plan{Rates: []float64{1}, Connections: []int{1, 2}}),
		"--ramp is for a closed loop":        validate(Plan{Rates: []float64{1}, Ramp: time.Second}),
		"under --timeout":                    validate(Plan{SearchP99: time.Minute}),
		"a search is bounded by --duration":  validate(Plan{SearchP99: ms, Requests: 5}),
		"viewers take --connections":         validate(Plan{Workload: Live(), Requests: 5}),
		"is not an HTTP method":              failed(Plain("GET /", nil)),
		"--batch 10001 must be from 1":       failed(Events("", 10_001)),
		"needs --keys":                       failed(Fetch(nil, 1)),
		`--header number 1 must be "Name: v`: new(Workload).SetHeaders([]string{"Authorization: hush\r\nX: y"}),
		"Content-Length cannot be set":       new(Workload).SetHeaders([]string{"content-length: 5"}),
		"a percentage from 0 to 100":         Thresholds{MaxFailedPercent: new(101.0)}.Validate(),
	} {
		if assert.ErrorContains(t, err, message) {
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}
