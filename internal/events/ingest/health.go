package ingest

import (
	"fmt"

	"hotpath/internal/platform/health"
)

// Assess judges intake and the spool.
func (s *Service) Assess(a *health.Assessment) {
	s.assessSpool(a)
	current := s.settings.Load()
	for _, name := range current.SourceNames() {
		assessSource(a, current.byName[name])
		noteKeys(a, current.byName[name])
		current.byName[name].Plan.Assess(a)
	}
	s.assessRefusals(a)
	s.noteErasures(a, current)
}

func (s *Service) noteErasures(a *health.Assessment, current *settings) {
	summary := s.options.Erased.List().Summary()
	if summary.IDs == 0 {
		return
	}
	var dropped int64
	for _, src := range current.byName {
		dropped += health.Total(src.counters.erased)
	}
	a.Note("Erasures", "", "The list of erased users has %s, and the last erasure was %v ago. It has dropped %s since the start.",
		health.Count(summary.IDs, "id"), a.Age(summary.LastErasure), health.Count(dropped, "new event"))
}

func (s *Service) assessSpool(a *health.Assessment) {
	if err := s.Ready(); err != nil {
		a.Fail("SpoolRefusing", "", "Events are being refused: %v", err)
	}
	s.options.Spool.Assess(a)
}

func assessSource(a *health.Assessment, src *source) {
	rejected := health.Total(src.counters.rejected)
	all := rejected + health.Total(src.counters.stored) + health.Total(src.counters.duplicate) + health.Total(src.counters.erased)
	share := a.Share("rejected "+src.Name, rejected, all)
	message := fmt.Sprintf("%v events from “%s” were rejected as invalid in %s.", share, src.Name, share.Period)
	a.Proportion("EventsRejected", src.Name, share, health.TooMany, message)
	if share.Part > 0 && !share.Over(health.TooMany) {
		a.Note("EventsRejected", src.Name, "%s", message)
	}
}

// assessRefusals goes by counts and not by shares: one sender among thousands may be losing all of its events.
func (s *Service) assessRefusals(a *health.Assessment) {
	totals := s.refused.totals()
	recent := func(cause refusalCause) (string, bool) {
		n := a.Recent(fmt.Sprint("refused ", cause), totals[cause])
		return health.Count(n, "request"), n > 0
	}
	if requests, found := recent(causeKey); found {
		a.Warn("EventsRefused", "key", "%s with events had a wrong or missing write key in the last 5 minutes. SDKs drop those events.", requests)
	}
	if requests, found := recent(causeSDKKey); found {
		a.Warn("EventsRefused", "sdk", "%s for an SDK's script or settings had a wrong write key in the last 5 minutes. That SDK sends nothing here.", requests)
	}
	if requests, found := recent(causeNoSDK); found {
		a.Warn("EventsRefused", "snippet", "%s from Segment's snippet got no SDK in the last 5 minutes, so those pages send nothing. Set ingest.browser_sdk.", requests)
	}
	if requests, found := recent(causeUnreadable); found {
		a.Warn("EventsRefused", "unreadable", "%s had a body that cannot be read, and no valid key, in the last 5 minutes. Nothing of it was kept.", requests)
	}
	if requests, found := recent(causeBody); found {
		a.Warn("EventsRefused", "body", "%s had too large a body in the last 5 minutes. SDKs drop those events.", requests)
	}
	if requests, found := recent(causeOrigin); found {
		a.Warn("EventsRefused", "origin", "%s came from a page that is not among its source's origins in the last 5 minutes.", requests)
	}
	if requests, found := recent(causeHook); found {
		a.Warn("EventsRefused", "webhook", "%s to a webhook source had a wrong name, signature or token in the last 5 minutes. Senders give up after a while.", requests)
	}
	if requests, found := recent(causeForwarded); found {
		a.Warn("EventsRefused", "proxy", "%s came through a proxy in the last 5 minutes, and got a 503 since there is no write key. Set ingest.sources.", requests)
	}
	if requests, found := recent(causePath); found {
		a.Warn("EventsRefused", "path", "%s with events had a wrong path or method in the last 5 minutes, the last for %s. SDKs drop those events: check their host.", requests, s.lastWrongPath())
	}
	if requests, found := recent(causeRate); found {
		a.Warn("RateLimited", "", "%s went over a rate limit in the last 5 minutes, and got a 429.", requests)
	}
}
