package carve

import (
	"strings"

	"hotpath/internal/platform/health"
)

const tooManyDiffered = 0.01

// Assess judges the monolith and the candidates.
func (p *Proxy) Assess(a *health.Assessment) {
	report := p.Report()
	switch down := whichAreDown(report.BackEnds); {
	case len(down) == len(report.BackEnds):
		a.Fail("CarveMonolithDown", "", "The monolith is down: %s.", strings.Join(down, "; "))
	case len(down) > 0:
		a.Warn("CarveMonolithDown", "", "The monolith has lost %d of its %d servers: %s.", len(down), len(report.BackEnds), strings.Join(down, "; "))
	}
	for _, r := range report.Routes {
		assessRoute(a, &r)
		if down := whichAreDown(r.BackEnds); len(down) > 0 && r.State != StateOff {
			a.Warn("CarveCandidateDown", r.Name, "The candidate for “%s” has lost %d of %s: %s.", r.Name, len(down), health.Count(len(r.BackEnds), "server"), strings.Join(down, "; "))
		}
	}
}

// whichAreDown names each with its cause.
func whichAreDown(backEnds []BackEndReport) (down []string) {
	for _, e := range backEnds {
		if e.State == BackEndDown {
			down = append(down, e.URL+" ("+e.Cause+")")
		}
	}
	return down
}

func assessRoute(a *health.Assessment, r *RouteReport) {
	cause := "its last failure has been reset"
	if r.LastFailure != nil {
		cause = r.LastFailure.Error
	}
	switch {
	case r.State == StateTripped || r.State == StateRecovering:
		a.Fail("CarveTripped", r.Name, "The candidate for “%s” kept failing, so the monolith is answering in its place: %s", r.Name, cause)
	case r.LastFailure != nil && a.Age(r.LastFailure.Time) < health.Window:
		a.Warn("CarveFailing", r.Name, "The candidate for “%s” failed %v ago: %s", r.Name, a.Age(r.LastFailure.Time), cause)
	}

	// Replies that differ are what shadowing is for, and no problem until users get them.
	differed := a.Share("copies "+r.Name, r.Copies.Differed+r.Copies.Failed, r.Copies.Compared())
	if r.Percent > 0 && differed.Over(tooManyDiffered) {
		a.Warn("CarveDiffering", r.Name, "The candidate for “%s” is set to answer %v%% of users, and differed or failed in %v copies in %s.", r.Name, r.Percent, differed, differed.Period)
	}
}
