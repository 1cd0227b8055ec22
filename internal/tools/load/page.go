package load

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"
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
			p.overLevels("Successes a second", tables, (*Result).rate),
			p.overLevels("p99 latency, ms", tables, func(r *Result) float64 { return r.Latency.P99 }),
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
	var longest float64
	for _, r := range t.results {
		_, _, high := r.score()
		longest = max(longest, high)
	}
	for _, r := range t.results {
		score, low, high := r.score()
		b := bar{r.Name, label(score), p.index(r) % colours, ratio(100*score, longest), ratio(100*low, longest), ratio(100*(high-low), longest)}
		if r.Rank == 0 {
			b.Label, b.Length, b.Span = "no result", 0, 0
		}
		s.Bars = append(s.Bars, b)
	}

	s.Charts = drawable(p.percentiles(t))
	if p.Mode == Search {
		s.Charts = append(s.Charts, drawable(p.steps(t))...)
		return s
	}
	s.Charts = append(s.Charts, drawable(
		p.overTime("Successes a second", t, func(m moment) (float64, bool) { return m.okPerSecond, true }),
		p.overTime("Slowest success, ms", t, func(m moment) (float64, bool) { return m.slowest, m.okPerSecond > 0 }),
		p.overTime("Failures a second", t, func(m moment) (float64, bool) { return m.failedPerSecond, true }),
	)...)
	return s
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
func (p *page) percentiles(t table) chart {
	c := chart{Title: "Latency, ms", XLabel: "percentile", XTicks: []axisTick{{0, "0"}, {math.Log10(2), "50"}, {1, "90"}, {2, "99"}, {3, "99.9"}, {4, "99.99"}}}
	return p.plot(c, line{}, t.results, func(r *Result) (points []point) {
		for i := 0; i <= 80 && r.OKPerSecond > 0; i++ {
			nines := float64(i) / 20
			points = append(points, point{X: nines, Y: percentile(r.latency, 100-100*math.Pow(10, -nines))})
		}
		return points
	})
}

func (p *page) overTime(title string, t table, value func(moment) (y float64, known bool)) chart {
	return p.plot(chart{Title: title, XLabel: "seconds of load, rounds end to end"}, line{}, t.results, func(r *Result) (points []point) {
		for _, m := range r.timeline {
			if y, known := value(m); known {
				points = append(points, point{X: m.seconds, Y: y})
			}
		}
		return points
	})
}

func (p *page) steps(t table) chart {
	c := chart{Title: "p99 at each rate that passed, ms", XLabel: "requests a second"}
	return p.plot(c, line{Dots: true, Loose: true}, t.results, func(r *Result) (points []point) {
		for _, step := range r.Steps {
			if step.Passed {
				points = append(points, point{step.Rate, step.P99, fmt.Sprintf("%s at %s a second", duration(step.P99), number(step.Rate))})
			}
		}
		return points
	})
}

func (p *page) overLevels(title string, tables []table, value func(*Result) float64) chart {
	c := chart{Title: title, XLabel: "connections"}
	points := map[string][]point{}
	for i, t := range tables {
		load := float64(t.results[0].Connections)
		if p.Mode == OpenLoop {
			c.XLabel, load = "requests a second", t.results[0].Rate
		}
		c.XTicks = append(c.XTicks, axisTick{float64(i), number(load)})
		for _, r := range t.results {
			if r.Rank > 0 {
				points[r.Name] = append(points[r.Name], point{float64(i), value(r), number(value(r))})
			}
		}
	}
	return p.plot(c, line{Dots: true}, tables[0].results, func(r *Result) []point { return points[r.Name] })
}
