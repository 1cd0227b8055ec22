package deliver

import (
	"time"

	"hotpath/internal/events/sink"
	"hotpath/internal/platform/health"
)

const (
	lateAfter = 15 * time.Minute
	// lingerGrace is for a sink that holds events back for longer on purpose, as an archive may.
	lingerGrace = 5 * time.Minute
	// A sink is overdue once an event has waited this long beyond twice its linger, which leaves a batch as
	// long to be stored as to be gathered. It is falling behind if its backlog has grown by leastFall too.
	overdueGrace     = 10 * time.Second
	leastFall        = 100
	replayStuckAfter = 10 * time.Minute
)

// Assess judges the sinks.
func (s *Service) Assess(a *health.Assessment) {
	for _, p := range s.allPipelines() {
		status := p.status()
		opened := *p.own.schedule.current().opened.Load()
		assessProgress(a, status, sink.LingerOf(opened))
		assessLosses(a, status, p.counters)
		assessReplay(a, p)
		p.own.schedule.current().assessErased(a)
		if assessor, ok := opened.(sink.Assessor); ok {
			assessor.Assess(a)
		}
	}
	s.aside.Assess(a)
}

func assessProgress(a *health.Assessment, s Status, linger time.Duration) {
	waiting := health.Count(s.Events, "event")
	switch {
	case s.BlockedBy != "":
		a.Fail("SinkBlocked", s.Name, "The event %q blocks the sink “%s”, with %s waiting. Mend the receiver, or run `hotpath skip`: %s", s.BlockedBy, s.Name, waiting, s.LastError).As("blocked")
	case s.Failing:
		a.Fail("SinkDown", s.Name, "The sink “%s” is failing, with %s waiting: %s", s.Name, waiting, s.LastError).As("failing")
	case s.Untried:
		a.Note("SinkUntried", s.Name, "The sink “%s” has delivered nothing yet with its present settings. `hotpath check --connect` tries it.", s.Name).As("untried")
	}
	limit := lateAfter
	if !s.Failing {
		limit = max(lateAfter, linger+lingerGrace)
	}
	var late time.Duration
	if !s.OldestWaiting.IsZero() {
		late = a.Age(s.OldestWaiting)
	}
	grown, within := a.Growth("backlog of "+s.Name, int64(s.Events))
	isOverdue := !s.Failing && late > 2*linger+overdueGrace
	switch {
	case late > limit:
		a.Warn("SinkBehind", s.Name, "The sink “%s” is %v behind, with %s waiting.", s.Name, late, waiting).As("behind")
	case isOverdue && grown >= leastFall:
		a.Warn("SinkBehind", s.Name, "The sink “%s” is falling behind. It has %s waiting, %d more than %v ago, and the oldest came %v ago.",
			s.Name, waiting, grown, within, late).As("falling behind")
	case isOverdue:
		a.Note("SinkBehind", s.Name, "The sink “%s” is %v behind, with %s waiting.", s.Name, late, waiting)
	}
	if s.Removed {
		a.Note("SinkRemoved", s.Name, "The sink “%s” has been removed from the settings, and has %s from before then to deliver.", s.Name, waiting)
	}
}

// assessLosses reports until the next start, since time does not bring the events back.
func assessLosses(a *health.Assessment, s Status, c counters) {
	if s.Lost > 0 {
		a.Fail("EventsLost", s.Name, "The sink “%s” did not get %s, which the spool no longer had.", s.Name, health.Count(s.Lost, "event")).As("incomplete")
	}
	if given := s.GivenUp; given.Events > 0 {
		a.Warn("EventsGivenUp", s.Name, "The sink “%s” gave up %s for its max_backlog, received from %s to %s.",
			s.Name, health.Count(given.Events, "event"), given.From.UTC().Format(time.RFC3339), given.To.UTC().Format(time.RFC3339)).As("gave up")
	}
	if health.Total(c.lostCursors) > 0 {
		a.Warn("SinkCursorLost", s.Name, "The sink “%s” had lost its cursor at the start, so it may have got some events twice, and has missed any that the spool no longer had.", s.Name).As("cursor lost")
	}
	if health.Total(c.failedReplays) > 0 {
		a.Warn("ReplayFailed", s.Name, "A replay to “%s” ended incomplete. The log has the cause.", s.Name)
	}
}

func assessReplay(a *health.Assessment, p *pipeline) {
	replay := p.replay.Load()
	if replay == nil {
		return
	}
	name, backlog, moved := p.name(), backlogOf(replay), replay.ledger.Progress().Since
	switch {
	case backlog.BlockedBy != "":
		a.Warn("SinkBlocked", name, "The event %q blocks the replay to “%s”: %s", backlog.BlockedBy, name, backlog.LastError)
	case backlog.Failing:
		a.Warn("ReplayStuck", name, "The replay to “%s” is failing: %s", name, backlog.LastError)
	case !moved.IsZero() && a.Age(moved) > replayStuckAfter:
		a.Warn("ReplayStuck", name, "The replay to “%s” has not moved for %v.", name, a.Age(moved))
	}
}
