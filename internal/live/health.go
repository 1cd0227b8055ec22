package live

import "hotpath/internal/platform/health"

// Assess judges the documents.
func (l *Live) Assess(a *health.Assessment) {
	status := l.Status()
	if status.Viewers >= status.MaxViewers {
		a.Fail("LiveFull", "", "New viewers are being turned away: live.max_viewers is %d.", status.MaxViewers)
	}
	// While viewers come and go, the node is full only at moments.
	for _, e := range l.catalog.settings.Load().entries {
		refused := a.Recent("refused "+e.Name, health.Total(e.metrics.refused))
		if refused > 0 {
			a.Warn("LiveFull", e.Name, "live.max_viewers turned away %s of “%s” in the last 5 minutes.", health.Count(refused, "viewer"), e.Name)
		}
	}
	for _, d := range status.Documents {
		assessDocument(a, &d)
	}
}

func assessDocument(a *health.Assessment, d *DocumentStatus) {
	if d.Channel != nil && !d.Channel.Listening {
		a.Warn("LiveChannelDown", d.Name, "Updates of “%s” wait for the next read, as its channel cannot be heard: %s", d.Name, d.Channel.Message)
	}
	if d.KeysProblem != "" {
		a.Warn("LiveKeysDown", d.Name, "The jwks_url of “%s” fails, so tokens with a new key are refused: %s", d.Name, d.KeysProblem)
	}
	problem := d.Problem
	switch {
	case problem == nil && d.Withdrawn > 0 && d.Pattern == nil:
		a.Warn("LiveWithdrawn", d.Name, "The document “%s” is withdrawn, and viewers get 404: %s", d.Name, d.Troubled[0].Message)
	case problem == nil && d.TroubledCount > d.Withdrawn:
		a.Note("LiveStale", d.Name, "The name “%s”, which may be made up, gets 503: %s", d.Troubled[0].Document, d.Troubled[0].Message)
	case problem == nil && d.Current == nil && d.Pattern == nil:
		a.Fail("LiveStale", d.Name, "The document “%s” has no version to serve yet: its first read has not ended", d.Name)
	case problem == nil:
	case d.Current == nil:
		a.Fail("LiveStale", d.Name, "The document “%s” has no version to serve yet: %s", problem.Document, problem.Message)
	case d.Pattern != nil:
		a.Warn("LiveStale", d.Name, "The document “%s” has had no current version for %v: %s", problem.Document, a.Age(problem.Since), problem.Message)
	default:
		a.Warn("LiveStale", d.Name, "The document “%s” has been stale for %v, and viewers have its last good version: %s", d.Name, a.Age(problem.Since), problem.Message)
	}
}
