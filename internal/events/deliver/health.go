package deliver

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	dto "github.com/prometheus/client_model/go"

	"hotpath/internal/platform/disk"
	"hotpath/internal/platform/health"
)

const (
	lateAfter = 15 * time.Minute
	// An archive holds events back on purpose, for up to an hour, to make larger files.
	archiveLateAfter = 65 * time.Minute
	replayStuckAfter = 10 * time.Minute
	// listPatience keeps a disk that hangs from holding up the report that would tell of it.
	listPatience = time.Second
)

// Assess judges the sinks.
func (s *Service) Assess(a *health.Assessment) {
	for _, f := range s.allFeeds() {
		status := f.status()
		assessProgress(a, status)
		assessLosses(a, status, f.counters)
		assessReplay(a, f)
	}
	s.aside.assess(a)
	s.metrics.noteExtraValues(a)
}

func assessProgress(a *health.Assessment, s Status) {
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
	isArchive := s.URL.Scheme() == "file" || s.URL.Scheme() == "s3"
	if isArchive && !s.Failing {
		limit = archiveLateAfter
	}
	if !s.OldestWaiting.IsZero() && a.Age(s.OldestWaiting) > limit {
		a.Warn("SinkBehind", s.Name, "The sink “%s” is %v behind, with %s waiting.", s.Name, a.Age(s.OldestWaiting), waiting).As("behind")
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

func assessReplay(a *health.Assessment, f *feed) {
	replay := f.replay.Load()
	if replay == nil {
		return
	}
	name, backlog, moved := f.name(), replay.backlog(), replay.progress.get().movedTime
	switch {
	case backlog.BlockedBy != "":
		a.Warn("SinkBlocked", name, "The event %q blocks the replay to “%s”: %s", backlog.BlockedBy, name, backlog.LastError)
	case backlog.Failing:
		a.Warn("ReplayStuck", name, "The replay to “%s” is failing: %s", name, backlog.LastError)
	case !moved.IsZero() && a.Age(moved) > replayStuckAfter:
		a.Warn("ReplayStuck", name, "The replay to “%s” has not moved for %v.", name, a.Age(moved))
	}
}

// assess goes by the files, so its warning outlasts a restart and ends when the operator moves them away.
func (f *setAsideFolder) assess(a *health.Assessment) {
	impatient := disk.WithTimeout(f.fs, listPatience)
	sinks, err := impatient.List(f.dir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		a.Warn("EventsSetAside", "", "Events may have been set aside, but their folder cannot be read: %v", err)
	}
	for _, sink := range sinks {
		dir := filepath.Join(f.dir, sink)
		names, err := impatient.List(dir) // It also fails for a file that the operator has put there.
		if errors.Is(err, disk.ErrHung) || errors.Is(err, fs.ErrPermission) {
			a.Warn("EventsSetAside", sink, "Events may have been set aside, but their folder cannot be read: %v", err)
			return
		}
		events := 0
		for _, name := range names {
			if strings.HasSuffix(name, ".json") {
				events++
			}
		}
		if events > 0 {
			a.Warn("EventsSetAside", sink, "The sink “%s” never got %s, set aside in %s. Move the files away once they are dealt with.", sink, health.Count(events, "event"), dir).As("set aside")
		}
	}
}

func (m *metrics) noteExtraValues(a *health.Assessment) {
	m.mu.Lock()
	bySink := m.counters["hotpath_sink_extra_values_total"]
	m.mu.Unlock()
	if bySink == nil {
		return
	}
	series := make(chan prometheus.Metric)
	go func() {
		bySink.Collect(series)
		close(series)
	}()
	for metric := range series {
		var counter dto.Metric
		_ = metric.Write(&counter) // A counter's never fails.
		sink, values := counter.GetLabel()[0].GetValue(), int64(counter.GetCounter().GetValue())
		if values > 0 {
			a.Note("ExtraValues", sink, "The sink “%s” has kept %s in its _extra or extra column since the start, for want of a column that fits.", sink, health.Count(values, "value"))
		}
	}
}
