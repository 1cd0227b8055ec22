package deliver

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A replay is stored in the note of its cursor, and so goes on after a restart.
type replay struct {
	// Since and Until bound receivedAt, in Unix milliseconds. Until is exclusive.
	Since    int64  `json:"since_ms,omitzero"`
	Until    int64  `json:"until_ms,omitzero"`
	UntilSeq uint64 `json:"until_seq,omitzero"`
	// Run is random. It keeps an archive from taking the replay's files for ones that it has.
	Run string `json:"run,omitzero"`
}

func (r *replay) covers(receivedAt int64) bool {
	return r.Since <= receivedAt && (r.Until == 0 || receivedAt < r.Until)
}

// Replay sends a sink the kept events of a range of time again, up to where the sink is now: it gets
// the later ones anyway.
func (s *Service) Replay(ctx context.Context, sink string, request ReplayRequest) (ReplayReply, error) {
	from := s.spool.BeforeTime(request.Since) // which may read the disk for a while
	if err := s.lockChanges(ctx); err != nil {
		return ReplayReply{}, err
	}
	defer s.unlockChanges()
	f, err := s.feedOf(sink)
	switch {
	case err != nil:
		return ReplayReply{}, err
	case s.finishing.Err() != nil:
		return ReplayReply{}, ErrStopping
	case f.own.end() != nil:
		return ReplayReply{}, explain(ErrUnknownSink, "the sink %s has been removed", f.name())
	case f.replay.Load() != nil:
		return ReplayReply{}, explain(ErrReplayRunning, "a replay to %s is still running; wait for it, or run `hotpath replay --sink %[1]s --cancel`", sink)
	}

	r := replay{Since: request.Since.UnixMilli(), UntilSeq: f.own.progress.get().at.Seq, Run: strings.ToLower(rand.Text()[:8])}
	if !request.Until.IsZero() {
		r.Until = max(1, request.Until.UnixMilli())
	}
	// The sink is opened first, so that one that cannot be leaves no cursor to hold the spool.
	d, err := s.open(f.settings.Load(), replayCursorName(sink))
	if err != nil {
		return ReplayReply{}, fmt.Errorf("cannot start the replay: %w", err)
	}
	cursor, err := s.storeReplay(d.settings, r, later(from, s.spool.Oldest()))
	if err != nil {
		d.close()
		return ReplayReply{}, fmt.Errorf("cannot start the replay: %w", errors.Join(err, s.deleteReplay(sink, nil)))
	}
	reply := s.oldestKept() // while the cursor still holds it
	s.startReplay(f, d, cursor)
	return reply, nil
}

func (s *Service) storeReplay(settings *Config, r replay, from spool.Position) (*spool.Cursor, error) {
	err := s.list.edit(func(sinks listedSinks) {
		listed := sinks[cursorName(settings.Name)]
		listed.ReplayFilter = &settings.Filter
		sinks[cursorName(settings.Name)] = listed
	})
	if err != nil {
		return nil, err
	}
	return s.spool.NewCursor(replayCursorName(settings.Name), spool.Mark{At: from, Note: string(route.Marshal(note{Replay: r}))})
}

// deleteReplay takes a replay off the list, and deletes its cursor if it has one. The list may fail:
// a full disk must not keep a replay from letting go of the spool.
func (s *Service) deleteReplay(sink string, cursor *spool.Cursor) error {
	err := s.list.force(func(sinks listedSinks) {
		listed := sinks[cursorName(sink)]
		listed.ReplayFilter = nil
		sinks[cursorName(sink)] = listed
	})
	if err != nil {
		s.log.Warn("the next start may report this replay as lost", "sink", sink, "error", err)
	}
	if cursor == nil {
		return nil
	}
	return cursor.Delete()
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
func (s *Service) resumeReplay(f *feed) {
	cursor := s.spool.Cursors()[replayCursorName(f.name())]
	listed, _ := s.list.get(f.name())
	if cursor == nil && listed.ReplayFilter == nil {
		return
	}
	var d *destination
	err := errors.New("its cursor is lost or damaged")
	if cursor != nil && readNote(cursor.Mark()).Replay.Run != "" {
		d, err = s.open(f.settings.Load(), replayCursorName(f.name()))
	}
	if err != nil {
		f.counters.failedReplays.Inc()
		f.own.log.Error("a replay cannot go on; run it again", "error", errors.Join(err, s.deleteReplay(f.name(), cursor)))
		return
	}
	s.startReplay(f, d, cursor)
}

func (s *Service) startReplay(f *feed, d *destination, cursor *spool.Cursor) {
	c := course{filters: filters{latest: d.settings.Filter}, end: &spool.Position{Seq: readNote(cursor.Mark()).Replay.UntilSeq}}
	listed, _ := s.list.get(f.name())
	if listed.ReplayFilter != nil {
		c.filters.latest = *listed.ReplayFilter
	}
	l := s.newLoop(f, d, cursor, c)
	l.isReplay = true
	l.log = l.log.With("replay", true)
	f.replay.Store(l)
	l.start()
}

// completeReplay needs the lock on changes.
func (l *loop) completeReplay() error {
	if err := l.service.deleteReplay(l.feed.name(), l.cursor); err != nil {
		return err
	}
	l.retired = true
	l.feed.replay.Store(nil)
	if lost := l.progress.get().lost; lost > 0 {
		l.feed.counters.failedReplays.Inc()
		l.log.Error("the replay has ended without events that the spool had lost; `hotpath import` reads them from an archive", "events", lost)
		return nil
	}
	l.log.Info("the replay is complete")
	return nil
}

// CancelReplay ends a sink's replay where it is.
func (s *Service) CancelReplay(ctx context.Context, sink string) error {
	if err := s.lockChanges(ctx); err != nil {
		return err
	}
	defer s.unlockChanges()
	f, err := s.feedOf(sink)
	if err != nil {
		return err
	}
	if f.replay.Load() == nil {
		return explain(ErrNoReplay, "no replay to %s is running", sink)
	}
	if err := s.endReplay(ctx, f); err != nil {
		return fmt.Errorf("cannot cancel the replay: %w", err)
	}
	return nil
}

// endReplay needs the lock on changes.
func (s *Service) endReplay(ctx context.Context, f *feed) error {
	l := f.replay.Load()
	if l == nil {
		return nil
	}
	if err := l.stop(ctx); err != nil {
		return err
	}
	if err := s.deleteReplay(f.name(), l.cursor); err != nil {
		return err
	}
	f.replay.Store(nil)
	l.log.Info("the replay was ended before it was complete")
	return nil
}
