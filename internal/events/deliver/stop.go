package deliver

import (
	"context"
	"errors"
	"time"
)

const (
	// lastChance is how long into a stop a failing sink is still retried.
	lastChance = 5 * time.Second
	// flushGrace is how long a flush in flight may go on when its sink has to make way at once.
	flushGrace = 200 * time.Millisecond
	// exitPatience is how long a worker gets to end once it has been aborted. Only a hung disk takes that long.
	exitPatience = 700 * time.Millisecond
)

// stages are the steps of a stop. Each implies those before it.
type stages struct {
	// Workers end when they have caught up, then also when they fail, then as soon as no flush is in
	// flight, and at last wherever they are.
	finishing, givingUp, halting, aborted context.Context
	finish, giveUp, halt, abort           context.CancelFunc
}

func newStages() (s stages) {
	s.aborted, s.abort = context.WithCancel(context.Background())
	s.halting, s.halt = context.WithCancel(s.aborted)
	s.givingUp, s.giveUp = context.WithCancel(s.halting)
	s.finishing, s.finish = context.WithCancel(s.givingUp)
	return s
}

// Stop delivers what the spool holds, until ctx ends. It gives up sooner on a sink that is failing,
// and leaves replays for the next start.
func (s *Service) Stop(ctx context.Context) {
	defer time.AfterFunc(lastChance, s.giveUp).Stop()
	s.finish()
	for _, p := range s.allPipelines() {
		if replay := p.replay.Load(); replay != nil {
			replay.cancel()
		}
	}
	s.Drain(ctx)
}

// Drain delivers what the spool holds, replays included, through any failure until ctx ends.
func (s *Service) Drain(ctx context.Context) {
	s.finish()
	if err := s.awaitWorkers(ctx); err != nil {
		s.log.Error("stopping without waiting for every sink", "error", err)
	}
}

// Halt ends delivery without emptying the spool, so that another Service can take it over, with the
// same Registry if need be. A flush in flight gets 200 ms to finish, and Await stops waiting.
//
// After an error, which comes within a second, a sink may still write to its destination and cursor.
func (s *Service) Halt() error {
	s.halt()
	ctx, cancel := context.WithTimeout(context.Background(), flushGrace)
	defer cancel()
	defer s.metrics.unregister()
	return s.awaitWorkers(ctx)
}

// awaitWorkers aborts the workers that are still running when ctx ends.
func (s *Service) awaitWorkers(ctx context.Context) error {
	defer s.abort()
	ended := make(chan struct{})
	go func() {
		// No worker starts during a stop, but one may be on its way from before.
		s.changing <- struct{}{}
		s.unlockChanges()
		s.running.Wait()
		close(ended)
	}()
	select {
	case <-ended:
		return nil
	case <-ctx.Done():
	}
	s.abort()
	select {
	case <-ended:
		return nil
	case <-time.After(exitPatience):
		return errors.New("a sink does not stop; its disk may be hung")
	}
}
