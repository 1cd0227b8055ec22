package load

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"
)

//go:embed page.html
var pageTemplate string

// colours is how many page.html defines.
const colours = 8

type page struct {
	*Report
	Note     string
	Legend   []legendEntry
	Overview []chart
	Sections []section
}

type legendEntry struct {
	Name, URL string
	Colour    int
}

type section struct {
	table
	Measure string
	Bars    []bar
	Charts  []chart
}

// A bar's lengths are percentages of the longest.
type bar struct {
	Name, Label       string
	Colour            int
	Length, Low, Span float64
}

// WriteHTML writes the report as one page that loads nothing and runs no script.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r}
	if r.Interrupted {
		p.Note = interruptedNote
	}
	for _, result := range r.Targets {
		if p.index(result) < 0 {
			p.Legend = append(p.Legend, legendEntry{result.Name, result.URL, len(p.Legend) % colours})
		}
	}
	tables := r.tables()
	for _, t := range tables {
		p.Sections = append(p.Sections, p.section(t))
	}
	if len(tables) > 1 {
		p.Overview = drawable(
			p.overLevels("Successes a second", tables, table.contenders, (*Result).rate),
			p.overLevels("p99 latency, ms", tables, table.contenders, func(r *Result) float64 { return r.Latency.P99 }),
			p.overLevels("Failed, %", tables, func(t table) []*Result { return t.results }, (*Result).failedPercent),
		)
	}
	return template.Must(template.New("page").Parse(pageTemplate)).Execute(w, p)
}

func (p *page) index(r *Result) int {
	return slices.IndexFunc(p.Legend, func(e legendEntry) bool { return e.Name == r.Name })
}

func drawable(charts ...chart) (kept []chart) {
	for _, c := range charts {
		if c.layOut() {
			kept = append(kept, c)
		}
	}
	return kept
}

func (p *page) section(t table) section {
	s := section{table: t, Measure: "Successes a second; longer is better"}
	label := number
	if p.Mode.byLatency() {
		s.Measure, label = "p99 latency; shorter is better", duration
	}
	contenders := t.contenders()
	s.Bars = p.bars(t.results, contenders, label)
	if slices.ContainsFunc(t.results, func(r *Result) bool { return r.Rank > 0 && !slices.Contains(contenders, r) }) {
		s.Notes = append(slices.Clone(s.Notes), fmt.Sprintf("A target with over %d%% failures is left out of the charts of speed, since failing is quick.", soundPercent))
	}

	s.Charts = drawable(p.percentiles(contenders))
	if p.Mode == Search {
		s.Charts = append(s.Charts, drawable(p.steps(contenders))...)
		return s
	}
	s.Charts = append(s.Charts, drawable(
		p.overTime("Successes a second", contenders, func(m moment) (float64, bool) { return m.okPerSecond, true }),
		p.overTime("Slowest success, ms", contenders, func(m moment) (float64, bool) { return m.slowest, m.okPerSecond > 0 }),
		p.overTime("Failures a second", t.results, func(m moment) (float64, bool) { return m.failedPerSecond, true }),
	)...)
	return s
}

// contenders are the results of the best class that has any rank. Drawn beside them, one that sheds
// its load with errors would look like the winner.
func (t table) contenders() []*Result {
	return slices.DeleteFunc(slices.Clone(t.results), func(r *Result) bool { return r.Rank == 0 || r.class() != t.results[0].class() })
}

func (p *page) bars(results, contenders []*Result, label func(float64) string) (bars []bar) {
	var longest float64
	for _, r := range contenders {
		_, _, high := r.score()
		longest = max(longest, high)
	}
	for _, r := range results {
		b := bar{Name: r.Name, Colour: p.index(r) % colours}
		var labels []string
		if score, low, high := r.score(); slices.Contains(contenders, r) {
			b.Length, b.Low, b.Span = ratio(100*score, longest), ratio(100*low, longest), ratio(100*(high-low), longest)
			labels = append(labels, label(score))
		}
		if r.class() == failing {
			labels = append(labels, number(r.failedPercent())+"% failed")
		}
		b.Label = cmp.Or(strings.Join(labels, ", "), "no result")
		bars = append(bars, b)
	}
	return bars
}

// plot gives c a line for each target.
func (p *page) plot(c chart, style line, results []*Result, points func(*Result) []point) chart {
	for _, r := range results {
		style.Name, style.Colour, style.Points = r.Name, p.index(r)%colours, points(r)
		c.Lines = append(c.Lines, style)
	}
	return c
}

// percentiles gives each further nine the same width, since the tail is where servers differ.
func (p *page) percentiles(results []*Result) chart {
	c := chart{Title: "Latency, ms", XLabel: "percentile", XTicks: []axisTick{{0, "0"}, {math.Log10(2), "50"}, {1, "90"}, {2, "99"}, {3, "99.9"}, {4, "99.99"}}}
	return p.plot(c, line{}, results, func(r *Result) (points []point) {
		for i := 0; i <= 80 && r.OKPerSecond > 0; i++ {
			nines := float64(i) / 20
			points = append(points, point{X: nines, Y: percentile(r.latency, 100-100*math.Pow(10, -nines))})
		}
		return points
	})
}

func (p *page) overTime(title string, results []*Result, value func(moment) (y float64, known bool)) chart {
	return p.plot(chart{Title: title, XLabel: "seconds of load, rounds end to end"}, line{}, results, func(r *Result) (points []point) {
		for _, m := range r.timeline {
			if y, known := value(m); known {
				points = append(points, point{X: m.seconds, Y: y})
			}
		}
		return points
	})
}

func (p *page) steps(results []*Result) chart {
	c := chart{Title: "p99 at each rate that passed, ms", XLabel: "requests a second"}
	return p.plot(c, line{Dots: true, Loose: true}, results, func(r *Result) (points []point) {
		for _, step := range r.Steps {
			if step.Passed {
				points = append(points, point{step.Rate, step.P99, fmt.Sprintf("%s at %s a second", duration(step.P99), number(step.Rate))})
			}
		}
		return points
	})
}

func (p *page) overLevels(title string, tables []table, shown func(table) []*Result, value func(*Result) float64) chart {
	c := chart{Title: title, XLabel: "connections"}
	points := map[string][]point{}
	for i, t := range tables {
		load := float64(t.results[0].Connections)
		if p.Mode == OpenLoop {
			c.XLabel, load = "requests a second", t.results[0].Rate
		}
		c.XTicks = append(c.XTicks, axisTick{float64(i), number(load)})
		for _, r := range shown(t) {
			points[r.Name] = append(points[r.Name], point{float64(i), value(r), number(value(r))})
		}
	}
	return p.plot(c, line{Dots: true}, tables[0].results, func(r *Result) []point { return points[r.Name] })
}
