package deliver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/sink"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step"
	"hotpath/internal/events/step/consent"
	"hotpath/internal/events/step/filter"
	"hotpath/internal/platform/config"
)

// countPatience is how long a forget reads the spool to leave filtered events out of its count.
const countPatience = 10 * time.Second

// retire deletes the cursor of a worker that has reached its end, and reports whether it had one.
func (s *Service) retire(w *worker) (retired bool, err error) {
	if w.schedule.finalPosition() == nil {
		return false, nil
	}
	if err := s.lockChanges(w.ctx); err != nil {
		return false, err
	}
	defer s.unlockChanges()
	// Asked again, since a reload may have brought the sink back.
	switch end := w.schedule.finalPosition(); {
	case end == nil || w.ledger.At().Before(*end):
		return false, nil
	case w.isReplay():
		err = s.completeReplay(w)
	default:
		if err = s.remove(w.ctx, w.pipeline); err == nil {
			w.log.Info("the removed sink has delivered what came before the reload, and is gone")
		}
	}
	return err == nil, err
}

// remove deletes all trace of a removed sink whose own worker reads no more. It needs the lock on changes.
func (s *Service) remove(ctx context.Context, p *pipeline) error {
	if err := s.endReplay(ctx, p); err != nil {
		return err
	}
	if err := p.own.ledger.Delete(); err != nil {
		return err
	}
	err := s.list.Force(func(sinks ledger.Entries) { delete(sinks, ledger.CursorName(p.name())) })
	if err != nil {
		p.own.log.Warn("the sink stays in the list of sinks for now", "error", err)
	}
	s.metrics.drop(p.name())

	s.mu.Lock()
	defer s.mu.Unlock()
	s.pipelines = slices.DeleteFunc(slices.Clone(s.pipelines), func(other *pipeline) bool { return other == p })
	if p.settings.Load().Required {
		s.noteForgotten(span{p.own.ledger.Progress().At, *p.own.schedule.end})
	}
	s.announceReplan()
	return nil
}

// noteForgotten keeps Await from taking records for delivered only because the sinks that are left
// began behind them. It is called with the lock held.
func (s *Service) noteForgotten(given span) {
	for _, p := range s.pipelines {
		if p.settings.Load().Required {
			given.to = spool.Earlier(given.to, p.start)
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
	p, err := s.pipelineOf(sink)
	if err != nil {
		return 0, err
	}
	end := p.own.schedule.finalPosition()
	if end == nil {
		return 0, explain(ErrStillConfigured, "the sink %s is still configured; remove it from the settings and run `hotpath reload` first", p.name())
	}
	if s.finishing.Err() != nil {
		return 0, ErrStopping
	}
	if err := p.own.stop(ctx); err != nil {
		return 0, fmt.Errorf("the sink %s has not stopped yet: %w", p.name(), err)
	}
	listed := s.list.Get(sink)
	abandoned = countEvents(s.spool, span{p.own.ledger.Progress().At, *end}, listed.Filters())
	if err := s.remove(ctx, p); err != nil {
		return 0, err
	}
	p.own.log.Warn("gave up the events that waited for a removed sink", "events", abandoned)
	return abandoned, nil
}

// Forget is [Service.Forget] for a spool on which no Service runs, and for any sink that is not
// among o.Sinks.
func Forget(o Options, sink string) (abandoned uint64, err error) {
	start, err := o.openLedgers()
	cursors := o.Spool.Cursors()
	cursor := cursors[ledger.CursorName(sink)]
	switch {
	case start.IsConfigured(sink):
		return 0, explain(ErrStillConfigured, "the sink %s is still configured; remove it from the settings first", sink)
	case cursor == nil:
		return 0, explain(ErrUnknownSink, "the spool knows no sink called %q, only %q", sink, slices.Sorted(maps.Keys(cursors)))
	case err != nil:
		return 0, err
	}
	listed := start.List.Get(sink)
	waiting := span{from: ledger.Open(cursor).Progress().At}
	waiting.to, _ = o.Spool.Head()
	if end := listed.End(); end != nil {
		waiting.to = *end
	}
	abandoned = countEvents(o.Spool, waiting, listed.Filters())
	return abandoned, start.Forget(sink)
}

// countEvents counts the records that pass the filters. Those that it cannot read in time all count.
func countEvents(events *spool.Log, records span, filters filter.History) uint64 {
	if !records.from.Before(records.to) {
		return 0
	}
	count := records.to.Seq - records.from.Seq
	chain := filters.Chain(records.from.Seq, consent.Recipient{})
	if chain.IsEmpty() {
		return count
	}
	reader := events.NewReader(records.from)
	defer reader.Close()
	for began := time.Now(); time.Since(began) < countPatience; {
		entry, ok, _ := reader.NextKept(records.to)
		if !ok {
			break
		}
		if chain.Run(&step.Event{Line: entry.Data, Seq: entry.Seq}) != step.Pass {
			count--
		}
	}
	return count
}

// removedSettings stands in for settings that ended with the process in which a reload removed
// them. They are not stored, since they hold secrets.
func removedSettings(listed *ledger.Entry) Config {
	return Config{Name: listed.Name, Required: listed.Required, Filter: listed.Filter, BackEnd: absent{}}
}

// absent is a back end that keeps its events waiting and says why.
type absent struct{}

var errAbsent = errors.New("the sink was removed, and the server has restarted without its settings; put it back until it has caught up, or run `hotpath forget`")

func (absent) Check(config.Place, sink.Scope)                            {}
func (absent) Traits() sink.Traits                                       { return sink.Traits{} }
func (absent) Open(context.Context, sink.OpenOptions) (sink.Sink, error) { return absentSink{}, nil }

type absentSink struct{}

func (absentSink) Policy() sink.Policy                      { return sink.Policy{MaxBytes: 1} }
func (absentSink) Send(context.Context, sink.Request) error { return errAbsent }
func (absentSink) Check(context.Context) error              { return errAbsent }
func (absentSink) Close()                                   {}
