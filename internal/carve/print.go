package carve

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"hotpath/internal/carve/compare"
	"hotpath/internal/platform/terminal"
)

// Print writes the report for a terminal.
func (report Report) Print(w io.Writer, examples bool) {
	p := printer{w}
	p.line("monolith")
	p.backEnds(report.BackEnds)
	if len(report.Routes) == 0 {
		p.line("No routes: everything goes to the monolith.")
	}
	for _, r := range report.Routes {
		p.line("")
		p.summary(r)
		for _, path := range r.Paths {
			p.line("")
			p.line("  %s differed in %d of %d, as for %s", path.Path, path.Count, r.Copies.Compared(), path.Request)
			p.line("    monolith:  %s", strings.ReplaceAll(path.Monolith, "\n", `\n`))
			p.line("    candidate: %s", strings.ReplaceAll(path.Candidate, "\n", `\n`))
		}
		if examples {
			for _, e := range r.Examples {
				p.example(e)
			}
		}
	}
}

// A printer escapes every line, since most hold text from requests or replies.
type printer struct{ w io.Writer }

func (p printer) line(format string, args ...any) {
	fmt.Fprintln(p.w, terminal.Text(fmt.Sprintf(format, args...)))
}

func (p printer) summary(r RouteReport) {
	p.line("%s: %s -> %s", r.Name, r.Match, r.To)
	p.line("  state      %s (percent %v, shadow %v)", r.State, r.Percent, r.Shadow)
	p.backEnds(r.BackEnds)
	if c := r.Copies; c.Compared() == 0 {
		p.line("  match      nothing compared yet")
	} else {
		// Rounded down, so that 100% means all.
		p.line("  match      %v%% of %d", float64(c.Matched*10_000/c.Compared())/100, c.Compared())
	}
	c, n := r.Copies, r.Requests
	p.line("  copies     %d matched, %d differed, %d failed, %d dropped, %d skipped, %d denied", c.Matched, c.Differed, c.Failed, c.Dropped, c.Skipped, c.Denied)
	p.line("  requests   %d monolith, %d candidate, %d fallback, %d failed, %d denied", n.Monolith, n.Candidate, n.Fallback, n.Failed, n.Denied)
	p.latency("monolith", r.Latency.Monolith)
	p.latency("candidate", r.Latency.Candidate)
	if len(r.Noise) > 0 {
		p.line("  noise      %s", strings.Join(r.Noise, ", "))
	}
	if f := r.LastFailure; f != nil {
		p.line("  failure    %s, at %s", f.Error, f.Time.Format(time.RFC3339))
	}
}

func (p printer) backEnds(all []BackEndReport) {
	for _, e := range all {
		state := e.State
		if e.Cause != "" {
			state += " (" + e.Cause + ")"
		}
		p.line("  server     %s is %s; %d of %d requests failed", e.URL, state, e.Failures, e.Requests)
	}
}

func (p printer) latency(side string, l Latency) {
	var parts []string
	if l.Count > 0 {
		parts = append(parts, fmt.Sprintf("p50 %.1f ms, p90 %.1f ms, p99 %.1f ms", l.P50, l.P90, l.P99))
	}
	if l.Timeouts > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d timed out", l.Timeouts, l.Count+l.Failures))
	}
	if l.Failures > 0 {
		parts = append(parts, fmt.Sprintf("%d of %d failed, and were not timed", l.Failures, l.Count+l.Failures))
	}
	if len(parts) > 0 {
		p.line("  %-9s  %s", side, strings.Join(parts, "; "))
	}
}

func (p printer) example(e Example) {
	p.line("")
	p.message(fmt.Sprintf("%s %s, at %s", e.Request.Method, e.Request.URL, e.Time.Format(time.RFC3339)), e.Request.Message)
	p.message(fmt.Sprint("the monolith answered ", e.Monolith.Status), e.Monolith.Message)
	p.message(fmt.Sprint("the candidate answered ", e.Candidate.Status), e.Candidate.Message)
}

func (p printer) message(title string, m compare.Message) {
	p.line("  %s", title)
	for _, name := range slices.Sorted(maps.Keys(m.Headers)) {
		p.line("    %s: %s", name, m.Headers[name])
	}
	for line := range strings.Lines(m.Body) {
		p.line("    | %s", strings.TrimSuffix(line, "\n"))
	}
}
