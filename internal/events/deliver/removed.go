package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/config"
)

// countPatience is how long a forget reads the spool to leave filtered events out of its count.
const countPatience = 10 * time.Second

// retire deletes the cursor of a loop that has reached its end, if it has one.
func (l *loop) retire() error {
	if l.end() == nil {
		return nil
	}
	s := l.service
	if err := s.lockChanges(l.ctx); err != nil {
		return err
	}
	defer s.unlockChanges()
	// Asked again, since a reload may have brought the sink back.
	end := l.end()
	if end == nil || l.mark.At.Before(*end) {
		return nil
	}
	if l.isReplay {
		return l.completeReplay()
	}
	if err := s.remove(l.ctx, l.feed); err != nil {
		return err
	}
	l.retired = true
	l.log.Info("the removed sink has delivered what came before the reload, and is gone")
	return nil
}

// remove deletes all trace of a removed sink whose own loop reads no more. It needs the lock on changes.
func (s *Service) remove(ctx context.Context, f *feed) error {
	if err := s.endReplay(ctx, f); err != nil {
		return err
	}
	if err := f.own.cursor.Delete(); err != nil {
		return err
	}
	err := s.list.force(func(sinks listedSinks) { delete(sinks, cursorName(f.name())) })
	if err != nil {
		f.own.log.Warn("the sink stays in the list of sinks for now", "error", err)
	}
	s.metrics.drop(f.name())

	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds = slices.DeleteFunc(slices.Clone(s.feeds), func(other *feed) bool { return other == f })
	if f.settings.Load().Required {
		s.noteForgotten(span{f.own.progress.get().at, *f.own.course.end})
	}
	s.announceReplan()
	return nil
}

// noteForgotten keeps Await from taking records for delivered only because the sinks that are left
// began behind them. It is called with the lock held.
func (s *Service) noteForgotten(given span) {
	for _, f := range s.feeds {
		if f.settings.Load().Required {
			given.to = earlier(given.to, f.start)
		}
	}
	if given.from.Before(given.to) {
		s.forgotten.Store(new(append(slices.Clone(*s.forgotten.Load()), given)))
	}
}

// Forget gives up the events that wait for a sink that a reload has removed, and says how many.
func (s *Service) Forget(ctx context.Context, sink string) (abandoned uint64, err error) {
	if err := s.lockChanges(ctx); err != nil {
		return 0, err
	}
	defer s.unlockChanges()
	f, err := s.feedOf(sink)
	if err != nil {
		return 0, err
	}
	end := f.own.end()
	if end == nil {
		return 0, explain(ErrStillConfigured, "the sink %s is still configured; remove it from the settings and run `hotpath reload` first", f.name())
	}
	if s.finishing.Err() != nil {
		return 0, ErrStopping
	}
	if err := f.own.stop(ctx); err != nil {
		return 0, fmt.Errorf("the sink %s has not stopped yet: %w", f.name(), err)
	}
	listed, _ := s.list.get(sink)
	abandoned = countEvents(s.spool, span{f.own.progress.get().at, *end}, listed.filters())
	if err := s.remove(ctx, f); err != nil {
		return 0, err
	}
	f.own.log.Warn("gave up the events that waited for a removed sink", "events", abandoned)
	return abandoned, nil
}

// Forget is [Service.Forget] for a spool on which no Service runs, and for any sink that is not
// among o.Sinks.
func Forget(o Options, sink string) (abandoned uint64, err error) {
	cursors := o.Spool.Cursors()
	cursor := cursors[cursorName(sink)]
	switch {
	case isConfigured(o.Sinks, sink):
		return 0, explain(ErrStillConfigured, "the sink %s is still configured; remove it from the settings first", sink)
	case cursor == nil:
		return 0, explain(ErrUnknownSink, "the spool knows no sink called %q, only %q", sink, slices.Sorted(maps.Keys(cursors)))
	}
	list, err := openList(o.FS, o.ListFile, o.Spool, o.Log)
	if err != nil {
		return 0, err
	}
	if _, err := restoreCursors(o, list); err != nil {
		return 0, err
	}

	listed, _ := list.get(sink)
	mark := cursor.Mark()
	waiting := span{from: later(mark.At, spool.Position{Seq: readNote(mark).Batch.SentBelow})}
	waiting.to, _ = o.Spool.Head()
	if end := listed.end(); end != nil {
		waiting.to = *end
	}
	abandoned = countEvents(o.Spool, waiting, listed.filters())

	obsolete := []string{cursorName(sink)}
	if cursors[replayCursorName(sink)] != nil {
		obsolete = append(obsolete, replayCursorName(sink))
	}
	return abandoned, replaceCursors(o, list, obsolete)
}

// countEvents counts the records that pass the filters. Those that it cannot read in time all count.
func countEvents(events *spool.Log, records span, f filters) uint64 {
	if !records.from.Before(records.to) {
		return 0
	}
	count := records.to.Seq - records.from.Seq
	if len(f.earlier) == 0 && config.Same(&f.latest, &FilterConfig{}) {
		return count
	}
	reader := events.NewReader(records.from)
	defer reader.Close()
	for began := time.Now(); time.Since(began) < countPatience; {
		entry, ok, _ := reader.NextKept(records.to)
		if !ok {
			break
		}
		if !f.pass(entry.Seq, entry.Data) {
			count--
		}
	}
	return count
}

// removedSettings stands in for settings that ended with the process in which a reload removed
// them. They are not stored, since they hold secrets.
func removedSettings(listed *listedSink) Config {
	return Config{Name: listed.Name, Required: listed.Required, Filter: listed.Filter, BackEnd: absent{}}
}

// absent is a sink that keeps its events waiting, and says why.
type absent struct{}

var errAbsent = errors.New("the sink was removed, and the server has restarted without its settings; put it back until it has caught up, or run `hotpath forget`")

func (absent) Check(config.Place, Scope)                       {}
func (absent) Open(context.Context, OpenOptions) (Sink, error) { return absentSink{}, nil }

type absentSink struct{}

func (absentSink) Policy() Policy                     { return Policy{MaxBytes: 1} }
func (absentSink) Add(Record)                         {}
func (absentSink) Flush(context.Context, Batch) error { return errAbsent }
func (absentSink) Check(context.Context) error        { return errAbsent }
func (absentSink) Close()                             {}
