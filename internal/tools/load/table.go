package load

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/dustin/go-humanize"

	"hotpath/internal/platform/terminal"
)

const interruptedNote = "Interrupted: these results are partial."

// A table is one level of a report in words, for the terminal and the page alike.
type table struct {
	Title   string
	Columns []string
	Rows    [][]string
	Notes   []string

	results []*Result
}

func (r *Report) tables() (tables []table) {
	for rest := r.Targets; len(rest) > 0; {
		n := slices.IndexFunc(rest, func(result *Result) bool { return result.level != rest[0].level })
		if n < 0 {
			n = len(rest)
		}
		tables, rest = append(tables, r.table(rest[:n])), rest[n:]
	}
	return tables
}

func (r *Report) describe(l level) string {
	switch r.Mode {
	case OpenLoop:
		return number(l.rate) + " requests a second"
	case Search:
		return "highest rate with p99 within " + duration(r.SearchP99)
	case Viewers:
		return count(l.connections, "viewer")
	}
	return count(l.connections, "connection")
}

func (r *Report) table(results []*Result) table {
	t := table{
		Title:   r.describe(results[0].level),
		Columns: []string{"rank", "target", "ok/s", "spread", "p50", "p90", "p99", "max", "ok", "failed", "idle trip"},
		results: results,
	}
	if r.Mode.byLatency() {
		t.Columns[3] = "p99 spread"
	}
	priced := slices.ContainsFunc(results, func(result *Result) bool { return result.price > 0 })
	if priced && !r.Mode.byLatency() {
		t.Columns = append(t.Columns, "$/million")
	}
	for _, result := range results {
		t.Rows = append(t.Rows, result.row()[:len(t.Columns)])
		for _, note := range result.notes() {
			t.Notes = append(t.Notes, result.Name+": "+note)
		}
		for _, above := range results {
			if why := result.whyBelow(above); why != "" {
				t.Notes = append(t.Notes, result.Name+" "+why)
				break
			}
		}
	}
	if slices.ContainsFunc(results, func(result *Result) bool { return result.Tie }) {
		t.Notes = append(t.Notes, "Targets marked = tie: they differ by no more than the noise between rounds.")
	}
	if priced && r.Mode.byLatency() {
		t.Notes = append(t.Notes, "No cost is shown, since this load does not find how much a target can take. Use --connections or --search-p99 for that.")
	}
	if len(results) > 1 && len(results[0].Rounds) == 1 {
		t.Notes = append(t.Notes, "One round shows no spread, so this order may be chance.")
	}
	return t
}

func (r *Result) row() []string {
	const none = "-"
	rank, rate, spread, cost := none, none, none, none
	if r.Rank > 0 {
		rank, rate = strconv.Itoa(r.Rank), number(r.rate())
		if score, low, high := r.score(); len(r.Rounds) > 1 {
			spread = fmt.Sprintf("%.1f%%", ratio(100*(high-low), score))
		}
	}
	if r.Tie {
		rank += "="
	}
	if r.DollarsPerMillion > 0 {
		cost = number(r.DollarsPerMillion)
	}
	row := []string{rank, r.Name, rate, spread}
	for _, ms := range []float64{r.Latency.P50, r.Latency.P90, r.Latency.P99, r.Latency.Max} {
		row = append(row, cmp.Or(duration(ms), none))
	}
	return append(row, humanize.Comma(r.OK), humanize.Comma(r.Failed), cmp.Or(duration(r.IdleRoundTrip), none), cost)
}

func (r *Result) notes() (notes []string) {
	if r.Failed > 0 {
		kinds := slices.SortedFunc(maps.Keys(r.Failures), func(a, b string) int {
			return cmp.Or(cmp.Compare(r.Failures[b], r.Failures[a]), cmp.Compare(a, b))
		})
		for i, kind := range kinds {
			kinds[i] = fmt.Sprintf("%s (%s)", kind, humanize.Comma(r.Failures[kind]))
		}
		notes = append(notes, fmt.Sprintf("%s%% failed: %s.", number(r.failedPercent()), strings.Join(kinds, ", ")))
	}
	switch r.BoundBy {
	case Distance:
		notes = append(notes, fmt.Sprintf("bound by distance, not by the server's capacity. A round trip takes %s, so %s can carry only about %s requests a second. Add connections, or run from nearer.",
			duration(r.trip()), count(r.Connections, "connection"), number(r.ceiling())))
	case GeneratorCPU:
		notes = append(notes, fmt.Sprintf("bound by the generator, which used %.0f%% of its CPU. The server may be faster; give the generator more cores.", min(100*r.GeneratorCPU, 100)))
	}
	return notes
}

// WriteText writes the report as ranked tables.
func (r *Report) WriteText(w io.Writer) error {
	var text strings.Builder
	for _, t := range r.tables() {
		fmt.Fprintf(&text, "%s\n", t.Title)
		columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
		for _, row := range append([][]string{t.Columns}, t.Rows...) {
			for _, cell := range row {
				fmt.Fprint(columns, terminal.Text(cell), "\t")
			}
			fmt.Fprintln(columns)
		}
		_ = columns.Flush() // A Builder does not fail.
		for _, note := range t.Notes {
			fmt.Fprintf(&text, "  %s\n", terminal.Text(note))
		}
		fmt.Fprintln(&text)
	}
	if r.Interrupted {
		fmt.Fprintln(&text, interruptedNote)
	}
	_, err := io.WriteString(w, strings.TrimRight(text.String(), "\n")+"\n")
	return err
}

// number keeps three digits, or all those before the point.
func number(v float64) string {
	if v < 100 {
		v, _ = strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
		return strconv.FormatFloat(v, 'f', -1, 64)
	}
	return humanize.Commaf(math.Round(v))
}

// duration is "" for 0, which stands for a time that was not measured.
func duration(ms float64) string {
	switch {
	case ms == 0:
		return ""
	case ms >= 1000:
		return number(ms/1000) + "s"
	}
	return number(ms) + "ms"
}

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}
