package deliver

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"hotpath/internal/events/deliver/ledger"
	"hotpath/internal/events/spool"
	"hotpath/internal/events/step/filter"
)

// Replay sends a sink the kept events of a range of time again, up to where the sink is now: it gets
// the later ones anyway.
func (s *Service) Replay(ctx context.Context, sink string, request ReplayRequest) (ReplayReply, error) {
	from := s.spool.BeforeTime(request.Since) // which may read the disk for a while
	if err := s.lockChanges(ctx); err != nil {
		return ReplayReply{}, err
	}
	defer s.unlockChanges()
	p, err := s.pipelineOf(sink)
	switch {
	case err != nil:
		return ReplayReply{}, err
	case s.finishing.Err() != nil:
		return ReplayReply{}, ErrStopping
	case p.own.schedule.finalPosition() != nil:
		return ReplayReply{}, explain(ErrUnknownSink, "the sink %s has been removed", p.name())
	case p.replay.Load() != nil:
		return ReplayReply{}, explain(ErrReplayRunning, "a replay to %s is still running; wait for it, or run `hotpath replay --sink %[1]s --cancel`", sink)
	}

	r := ledger.Replay{Since: request.Since.UnixMilli(), UntilSeq: p.own.ledger.Progress().At.Seq, Run: strings.ToLower(rand.Text()[:8])}
	if !request.Until.IsZero() {
		r.Until = max(1, request.Until.UnixMilli())
	}
	// The sink is opened first, so that one that cannot be leaves no cursor to hold the spool.
	d, err := s.open(p.settings.Load(), true)
	if err != nil {
		return ReplayReply{}, fmt.Errorf("cannot start the replay: %w", err)
	}
	cursor, err := s.storeReplay(d.settings, r, spool.Later(from, s.spool.Oldest()))
	if err != nil {
		d.close()
		return ReplayReply{}, fmt.Errorf("cannot start the replay: %w", errors.Join(err, s.deleteReplay(sink)))
	}
	reply := s.oldestKept() // while the cursor still holds it
	s.startReplay(p, d, cursor)
	return reply, nil
}

func (s *Service) storeReplay(settings *Config, r ledger.Replay, from spool.Position) (*spool.Cursor, error) {
	if err := s.list.Edit(setReplayFilter(settings.Name, &settings.Filter)); err != nil {
		return nil, err
	}
	return s.spool.NewCursor(ledger.ReplayCursorName(settings.Name), r.StartAt(from))
}

func setReplayFilter(sink string, to *filter.Config) func(ledger.Entries) {
	return func(sinks ledger.Entries) {
		sinks.Change(sink, func(e *ledger.Entry) { e.ReplayFilter = to })
	}
}

// deleteReplay takes a replay off the list, and deletes its cursor if it has one. The list may fail:
// a full disk must not keep a replay from letting go of the spool.
func (s *Service) deleteReplay(sink string) error {
	if err := s.list.Force(setReplayFilter(sink, nil)); err != nil {
		s.log.Warn("the next start may report this replay as lost", "sink", sink, "error", err)
	}
	if cursor := s.spool.Cursors()[ledger.ReplayCursorName(sink)]; cursor != nil {
		return cursor.Delete()
	}
	return nil
}

func (s *Service) oldestKept() ReplayReply {
	head, _ := s.spool.Head()
	reader := s.spool.NewReader(s.spool.Oldest())
	defer reader.Close()
	reply := ReplayReply{Expired: reader.Position().Seq > 0}
	entry, ok, _ := reader.NextKept(head) // The replay itself will report a disk that cannot be read.
	if ok {
		reply.OldestKept = time.UnixMilli(entry.Time).UTC()
	}
	return reply
}

// resumeReplay goes on with the sink's replay from before the start, or drops one that cannot.
func (s *Service) resumeReplay(p *pipeline) {
	cursor := s.spool.Cursors()[ledger.ReplayCursorName(p.name())]
	listed := s.list.Get(p.name())
	if cursor == nil && listed.ReplayFilter == nil {
		return
	}
	var d *destination
	err := errors.New("its cursor is lost or damaged")
	if cursor != nil && ledger.Open(cursor).Replay().Run != "" {
		d, err = s.open(p.settings.Load(), true)
	}
	if err != nil {
		p.counters.failedReplays.Inc()
		p.own.log.Error("a replay cannot go on; run it again", "error", errors.Join(err, s.deleteReplay(p.name())))
		return
	}
	s.startReplay(p, d, cursor)
}

func (s *Service) startReplay(p *pipeline, d *destination, cursor *spool.Cursor) {
	account := ledger.Open(cursor)
	chosen := cmp.Or(s.list.Get(p.name()).ReplayFilter, &d.settings.Filter)
	w := s.newWorker(p, d, account, filter.History{Latest: *chosen}, &spool.Position{Seq: account.Replay().UntilSeq})
	p.replay.Store(w)
	w.start()
}

// completeReplay needs the lock on changes.
func (s *Service) completeReplay(w *worker) error {
	if err := s.deleteReplay(w.pipeline.name()); err != nil {
		return err
	}
	w.pipeline.replay.Store(nil)
	if lost := w.trouble.get().Lost; lost > 0 {
		w.pipeline.counters.failedReplays.Inc()
		w.log.Error("the replay has ended without events that the spool had lost; `hotpath import` reads them from an archive", "events", lost)
		return nil
	}
	w.log.Info("the replay is complete")
	return nil
}

// CancelReplay ends a sink's replay where it is.
func (s *Service) CancelReplay(ctx context.Context, sink string) error {
	if err := s.lockChanges(ctx); err != nil {
		return err
	}
	defer s.unlockChanges()
	p, err := s.pipelineOf(sink)
	if err != nil {
		return err
	}
	if p.replay.Load() == nil {
		return explain(ErrNoReplay, "no replay to %s is running", sink)
	}
	if err := s.endReplay(ctx, p); err != nil {
		return fmt.Errorf("cannot cancel the replay: %w", err)
	}
	return nil
}

// endReplay needs the lock on changes.
func (s *Service) endReplay(ctx context.Context, p *pipeline) error {
	w := p.replay.Load()
	if w == nil {
		return nil
	}
	if err := w.stop(ctx); err != nil {
		return err
	}
	if err := s.deleteReplay(p.name()); err != nil {
		return err
	}
	p.replay.Store(nil)
	w.log.Info("the replay was ended before it was complete")
	return nil
}
