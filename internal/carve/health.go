package carve

import "hotpath/internal/platform/health"

const tooManyDiffered = 0.01

// Assess judges the candidates.
func (p *Proxy) Assess(a *health.Assessment) {
	for _, r := range p.Report().Routes {
		assessRoute(a, &r)
	}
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
