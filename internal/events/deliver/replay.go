package deliver

import (
	"context"
	"crypto/rand"
	"net/http"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"hotpath/internal/events/spool"
	"hotpath/internal/platform/route"
)

// A replay is stored as the note of its cursor, and so goes on after a restart.
type replay struct {
	Since    int64  `json:"since_ms"`
	UntilSeq uint64 `json:"until_seq"`
	// Run is random. It keeps an archive from taking the replay's files for ones that it has.
	Run string `json:"run"`
}

func (r *replay) until() spool.Position {
	return spool.Position{Seq: r.UntilSeq}
}

type replayRun struct {
	*loop
	cancel context.CancelFunc
	done   chan struct{}
}

func (s *Service) loopOf(sink string) (*loop, *route.Error) {
	var names []string
	for _, l := range s.loops {
		if names = append(names, l.target.Name); strings.EqualFold(l.target.Name, sink) {
			return l, nil
		}
	}
	return nil, route.Errorf(http.StatusNotFound, "unknown_sink", "the server has no sink called %.70q, only %q; a new one takes a restart", sink, names)
}

// Replay sends a sink the kept events from since on, up to where the sink is now: it gets the later
// ones anyway.
func (s *Service) Replay(sink string, since time.Time) *route.Error {
	own, refusal := s.loopOf(sink)
	if refusal != nil {
		return refusal
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.finishing.Err() != nil:
		return route.Errorf(http.StatusServiceUnavailable, "draining", "the server is shutting down")
	case s.replays[own] != nil:
		return route.Errorf(http.StatusConflict, "replay_running", "a replay to %s is still running; wait for it, or run `hotpath replay --sink %[1]s --cancel`", sink)
	}
	until := own.progress.get().at
	note := route.Marshal(replay{since.UnixMilli(), until.Seq, strings.ToLower(rand.Text()[:8])})
	cursor, err := s.spool.NewCursor(replayCursorName(sink), spool.Mark{At: s.spool.BeforeTime(since), Note: string(note)})
	if err == nil {
		err = s.startReplay(own, cursor)
	}
	if err != nil {
		return route.Errorf(http.StatusServiceUnavailable, "replay_failed", "cannot start the replay: %v", err)
	}
	return nil
}

func (s *Service) resumeReplay(own *loop, cursor *spool.Cursor) error {
	if cursor == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.startReplay(own, cursor)
}

// startReplay is called with the lock held.
func (s *Service) startReplay(own *loop, cursor *spool.Cursor) error {
	r := new(replay)
	if json.Unmarshal([]byte(cursor.Mark().Note), r) != nil {
		own.log.Error("a replay's cursor was damaged; run the replay again")
		return cursor.Delete()
	}
	l, err := s.newLoop(own.target, cursor, r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(s.aborted)
	run := &replayRun{l, cancel, make(chan struct{})}
	s.replays[own] = run
	s.running.Go(func() {
		defer close(run.done)
		defer cancel()
		if l.run(ctx) && l.retry(ctx, cursor.Delete) == nil {
			l.log.Info("the replay is complete")
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.replays, own)
		}
	})
	return nil
}

// CancelReplay ends a sink's replay where it is.
func (s *Service) CancelReplay(sink string) *route.Error {
	own, refusal := s.loopOf(sink)
	if refusal != nil {
		return refusal
	}
	run := s.replayOf(own)
	if run == nil {
		return route.Errorf(http.StatusNotFound, "no_replay", "no replay to %s is running", sink)
	}
	run.cancel()
	<-run.done

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replays[own] == run {
		if err := run.cursor.Delete(); err != nil {
			return route.Errorf(http.StatusServiceUnavailable, "replay_failed", "cannot cancel the replay: %v", err)
		}
		delete(s.replays, own)
	}
	return nil
}

func (s *Service) replayOf(own *loop) *replayRun {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.replays[own]
}
